"""Saving a finished study with its rows, so that later commands need neither fits nor the file."""

from dataclasses import asdict, dataclass, fields
from pathlib import Path
from time import time

import numpy as np
import pandas as pd

from harness.data.dataset import Dataset, Split
from harness.errors import InputError, suggest
from harness.evaluation.metric import Metric
from harness.evaluation.problem import Problem, SplitColumns
from harness.evaluation.trial import Trial
from harness.model.packing import pickled, unpack, unpickled
from harness.model.predictions import Predictions
from harness.search.study import Links, Study
from harness.settings.experiment import Experiment
from harness.settings.location import Location
from harness.stats.curves import Curve
from harness.stats.verdict import Verdict
from harness.storage.files import write_atomically
from harness.storage.fits import FitStore
from harness.storage.ledger import Ledger, freeze, thaw


@dataclass(frozen=True)
class Outcome:
    """The fields of a Study that the ledger's fits and trials do not already hold."""

    ensembles: list[Trial]
    baselines: dict[str, Trial]
    curves: list[Curve]
    verdict: Verdict
    notes: list[str]
    remarks: list[str]
    links: Links
    report: str | None


def save_study(study: Study, scored_model: bytes) -> None:
    ledger, held = study.kept.ledger, study.holdout_predictions
    _save_problem(ledger.folder, study.kept.scope, study.problem)
    write_atomically(ledger.folder / "studies" / f"{study.id}.model", scored_model)
    outcome = Outcome(**{field.name: getattr(study, field.name) for field in fields(Outcome)})
    record = {
        "experiment": study.experiment.public(),
        "scope": study.kept.scope,
        "trials": len(study.trials),
        "outcome": freeze(outcome),
        "holdout_predictions": held and vars(held),
    }
    ledger.note(study.id, "record", record)
    summary = {
        "name": study.name,
        "search": study.experiment.search.label,
        "problem": study.problem.fingerprint,
        "metric": study.problem.metric.name,
        "trials": len(study.trials),
        "family": study.winner.family,
        "score": study.winner.score,
        "verdict": asdict(study.verdict),
        "run_id": study.links.run_id,
        "experiment_id": study.links.experiment_id,
        "finished": time(),
    }
    ledger.note(study.id, "summary", summary)


def existing_ledger(location: Location) -> Ledger:
    if not location.private.is_dir():
        raise InputError(f"There is no study in {location.folder}. Run one, or set store=FOLDER.")
    return Ledger(location.private)


def find_study(ledger: Ledger, reference: str) -> str:
    """The id of the latest finished study with this name, id, Optuna name or MLflow run id."""
    summaries = ledger.facts("summary")
    for study_id, summary in reversed(summaries.items()):
        if reference in (summary["name"], summary["run_id"], study_id):
            return study_id
        if reference.rpartition("-")[2] == study_id[:8]:
            return study_id
    names = dict.fromkeys(summary["name"] for summary in summaries.values())
    raise InputError(
        f"There is no finished study '{reference}' in {ledger.folder.parent}. "
        + suggest(reference, names)
    )


def load_study(ledger: Ledger, study_id: str) -> Study:
    record = ledger.fact(study_id, "record")
    held = record["holdout_predictions"]
    return Study(
        id=study_id,
        experiment=Experiment.model_validate(record["experiment"]),
        problem=_load_problem(ledger.folder, record["scope"]),
        kept=FitStore(ledger, record["scope"]),
        trials=ledger.trials(study_id)[: record["trials"]],
        model=unpack((ledger.folder / "studies" / f"{study_id}.model").read_bytes()),
        holdout_predictions=held and Predictions(**held),
        **vars(thaw(Outcome, record["outcome"])),
    )


def _save_problem(folder: Path, scope: str, problem: Problem) -> None:
    table = folder / "problems" / f"{problem.data_fingerprint}.parquet"
    if not table.exists():
        write_atomically(table, problem.X.to_parquet(index=False))
    record = {field.name: getattr(problem, field.name) for field in fields(Problem)} | {
        "data": vars(problem.data) | {"X": table.name},
        "split_columns": tuple(problem.split_columns),
        "folds": [tuple(fold) for fold in problem.folds],
        "metrics": [metric.name for metric in problem.metrics],
    }
    write_atomically(table.with_name(f"{scope}.pkl"), pickled(record)[0])


def _load_problem(folder: Path, scope: str) -> Problem:
    record = unpickled((folder / "problems" / f"{scope}.pkl").read_bytes())
    if "data" not in record:  # ledger 1
        (table, ids), y, groups = (record.pop(name) for name in ("X", "y", "groups"))
        time = np.arange(len(y)) if record.pop("ordered") else None
        record["data"] = {"X": table, "y": y, "groups": groups, "time": time, "ids": ids}
    data = record["data"]
    X = pd.read_parquet(folder / "problems" / data["X"]).set_axis(data["ids"])
    record["data"] = Dataset(**data | {"X": X})
    record["split_columns"] = SplitColumns(*record.get("split_columns", ()))
    record["folds"] = [Split(*fold) for fold in record["folds"]]
    record["metrics"] = tuple(Metric.named(name, record["target"]) for name in record["metrics"])
    return Problem(**record)
