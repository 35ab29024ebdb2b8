"""Saving a finished study with its rows, so that later commands need neither fits nor the file."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, get_type_hints

import pandas as pd
import pyarrow.parquet as pq

from harness.errors import InputError, StoreError, suggest
from harness.features.schema import Schema
from harness.search.study import Study
from harness.settings.experiment import Experiment
from harness.settings.location import Location
from harness.storage.files import write_atomically
from harness.storage.fits import FitStore
from harness.storage.ledger import Ledger
from harness.storage.problems import PARTS, read_problem, write_problem
from harness.storage.records import as_type, from_json, read_predictions, to_json, write_predictions
from harness.storage.vectors import restored

# The fields of a Study that the ledger's fits and trials do not already hold.
OUTCOME = ("ensembles", "baselines", "curves", "verdict", "notes", "remarks", "links", "report")


def save_study(study: Study, store: FitStore, scored_model: bytes) -> None:
    """Save a finished study.

    Args:
        study: The study.
        store: Its fits.
        scored_model: Its packed winner, as it was scored.
    """
    ledger, problem = store.ledger, study.problem
    table = _table_file(ledger.folder, problem.data_fingerprint)
    try:
        pq.read_metadata(table)
    except (OSError, ValueError):  # it is missing or cut off
        write_atomically(table, problem.X.to_parquet(index=False))
    write_atomically(model_file(ledger, study.id), scored_model)
    if problem.row_labels is not None:
        write_atomically(_labels_file(ledger, study.id), problem.row_labels.to_parquet())
    held = write_predictions(study.holdout_predictions, problem.X.index.to_numpy()[problem.holdout])
    ledger.put("problems", (store.scope, *write_problem(problem)))
    ledger.put("studies", (study.id, to_json(study_record(study, store)), held))
    summary = {"name": study.name, "metric": problem.metric.name}
    summary |= {"run_id": study.links.run_id, "experiment_id": study.links.experiment_id}
    ledger.note(study.id, "summary", summary)


def study_record(study: Study, store: FitStore) -> dict[str, Any]:
    """Gather what a finished `study` holds besides its problem, its trials and its `store`."""
    return {
        "experiment": study.experiment.public(),
        "scope": store.scope,
        "libraries": store.libraries,
        "trials": len(study.trials),
        "outcome": {name: getattr(study, name) for name in OUTCOME},
    }


def existing_ledger(location: Location) -> Ledger:
    """Open the ledger at `location`, and refuse a folder that has none."""
    if not location.private.is_dir():
        raise InputError(f"There is no study in {location.folder}. Run one, or set store=FOLDER.")
    return Ledger(location.private)


def find_study(ledger: Ledger, reference: str) -> str:
    """Return the id of the latest finished study whose name, id or run id is `reference`."""
    summaries = ledger.facts("summary")
    for study_id, summary in reversed(summaries.items()):
        if is_named(reference, summary["name"], study_id, summary["run_id"]):
            return study_id
    raise no_such_study(reference, (summary["name"] for summary in summaries.values()))


def is_named(reference: str, name: str, study_id: str, run_id: str) -> bool:
    """Tell whether `reference` means this study. An Optuna name ends with the start of the id.

    Args:
        reference: What the user typed.
        name: The study's name.
        study_id: Its id.
        run_id: The id of its MLflow run.
    """
    return reference in (name, study_id, run_id) or reference.rpartition("-")[2] == study_id[:8]


def no_such_study(reference: str, names: Iterable[str]) -> InputError:
    """Return the error for a `reference` that is none of these studies' `names`."""
    known = dict.fromkeys(names)
    if not known:
        return InputError(
            "There is no study in this store. Run one, or set store= or tracking.uri=."
        )
    return InputError(f"There is no finished study '{reference}'. {suggest(reference, known)}")


def load_study(ledger: Ledger, study_id: str) -> Study:
    """Load the study `study_id` from `ledger`, without its model, and with features if kept."""
    record = from_json(ledger.get("studies", "record", study_id))
    held = ledger.get("studies", "holdout_predictions", study_id)
    description, rows, splits = (ledger.get("problems", part, record["scope"]) for part in PARTS)
    if not description:  # format 1 kept it in a file
        raise StoreError(
            f"The rows and folds of study {study_id[:8]} were missing or damaged in "
            f"{ledger.folder / 'problems'}. Repeat its command; its registered models still work."
        )
    plain = from_json(description)
    X = stored_table(ledger.folder, plain["table"], as_type(Schema, plain["schema"]))
    problem = read_problem(description, rows, splits, X)
    with suppress(OSError, ValueError):  # only the report uses them, and can do without
        problem = replace(problem, row_labels=pd.read_parquet(_labels_file(ledger, study_id)))
    kinds = get_type_hints(Study)
    return Study(
        id=study_id,
        experiment=Experiment.model_validate(record["experiment"]),
        problem=problem,
        store=FitStore(ledger, problem, record["scope"], record["libraries"]),
        trials=ledger.trials(study_id)[: record["trials"]],
        holdout_predictions=held and read_predictions(held),
        **{name: as_type(kinds[name], record["outcome"][name]) for name in OUTCOME},
    )


def stored_table(folder: Path, fingerprint: str, schema: Schema) -> pd.DataFrame | None:
    """Read the features with this `fingerprint` from a store's private `folder`, if whole."""
    with suppress(OSError, ValueError):
        return restored(pd.read_parquet(_table_file(folder, fingerprint)), schema, folder)
    return None


def save_index(location: Location, study_id: str, index: pd.Index) -> None:
    """Keep at `location` the `index` of the DataFrame that the study `study_id` ran on."""
    file = _index_file(location, study_id)
    with suppress(OSError, TypeError, ValueError, NotImplementedError):  # positions will then do
        file.unlink(missing_ok=True)
        if not index.identical(pd.RangeIndex(len(index))):
            write_atomically(file, pd.DataFrame(index=index).to_parquet(index=True))


def read_index(location: Location, study_id: str) -> pd.Index | None:
    """Return what `save_index` kept at `location` for the study `study_id`, if anything."""
    with suppress(OSError, ValueError):
        return pd.read_parquet(_index_file(location, study_id)).index
    return None


def model_file(ledger: Ledger, study_id: str) -> Path:
    """Return the file beside `ledger` that holds the winner of `study_id` as it was scored."""
    return ledger.folder / "studies" / f"{study_id}.model"


def _labels_file(ledger: Ledger, study_id: str) -> Path:
    return ledger.folder / "studies" / f"{study_id}.rows.parquet"


def _table_file(folder: Path, fingerprint: str) -> Path:
    return folder / "problems" / f"{fingerprint}.parquet"


def _index_file(location: Location, study_id: str) -> Path:
    return location.private / "studies" / f"{study_id}.index"
