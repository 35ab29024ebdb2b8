"""The fits of one problem that the store has kept: results, predictions and models."""

import pickle
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.evaluation.candidate import Candidate
from harness.evaluation.job import FoldResult, Job, Output
from harness.evaluation.trial import Trial
from harness.model.packing import Packed
from harness.model.predictions import Predictions
from harness.storage.faults import explained
from harness.storage.files import remove_drafts, write_atomically
from harness.storage.ledger import FitKey, Ledger, freeze
from harness.storage.locking import studies_running


@dataclass(frozen=True)
class FitStore:
    ledger: Ledger
    scope: str  # the problem, and all else that a fit depends on besides its candidate

    def add(self, outputs: Sequence[tuple[Job, Output]]) -> None:
        for job, output in outputs:
            if output.model:
                write_atomically(self._model_file(job), freeze(output.model), durable=False)
        self.ledger.add_fits(
            [(self._key(job), out.result, out.predictions) for job, out in outputs]
        )

    def result(self, job: Job) -> FoldResult | None:
        return self.ledger.result(self._key(job))

    def predictions(self, candidate: Candidate, fold: int) -> Predictions:
        return self.ledger.predictions(self._key(Job(candidate, fold)))

    def out_of_fold(self, trial: Trial) -> Predictions:
        """For the folds that the trial finished; if all, these match `Problem.scored_rows`."""
        folds = range(len(trial.results))
        return Predictions.join([self.predictions(trial.candidate, fold) for fold in folds])

    def has_model(self, job: Job) -> bool:
        file = self._model_file(job)
        return file.exists() and file.stat().st_size > 0  # a power cut may leave it empty

    def model(self, job: Job) -> Packed:
        with explained(self.ledger.folder):
            return Packed(**pickle.loads(self._model_file(job).read_bytes()))

    def prune_models(self, most_bytes: float, spare: Sequence[Job]) -> None:
        """Kept models only save a later refit, so the oldest go once they fill `most_bytes`."""
        if studies_running(self.ledger.folder) > 1:  # the other may be about to load one
            return
        remove_drafts(self.ledger.folder)
        files = set((self.ledger.folder / "models").glob(f"{self.scope}-*"))
        files -= {self._model_file(job) for job in spare}
        for file in sorted(files, key=lambda file: -file.stat().st_mtime):
            most_bytes -= file.stat().st_size
            if most_bytes < 0:
                file.unlink(missing_ok=True)

    def _key(self, job: Job) -> FitKey:
        return (self.scope, *job.key)

    def _model_file(self, job: Job) -> Path:
        return self.ledger.folder / "models" / "{}-{}-{}.pkl".format(*self._key(job))
