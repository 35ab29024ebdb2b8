"""The fits of one problem that the store has kept: results, predictions and models."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from harness.data.fingerprint import fingerprint
from harness.errors import StoreError
from harness.evaluation.problem import Problem
from harness.evaluation.trial import ENSEMBLE, Candidate, FoldResult, Job, Output, Trial
from harness.model.model import Packed
from harness.model.predictions import Predictions
from harness.settings.experiment import Experiment
from harness.storage.faults import explained
from harness.storage.files import remove_drafts, write_atomically
from harness.storage.identity import fit_scope, modules_of, optional_libraries
from harness.storage.ledger import Ledger
from harness.storage.locking import studies_running
from harness.storage.records import (
    as_type,
    from_json,
    read_fold_predictions,
    to_json,
    write_fold_predictions,
)


@dataclass(frozen=True)
class FitStore:
    ledger: Ledger
    problem: Problem
    scope: str  # the problem, and all else that every fit of it depends on
    libraries: dict[str, str] = field(default_factory=dict)  # versions that only some fits use

    @classmethod
    def of(cls, ledger: Ledger, problem: Problem, experiment: Experiment) -> "FitStore":
        """Open the fits in `ledger` that `experiment` can reuse on `problem`."""
        return cls(ledger, problem, fit_scope(problem, experiment), optional_libraries(experiment))

    def add(self, outputs: Sequence[tuple[Job, Output]]) -> None:
        """Keep each job's output. A model goes to a file, and the rest to the ledger."""
        ids, folds, rows = self.problem.X.index.to_numpy(), self.problem.folds, []
        for job, output in outputs:
            if output.model:
                self._write_model(job, output.model)
            predictions = None
            if output.predictions:
                scored = ids[folds[job.fold].validation]
                predictions = write_fold_predictions(output.predictions, scored)
            rows.append((*self._key(job), to_json(output.result), predictions))
        self.ledger.put("fits", *rows)

    def result(self, job: Job) -> FoldResult | None:
        """Return the scores and times of the `job`, if it has been done."""
        text = self.ledger.get("fits", "result", *self._key(job))
        return text and as_type(FoldResult, from_json(text))

    def predictions(self, candidate: Candidate, fold: int) -> Predictions:
        """Return what the `candidate` predicted for the validation rows of the `fold`."""
        key = self._key(Job(candidate, fold))
        content = self.ledger.get("fits", "predictions", *key)
        if content is None:
            raise StoreError(
                "That trial's predictions are not here: MLflow has those of a study's best trials. "
                "Set store= to the folder where the study ran."
            )
        return read_fold_predictions(content)

    def out_of_fold(self, trial: Trial) -> Predictions:
        """Join the predictions of the `trial`. With all folds, they match `Problem.scored_rows`."""
        folds = range(len(trial.results))
        return Predictions.join([self.predictions(trial.candidate, fold) for fold in folds])

    def has_model(self, job: Job) -> bool:
        """Tell whether the model that the `job` fitted is kept, and not cut off."""
        with suppress(OSError, ValueError), self._model_file(job).open("rb") as file:
            return (
                from_json(file.readline())["content"]
                == os.fstat(file.fileno()).st_size - file.tell()
            )
        return False

    def model(self, job: Job) -> Packed:
        """Return the model that the `job` fitted."""
        with explained(self.ledger.folder), self._model_file(job).open("rb") as file:
            return as_type(Packed, from_json(file.readline()) | {"content": file.read()})

    def prune_models(self, most_bytes: float, spare: Sequence[Job]) -> None:
        """Delete the oldest kept models, which only save a later refit.

        Args:
            most_bytes: How much of them may stay.
            spare: The jobs whose models stay in any case.
        """
        if studies_running(self.ledger.folder) > 1:  # the other may be about to load one
            return
        remove_drafts(self.ledger.folder)
        files = set(self.ledger.models.glob(f"{self.scope}-*"))
        files -= {self._model_file(job) for job in spare}
        for file in sorted(files, key=lambda file: -file.stat().st_mtime):
            most_bytes -= file.stat().st_size
            if most_bytes < 0:
                with suppress(OSError):  # Windows refuses while another command reads it
                    file.unlink()

    def _write_model(self, job: Job, model: Packed) -> None:
        """Write a line of JSON that describes the model and gives its size, then its content."""
        header = to_json(vars(model) | {"content": len(model.content)}) + "\n"
        write_atomically(self._model_file(job), header.encode() + model.content, durable=False)

    def _key(self, job: Job) -> tuple[str, str, str, int]:
        recipe, used = job.candidate.recipe, set(self.libraries)
        if used and recipe.family != ENSEMBLE:
            used = modules_of(recipe)
        pins = (f"{name}=={version}" for name, version in self.libraries.items() if name in used)
        return self.scope, " ".join(pins), *job.key

    def _model_file(self, job: Job) -> Path:
        return self.ledger.models / f"{self.scope}-{fingerprint(self._key(job))}.model"
