"""Logging a model takes several steps. This finishes, undoes or mends what was cut short."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import LoggedModel, LoggedModelOutput, LoggedModelStatus, Metric
from mlflow.exceptions import MlflowException
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from harness.tracking.connection import every_page, set_tags

FOLDER_BYTES = "harness.model_folder_bytes"  # a run's tag, by which damage is noticed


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


def link_model(
    client: MlflowClient, model: LoggedModel, is_output: bool, more: dict[str, str] | None = None
) -> dict[str, str]:
    """Name a model in its run's outputs and tags, and return those tags.

    Args:
        client: The open store.
        model: The logged model.
        is_output: Whether the run's outputs already name it.
        more: Further tags for the run.
    """
    run_id = str(model.source_run_id)
    if not is_output:
        client.log_outputs(run_id, [LoggedModelOutput(model.model_id, 0)])
        _share_scores(client, run_id, model.model_id)
    tags = {name: model.tags[name] for name in ("harness.model_key", "harness.model_bytes")}
    tags |= {"harness.model_uri": model.model_uri, **(more or {})}
    set_tags(client, run_id, tags)
    return tags


def _share_scores(client: MlflowClient, run_id: str, model_id: str) -> None:
    """Mark a run's mean scores as its model's too. Dated as before, each stays one point."""
    run = client.get_run(run_id)
    scores = [
        Metric(key, value, run.info.end_time or run.info.start_time, 0, model_id)
        for key, value in run.data.metrics.items()
        if key.startswith(("val_", "train_", "std_val_"))
    ]
    client.log_batch(run_id, scores)


def discard_model(client: MlflowClient, model: LoggedModel) -> None:
    """Delete a logged `model` with its files."""
    client.delete_logged_model(model.model_id)
    with suppress(MlflowException, OSError):  # there may be no files yet
        _files_at(client, model.artifact_location).delete_artifacts()


def upload_model(client: MlflowClient, uri: str, folder: Path) -> None:
    """Write the files of `folder` to the artifact location `uri`, over any that are there."""
    _files_at(client, uri).log_artifacts(str(folder))


def folder_bytes(client: MlflowClient, uri: str, path: str | None = None) -> int:
    """Add up the sizes of a model's files at `uri`, or of those below `path` in it."""
    found = [
        one for one in _files_at(client, uri).list_artifacts(path) if not is_added_later(one.path)
    ]
    return sum(
        folder_bytes(client, uri, one.path) if one.is_dir else one.file_size for one in found
    )


def is_added_later(path: str) -> bool:
    """Tell whether `path` is a file that loading a model leaves in its folder."""
    return "__pycache__" in path or path.endswith("registered_model_meta")


def _files_at(client: MlflowClient, uri: str) -> Any:
    # MLflow's client can neither delete artifacts nor write those of a deleted model.
    return get_artifact_repository(uri, client.tracking_uri)
