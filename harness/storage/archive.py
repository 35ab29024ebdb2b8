"""Saving a finished study with its rows, so that later commands need neither fits nor the file."""

from dataclasses import dataclass, fields

import pandas as pd

from harness.errors import InputError, suggest
from harness.evaluation.trial import Trial
from harness.model.packing import unpack
from harness.search.study import Links, Study
from harness.settings.experiment import Experiment
from harness.settings.location import Location
from harness.stats.curves import Curve
from harness.stats.verdict import Verdict
from harness.storage.files import write_atomically
from harness.storage.fits import FitStore
from harness.storage.ledger import Ledger
from harness.storage.problems import PARTS, read_problem, write_problem
from harness.storage.records import as_type, from_json, read_predictions, to_json, write_predictions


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


def save_study(study: Study, store: FitStore, scored_model: bytes) -> None:
    """Save a finished study.

    Args:
        study: The study.
        store: Its fits.
        scored_model: Its packed winner, as it was scored.
    """
    ledger, problem = store.ledger, study.problem
    table = ledger.folder / "problems" / f"{problem.data_fingerprint}.parquet"
    if not table.exists():
        write_atomically(table, problem.X.to_parquet(index=False))
    write_atomically(ledger.folder / "studies" / f"{study.id}.model", scored_model)
    record = {
        "experiment": study.experiment.public(),
        "scope": store.scope,
        "libraries": store.libraries,
        "trials": len(study.trials),
        "outcome": {field.name: getattr(study, field.name) for field in fields(Outcome)},
    }
    held = write_predictions(study.holdout_predictions, problem.X.index.to_numpy()[problem.holdout])
    ledger.put("problems", (store.scope, *write_problem(problem)))
    ledger.put("studies", (study.id, to_json(record), held))
    summary = {"name": study.name, "metric": problem.metric.name}
    summary |= {"run_id": study.links.run_id, "experiment_id": study.links.experiment_id}
    ledger.note(study.id, "summary", summary)


def existing_ledger(location: Location) -> Ledger:
    """Open the ledger at `location`, and refuse a folder that has none."""
    if not location.private.is_dir():
        raise InputError(f"There is no study in {location.folder}. Run one, or set store=FOLDER.")
    return Ledger(location.private)


def find_study(ledger: Ledger, reference: str) -> str:
    """Return the id of the latest finished study whose name, id or run id is `reference`."""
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
    """Load the finished study `study_id` from the `ledger` and the files beside it."""
    record = from_json(ledger.get("studies", "record", study_id))
    held = ledger.get("studies", "holdout_predictions", study_id)
    description, rows, splits = (ledger.get("problems", part, record["scope"]) for part in PARTS)
    table = ledger.folder / "problems" / f"{from_json(description)['table']}.parquet"
    problem = read_problem(description, rows, splits, pd.read_parquet(table))
    return Study(
        id=study_id,
        experiment=Experiment.model_validate(record["experiment"]),
        problem=problem,
        kept=FitStore(ledger, problem, record["scope"], record["libraries"]),
        trials=ledger.trials(study_id)[: record["trials"]],
        model=unpack((ledger.folder / "studies" / f"{study_id}.model").read_bytes()),
        holdout_predictions=held and read_predictions(held),
        **vars(as_type(Outcome, record["outcome"])),
    )
