"""Reaching MLflow's store. One in the store's folder is made here, and followed when it moves."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, nullcontext, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlparse
from urllib.request import url2pathname

import mlflow.db
from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Run, RunTag
from mlflow.exceptions import MlflowException
from platformdirs import user_cache_path

from harness.errors import ConfigError, InputError, StoreError
from harness.settings.location import Location, sqlite_file
from harness.settings.secrets import redact
from harness.storage.backup import back_up, restore_if_lost
from harness.storage.faults import explained
from harness.storage.files import drafted, open_sqlite, prepare_sqlite, reach, write_atomically

DATABASES = ("sqlite", "postgresql", "mysql", "mssql")
SHARE_ARTIFACTS = (
    "Name a place that every teammate can reach, as in tracking.artifacts=/mnt/team/mlruns or "
    "tracking.artifacts=s3://bucket/mlruns, or put `mlflow server` in front of the database."
)


# MLflow keeps absolute paths in these columns, and has no call that changes them: hence the SQL.
PATH_COLUMNS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "storage_location"),
)


def connect(location: Location, create: bool = False) -> MlflowClient:
    """Open the MLflow store at `location`. With `create`, make it if it is a missing file."""
    url, file = location.mlflow, sqlite_file(location.mlflow)
    restore_if_lost(location)
    if file and not create and not file.exists():
        raise InputError(
            f"There is no store in {file.parent}. Run a study first, or point to the "
            "store with store=FOLDER or tracking.uri=URL."
        )
    # Creating the tables twice crashes. Stores in several folders may share one file.
    lock = (file.parent / location.private.name if file else location.private) / "mlflow.lock"
    with explained(url, (Exception,)), FileLock(lock) if create else nullcontext():
        if file and create:
            prepare_sqlite(file, empty_database)
        address = reach(url) if url.startswith(DATABASES) else url
        client = MlflowClient(address, address)
        if file:
            follow_move(location, file)
        elif not url.startswith(DATABASES):
            client.search_experiments(max_results=1)  # to fail here if the server is down
    return client


def experiment_id(client: MlflowClient, location: Location, name: str) -> str:
    """Find or make the experiment `name`, unless `mlflow run` was told to use another.

    Args:
        client: The open store.
        location: Where that store is.
        name: The experiment's name.
    """
    chosen = os.environ.get("MLFLOW_EXPERIMENT_ID", "0")
    if launcher_run() and chosen != "0":
        return chosen
    experiment = client.get_experiment_by_name(name)
    if experiment is None:
        artifacts = _new_artifact_location(location)
        try:
            return client.create_experiment(name, artifacts)
        except MlflowException:  # another command may have been quicker
            experiment = client.get_experiment_by_name(name)
            if experiment is None:
                raise
    if experiment.lifecycle_stage != "active":
        raise StoreError(
            f"The MLflow experiment '{name}' was deleted, which keeps its name taken. Set another "
            "name=, which reuses the finished fits, or restore it:\n  MLFLOW_TRACKING_URI="
            f"{redact(location.mlflow)} mlflow experiments restore -x {experiment.experiment_id}"
        )
    folder = local_folder(experiment.artifact_location)
    is_elsewhere = (
        folder and experiment.artifact_location != location.artifacts and not folder.exists()
    )
    if is_elsewhere and _is_database_server(location):
        raise ConfigError(
            f"The MLflow experiment '{name}' keeps its models in {folder}, which this machine "
            f"does not have. Mount that folder, or set another name=. {SHARE_ARTIFACTS}"
        )
    return experiment.experiment_id


def _new_artifact_location(location: Location) -> str | None:
    if location.artifacts:
        return location.artifacts
    if _is_database_server(location):
        raise ConfigError(f"tracking.uri is a database, which holds no models. {SHARE_ARTIFACTS}")
    return artifact_root(location) if sqlite_file(location.mlflow) else None


def _is_database_server(location: Location) -> bool:
    return location.mlflow.startswith(DATABASES) and not sqlite_file(location.mlflow)


def local_folder(uri: str) -> Path | None:
    """Return the folder that an artifact `uri` names; None if it is on a server."""
    parts = urlparse(uri)
    share = f"//{parts.netloc}" if parts.netloc not in ("", "localhost") else ""  # on Windows
    return Path(url2pathname(share + parts.path)) if parts.scheme == "file" else None


def search_runs(client: MlflowClient, experiment_id: str, query: str) -> Iterator[Run]:
    """Yield every run of an experiment that matches the filter `query`.

    Args:
        client: The open store.
        experiment_id: The experiment.
        query: A filter in MLflow's syntax.
    """
    return every_page(client.search_runs, [experiment_id], query)


def download(client: MlflowClient, run_id: str, name: str) -> bytes | None:
    """Return the artifact `name` of the run `run_id`, or None if the run has no such file."""
    if name not in [artifact.path for artifact in client.list_artifacts(run_id)]:
        return None
    with TemporaryDirectory() as folder:
        try:
            return Path(client.download_artifacts(run_id, name, folder)).read_bytes()
        except MlflowException as error:
            raise StoreError(f"Cannot read {name} of run {run_id}: {error}") from error


def search_all_runs(client: MlflowClient, query: str) -> list[Run]:
    """List the runs of every experiment that match the filter `query`."""
    experiments = [found.experiment_id for found in every_page(client.search_experiments)]
    return list(every_page(client.search_runs, experiments, query))


def set_tags(client: MlflowClient, run_id: str, tags: dict[str, str]) -> None:
    """Set `tags` on the run `run_id` in one request."""
    client.log_batch(run_id, tags=[RunTag(*tag) for tag in tags.items()])


def every_page(search: Callable[..., Any], *arguments: Any) -> Iterator[Any]:
    """Yield the results on all pages of MLflow's `search(*arguments)`."""
    token = None
    while True:
        page = search(*arguments, page_token=token)
        yield from page
        token = page.token
        if not token:
            return


def launcher_run() -> str | None:
    """Return the id of the run that `mlflow run` made before it started this command."""
    return os.environ.get("MLFLOW_RUN_ID")


def empty_database() -> bytes:
    """Return an empty MLflow database. Making one replays every migration, so it is cached."""
    template = user_cache_path("harness") / f"empty-mlflow-{mlflow.__version__}.db"
    with suppress(OSError):
        if template.stat().st_size:
            return template.read_bytes()
    content = drafted(lambda url: mlflow.db.upgrade.main([url], standalone_mode=False))
    if template.is_absolute():  # there may be no home folder
        with suppress(OSError):
            write_atomically(template, content)
    return content


def artifact_root(location: Location) -> str:
    """Return the URI of the folder of artifacts at `location`."""
    return (location.folder / "mlruns").as_uri()


def follow_move(location: Location, database: Path) -> None:
    """Point the `database` of a moved or copied store at the artifacts in its new `location`."""
    note, new = location.private / "artifact_root", artifact_root(location)
    old = note.read_text() if note.exists() else ""
    old = old if old.endswith("/mlruns") else ""  # a note that was cut off names another folder
    if old == new or database.parent != location.folder or not note.parent.exists():
        return
    if not os.access(note.parent, os.W_OK):
        if old:
            print(f"The store was moved from {old}, and cannot be updated.", file=sys.stderr)
        return
    if old:
        with closing(open_sqlite(database)) as db, db:
            for table, column in PATH_COLUMNS:
                db.execute(
                    f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                    f"WHERE instr({column} || '/', :old || '/') = 1",
                    {"old": old, "new": new},
                )
        print(f"The store was moved; its artifacts are now read from {new}.", file=sys.stderr)
        back_up(location)
    write_atomically(note, new.encode())
