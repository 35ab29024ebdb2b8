"""Reaching MLflow's store."""

import os
from pathlib import Path

from filelock import FileLock
from mlflow import MlflowClient

from harness.errors import InputError, StoreError
from harness.settings.location import SQLITE, Location


def connect(location: Location, create: bool = False) -> MlflowClient:
    database = Path(location.mlflow.removeprefix(SQLITE))
    if location.mlflow.startswith(SQLITE) and not create and not database.exists():
        raise InputError(
            f"There is no store in {database.parent}. Run a study first, or point to the "
            "store with store=FOLDER or tracking.uri=URL."
        )
    if not create:
        return MlflowClient(location.mlflow, location.mlflow)
    with FileLock(location.private / "mlflow.lock"):  # creating the tables twice crashes
        client = MlflowClient(location.mlflow, location.mlflow)
        client.search_registered_models(max_results=1)
    return client


def experiment_id(client: MlflowClient, location: Location, name: str) -> str:
    """Of the experiment called `name`, or of the one that `mlflow run` was told to use."""
    if launcher_run() and (chosen := os.environ.get("MLFLOW_EXPERIMENT_ID", "0")) != "0":
        return chosen
    with FileLock(location.private / "mlflow.lock"):
        if (experiment := client.get_experiment_by_name(name)) is None:
            served = location.mlflow.startswith(("http", "databricks"))
            artifacts = None if served else (location.folder / "mlruns").as_uri()
            return client.create_experiment(name, artifacts)
    if experiment.lifecycle_stage != "active":
        raise StoreError(
            f"The MLflow experiment '{name}' was deleted, which keeps its name taken. Restore it "
            f"with `mlflow experiments restore -x {experiment.experiment_id}`, or set name=."
        )
    return experiment.experiment_id


def launcher_run() -> str | None:
    """The run that `mlflow run` made before it started this command."""
    return os.environ.get("MLFLOW_RUN_ID")
