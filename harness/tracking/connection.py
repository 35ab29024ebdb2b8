"""Reaching MLflow's store."""

import os
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlparse
from urllib.request import url2pathname

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Run, RunTag
from mlflow.exceptions import MlflowException

from harness.errors import ConfigError, InputError, StoreError
from harness.settings.location import Location, sqlite_file
from harness.settings.secrets import redact
from harness.storage.backup import restore_if_lost
from harness.storage.databases import prepare_sqlite, reach
from harness.storage.faults import explained
from harness.tracking.local import artifact_root, empty_database, follow_move

DATABASES = ("sqlite", "postgresql", "mysql", "mssql")
SHARE_ARTIFACTS = (
    "Name a place that every teammate can reach, as in tracking.artifacts=/mnt/team/mlruns or "
    "tracking.artifacts=s3://bucket/mlruns, or put `mlflow server` in front of the database."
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
    return Path(url2pathname(parts.path)) if parts.scheme == "file" else None


def search_runs(client: MlflowClient, experiment_id: str, query: str) -> Iterator[Run]:
    """Yield every run of an experiment that matches the filter `query`."""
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
