"""Logging a model takes several steps. This finishes or undoes what a kill cut short."""

from contextlib import suppress

from mlflow import MlflowClient
from mlflow.entities import LoggedModel, LoggedModelOutput, LoggedModelStatus
from mlflow.exceptions import MlflowException
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from harness.tracking.connection import every_page, set_tags


def recover_models(
    client: MlflowClient, experiment_id: str, tags_by_run: dict[str, dict[str, str]]
) -> None:
    """Drop some runs' unfinished models, and link each run to its latest finished one.

    Args:
        client: The open store.
        experiment_id: The runs' experiment.
        tags_by_run: The runs' tags by run id. They are updated too.
    """
    logged = every_page(client.search_logged_models, [experiment_id])
    models = [model for model in logged if model.source_run_id in tags_by_run]
    latest = {}
    for model in sorted(models, key=lambda model: model.creation_timestamp):
        if model.status != LoggedModelStatus.READY:
            discard_model(client, model)
        elif "harness.model_key" in model.tags:
            latest[str(model.source_run_id)] = model
    for run_id, model in latest.items():
        if tags_by_run[run_id].get("harness.model_uri") != model.model_uri:
            outputs = client.get_run(run_id).outputs
            known = [output.model_id for output in outputs.model_outputs] if outputs else []
            tags_by_run[run_id] |= link_model(client, model, is_output=model.model_id in known)


def link_model(client: MlflowClient, model: LoggedModel, is_output: bool = False) -> dict[str, str]:
    """Name a `model` in its run's tags, which are returned, and unless `is_output`, its outputs."""
    run_id = str(model.source_run_id)
    if not is_output:
        client.log_outputs(run_id, [LoggedModelOutput(model.model_id, 0)])
    tags = {name: model.tags[name] for name in ("harness.model_key", "harness.model_bytes")}
    tags["harness.model_uri"] = model.model_uri
    set_tags(client, run_id, tags)
    return tags


def discard_model(client: MlflowClient, model: LoggedModel) -> None:
    """Delete a logged `model` with its files."""
    client.delete_logged_model(model.model_id)
    # MLflow has no public call that deletes artifacts, short of `mlflow gc` on the whole store.
    with suppress(MlflowException, OSError):  # there may be no files yet
        get_artifact_repository(model.artifact_location, client.tracking_uri).delete_artifacts()
