"""Opening a finished study, from the store's ledger or from its records in MLflow."""

import io
from contextlib import suppress
from dataclasses import replace

import pandas as pd

from harness.errors import DataError, InputError, StoreError
from harness.io.table import read_table
from harness.model.model import DamagedModelError, Model, unpack
from harness.search.study import Study
from harness.settings.data import DataSettings
from harness.settings.location import Location, sqlite_file
from harness.storage.archive import (
    existing_ledger,
    find_study,
    load_study,
    model_file,
    stored_table,
)
from harness.storage.backup import restore_if_lost
from harness.storage.faults import explained
from harness.storage.files import write_atomically
from harness.storage.problems import has_features
from harness.storage.vectors import restored
from harness.study.detection import pose
from harness.tracking.loading import load_model


def open_study(location: Location, reference: str) -> Study:
    """Load a finished study, without its model. It has no features unless the store keeps them.

    Args:
        location: The store. If it is shared, the team's latest study of a name is meant.
        reference: The study's name, id, Optuna name or MLflow run id.
    """
    try:
        ledger = existing_ledger(location)
        own = load_study(ledger, find_study(ledger, reference))
    except (InputError, StoreError) as error:
        restore_if_lost(location)
        database = sqlite_file(location.mlflow)
        if database and not database.exists():
            raise
        try:
            return _from_mlflow(location, reference, None)
        except InputError:
            if isinstance(error, StoreError):  # the damage is the likelier cause
                raise error from None
            raise
    if location.is_shared:
        with suppress(InputError, StoreError):  # our own copy serves while the server is down
            return _from_mlflow(location, reference, own)
    return own


def load_scored_model(location: Location, study: Study) -> Model:
    """Load the winner of a `study` at `location` as it was scored, before it saw the holdout."""
    file = model_file(study.store.ledger, study.id)
    with suppress(FileNotFoundError, DamagedModelError):
        return _unpack(location, study, file.read_bytes())
    content = _logged_scored_model(location, study)
    if not content:
        raise StoreError(
            f"The winner of '{study.name}', as it was scored, is missing or damaged. Repeat the "
            "study's command, which writes it again."
        )
    with suppress(OSError):
        write_atomically(file, content)
    return _unpack(location, study, content)


def add_features(
    location: Location,
    study: Study,
    data: DataSettings | None = None,
    frame: pd.DataFrame | None = None,
) -> bool:
    """Give a study the features that it lacks, and tell whether it has them now.

    Args:
        location: The store, whose folder and MLflow may each keep a copy of the table.
        study: A study from `open_study`.
        data: The user's `data.*` keys, which may say where the table is.
        frame: The table itself.
    """
    problem = study.problem
    if has_features(problem):
        return True
    data = data or DataSettings()
    if frame is not None or data.path or data.loader:
        given = {"path": None, "loader": None} | data.model_dump(exclude_unset=True)
        settings = study.experiment.data.model_copy(update=given)
        posed, _ = pose(read_table(settings, frame), study.experiment)
        if posed.data_fingerprint != problem.data_fingerprint:
            raise DataError(f"data.path: that is not the table that '{study.name}' ran on.")
        X = posed.X
    else:
        X = stored_table(location.private, problem.data_fingerprint, problem.schema)
        X = _logged_table(location, study) if X is None else X
    if X is not None:
        study.problem = replace(problem, data=replace(problem.data, X=X.set_axis(problem.X.index)))
    return X is not None


def _unpack(location: Location, study: Study, content: bytes) -> Model:
    try:
        return unpack(content)
    except ImportError:
        load_model(location, study.links.model_uri)  # which brings the user's own modules
        return unpack(content)


def _from_mlflow(location: Location, reference: str, own: Study | None) -> Study:
    """Load a study from MLflow, unless `own` is that study and as far along."""
    from harness.tracking import shared  # MLflow takes a second to import
    from harness.tracking.connection import connect

    client = connect(location)
    with explained(location.mlflow, (Exception,)):
        run = shared.find_study_run(client, reference)
        is_own = own and own.id == run.data.tags["harness.study"]
        if own and is_own and len(own.trials) >= run.data.metrics["trials"]:
            return own
        return shared.shared_study(client, run)


def _logged_scored_model(location: Location, study: Study) -> bytes | None:
    from harness.tracking import shared
    from harness.tracking.connection import connect

    client, run_id = connect(location), study.links.trial_runs[study.winner.number]
    with explained(location.mlflow, (Exception,)):
        key = client.get_run(run_id).data.tags.get("harness.model_key", "")
        record = shared.version_record(client, run_id, key)
    return record.scored_model if record else None


def _logged_table(location: Location, study: Study) -> pd.DataFrame | None:
    from harness.tracking import shared
    from harness.tracking.connection import connect, download

    with explained(location.mlflow, (Exception,)):
        content = download(connect(location), study.links.run_id, shared.TABLE_FILE)
    with suppress(ValueError, OSError):  # it may be damaged
        if content:
            X = pd.read_parquet(io.BytesIO(content))
            return restored(X, study.problem.schema, location.private)
    return None
