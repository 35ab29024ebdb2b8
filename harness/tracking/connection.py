"""Reaching MLflow's store."""

import os
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from typing import Any

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Run
from mlflow.exceptions import MlflowException

from harness.errors import InputError, StoreError
from harness.settings.location import Location
from harness.settings.secrets import redact
from harness.storage.databases import prepare_sqlite, reach, sqlite_file
from harness.storage.faults import explained
from harness.tracking.local import artifact_root, empty_database, follow_move

DATABASES = ("sqlite", "postgresql", "mysql", "mssql")


def connect(location: Location, create: bool = False) -> MlflowClient:
    url, file = location.mlflow, sqlite_file(location.mlflow)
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
        if url.startswith(DATABASES):
            reach(url)
        client = MlflowClient(url, url)
        if file:
            follow_move(location, file)
        elif not url.startswith(DATABASES):
            client.search_experiments(max_results=1)  # to fail here if the server is down
    return client


def experiment_id(client: MlflowClient, location: Location, name: str) -> str:
    """Of the experiment called `name`, or of the one that `mlflow run` was told to use."""
    if launcher_run() and (chosen := os.environ.get("MLFLOW_EXPERIMENT_ID", "0")) != "0":
        return chosen
    if (experiment := client.get_experiment_by_name(name)) is None:
        artifacts = artifact_root(location) if location.mlflow.startswith(DATABASES) else None
        try:
            return client.create_experiment(name, artifacts)
        except MlflowException:  # another command may have been quicker
            if (experiment := client.get_experiment_by_name(name)) is None:
                raise
    if experiment.lifecycle_stage != "active":
        raise StoreError(
            f"The MLflow experiment '{name}' was deleted, which keeps its name taken. Set another "
            "name=, which reuses the finished fits, or restore it:\n  MLFLOW_TRACKING_URI="
            f"{redact(location.mlflow)} mlflow experiments restore -x {experiment.experiment_id}"
        )
    return experiment.experiment_id


def search_runs(client: MlflowClient, experiment_id: str, query: str) -> Iterator[Run]:
    return every_page(client.search_runs, [experiment_id], query)


def every_page(search: Callable[..., Any], *arguments: Any) -> Iterator[Any]:
    token = None
    while True:
        page = search(*arguments, page_token=token)
        yield from page
        if not (token := page.token):
            return


def launcher_run() -> str | None:
    """The run that `mlflow run` made before it started this command."""
    return os.environ.get("MLFLOW_RUN_ID")
