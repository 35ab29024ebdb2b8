"""Logging a model takes several steps. This finishes or undoes what a kill cut short."""

from contextlib import suppress

from mlflow import MlflowClient
from mlflow.entities import LoggedModel, LoggedModelOutput, LoggedModelStatus, RunTag
from mlflow.exceptions import MlflowException
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from harness.tracking.connection import every_page


def settle_models(
    client: MlflowClient, experiment_id: str, tags_by_run: dict[str, dict[str, str]]
) -> None:
    """Drop these runs' unfinished models, and link each run to its latest finished one."""
    logged = every_page(client.search_logged_models, [experiment_id])
    models = [m for m in logged if m.source_run_id in tags_by_run]
    latest = {}
    for model in sorted(models, key=lambda model: model.creation_timestamp):
        if model.status != LoggedModelStatus.READY:
            _discard(client, model)
        elif "harness.model_key" in model.tags:
            latest[str(model.source_run_id)] = model
    for run_id, model in latest.items():
        if tags_by_run[run_id].get("harness.model_uri") != model.model_uri:
            tags_by_run[run_id] |= _link(client, run_id, model)


def _link(client: MlflowClient, run_id: str, model: LoggedModel) -> dict[str, str]:
    outputs = client.get_run(run_id).outputs
    if not outputs or model.model_id not in [output.model_id for output in outputs.model_outputs]:
        client.log_outputs(run_id, [LoggedModelOutput(model.model_id, 0)])
    tags = {name: model.tags[name] for name in ("harness.model_key", "harness.model_bytes")}
    tags["harness.model_uri"] = model.model_uri
    client.log_batch(run_id, tags=[RunTag(*tag) for tag in tags.items()])
    return tags


def _discard(client: MlflowClient, model: LoggedModel) -> None:
    with suppress(MlflowException, OSError):  # there may be no files yet
        get_artifact_repository(model.artifact_location, client.tracking_uri).delete_artifacts()
    client.delete_logged_model(model.model_id)
