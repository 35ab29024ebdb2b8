"""What others need of a study and of a registered version, each as one ZIP file of plain files.

A ZIP file is replaced in one upload, and its checksums show damage.
"""

import io
import weakref
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from shutil import rmtree
from tempfile import mkdtemp
from typing import Any
from zipfile import ZipFile

import numpy as np

from harness.evaluation.trial import Job, Output, Trial, family_bests, ranked
from harness.model.predictions import Predictions
from harness.search.study import Study
from harness.settings.secrets import redact
from harness.stats.unseen import RowFingerprints
from harness.storage.archive import load_study, study_record
from harness.storage.fits import FitStore
from harness.storage.ledger import Ledger
from harness.storage.problems import write_problem
from harness.storage.records import (
    as_type,
    from_json,
    from_parquet,
    read_predictions,
    to_json,
    to_parquet,
    write_predictions,
)

PROBLEM_FILES = ("problem.json", "rows.parquet", "splits.parquet")
# Out-of-fold predictions are bundled for the winner, then for the best trials within these limits.
MOST_TRIALS, MOST_FITS, MOST_NUMBERS = 24, 250, 2_000_000


@dataclass(frozen=True)
class VersionRecord:
    """How a registered version was scored, and which rows it learnt from."""

    scored_model: bytes  # packed; unlike the version itself, it has not seen the holdout
    holdout_predictions: Predictions | None
    rows: RowFingerprints  # of its study's whole table
    learnt: np.ndarray  # for each of these, whether the version itself learnt from it
    group_column: str | None

    @classmethod
    def of(cls, study: Study, scored_model: bytes) -> "VersionRecord":
        """Describe the winner of a `study` that has its table, given its packed `scored_model`."""
        problem = study.problem
        learnt = np.full(len(problem.y), study.experiment.refit == "all")
        learnt[problem.train] = True
        rows = RowFingerprints.of(problem.X, problem.y, problem.data.group_hashes)
        group = problem.split_columns.group or study.experiment.data.group
        return cls(scored_model, study.holdout_predictions, rows, learnt, group)

    def bundle(self, holdout_ids: np.ndarray) -> bytes:
        """Write the record, with `holdout_ids` as the row ids of its predictions."""
        arrays = vars(self.rows) | {"steps": None, "learnt": self.learnt}
        return _zip(
            {
                "version.json": to_json({"steps": self.rows.steps, "group": self.group_column}),
                "fingerprints.parquet": to_parquet(arrays),
                "holdout.parquet": write_predictions(self.holdout_predictions, holdout_ids),
                "model.pkl": self.scored_model,
            }
        )

    @classmethod
    def unbundle(cls, content: bytes) -> "VersionRecord":
        """Read the `content` that `bundle` wrote."""
        files = _unzip(content)
        facts = from_json(files["version.json"])
        arrays = from_parquet(files["fingerprints.parquet"])
        held = read_predictions(files["holdout.parquet"]) if "holdout.parquet" in files else None
        learnt = arrays.pop("learnt")
        rows = RowFingerprints(facts["steps"], **arrays)
        return cls(files["model.pkl"], held, rows, learnt, facts["group"])


def bundle_study(study: Study, store: FitStore) -> bytes:
    """Write a finished `study` and its best fits from `store`, without features or passwords."""
    problem, ids = study.problem, study.problem.X.index.to_numpy()
    record = study_record(study, store) | {"id": study.id}
    files: dict[str, Any] = {
        "study.json": to_json(redact(from_json(to_json(record)))),
        "trials.json": to_json(redact(from_json(to_json(study.trials)))),
        "holdout.parquet": write_predictions(study.holdout_predictions, ids[problem.holdout]),
        **dict(zip(PROBLEM_FILES, write_problem(problem), strict=True)),
    }
    for trial in _bundled_trials(study):
        for fold, split in enumerate(problem.folds):
            predictions = store.predictions(trial.candidate, fold)
            files[_fit_file(trial, fold)] = write_predictions(predictions, ids[split.validation])
    return _zip(files)


def unbundle_study(content: bytes) -> Study:
    """Read the `content` that `bundle_study` wrote. The study has neither features nor a model.

    It gets a temporary ledger: in the store's own, a search would go on from fits that it lacks.
    """
    files, ledger = _unzip(content), Ledger(Path(mkdtemp(prefix="harness-study-")))
    weakref.finalize(ledger, rmtree, ledger.folder, ignore_errors=True)
    record = from_json(files["study.json"])
    study_id, trials = record["id"], as_type(list[Trial], from_json(files["trials.json"]))
    ledger.put("studies", (study_id, files["study.json"], files.get("holdout.parquet")))
    ledger.put("problems", (record["scope"], *(files[name] for name in PROBLEM_FILES)))
    ledger.put("trials", *((study_id, trial.number, to_json(trial)) for trial in trials))
    study = load_study(ledger, study_id)
    study.store.add(
        [
            (Job(trial.candidate, fold), Output(result, read_predictions(files[name])))
            for trial in (*study.trials, *study.ensembles)
            for fold, result in enumerate(trial.results)
            if (name := _fit_file(trial, fold)) in files
        ]
    )
    return study


def _bundled_trials(study: Study) -> Iterator[Trial]:
    best_first, problem = ranked(study.trials), study.problem
    wanted = [study.winner, *family_bests(best_first), *study.members(study.winner), *best_first]
    numbers = len(problem.scored_rows) * max(1, len(problem.target.classes) - 1)
    room = min(MOST_TRIALS, MOST_FITS // len(problem.folds), MOST_NUMBERS // numbers)
    yield from list({trial.number: trial for trial in wanted}.values())[: max(1, room)]


def _fit_file(trial: Trial, fold: int) -> str:
    return f"predictions/trial-{trial.number}-fold-{fold}.parquet"


def _zip(files: dict[str, str | bytes | None]) -> bytes:
    with ZipFile(buffer := io.BytesIO(), "w") as bundle:
        for name, content in files.items():
            if content is not None:
                bundle.writestr(name, content)
    return buffer.getvalue()


def _unzip(content: bytes) -> dict[str, bytes]:
    with ZipFile(io.BytesIO(content)) as bundle:
        return {name: bundle.read(name) for name in bundle.namelist()}
