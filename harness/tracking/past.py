"""A finished study as MLflow remembers it: enough to run it again without its store."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import yaml
from mlflow import MlflowClient
from mlflow.entities import Run
from mlflow.exceptions import MlflowException

from harness.errors import InputError, StoreError, suggest
from harness.settings.location import Location
from harness.tracking.connection import connect, download, search_runs
from harness.tracking.inventory import studies, study_run
from harness.tracking.registry import find_version


@dataclass(frozen=True)
class Past:
    run_id: str
    config: dict[str, Any]
    params: dict[str, str]
    tags: dict[str, str]
    metrics: dict[str, float]
    trial_scores: dict[int, float]  # of complete trials, by number


def recall(location: Location, reference: str) -> Past:
    """Read a finished study from MLflow.

    Args:
        location: The store.
        reference: A study's name or id, a run's id, NAME@alias or NAME/version.
    """
    client = connect(location)
    run = _find(client, reference)
    run_id, data = run.info.run_id, run.data
    if "harness.study" not in data.tags or "trials" not in data.metrics:
        raise InputError(f"Run {run_id} is not a finished study, so it has no scores to match.")
    config = None
    with suppress(yaml.YAMLError):
        config = yaml.safe_load(download(client, run_id, "config.yaml") or b"")
    if not isinstance(config, dict) or "executor" not in config:  # which is its last key
        raise StoreError(
            f"The config.yaml of run {run_id} is missing or cut off. Repeat the study's command, "
            "which writes it again."
        )
    below, score = f"tags.`mlflow.parentRunId` = '{run_id}'", f"val_{data.params['metric']}"
    trial_scores = {
        int(child.data.tags["harness.trial"]): child.data.metrics[score]
        for child in search_runs(client, run.info.experiment_id, below)
        if child.data.tags.get("harness.trial", "").isdigit() and score in child.data.metrics
    }
    return Past(run_id, config, data.params, data.tags, data.metrics, trial_scores)


def _find(client: MlflowClient, reference: str) -> Run:
    if {"@", "/"} & set(reference):
        return study_run(client, str(find_version(client, reference).run_id))
    finished = [row for row in studies(client) if row.trials]
    for row in reversed(finished):
        if reference == row.name or reference.rpartition("-")[2] == row.study:
            return client.get_run(row.run_id)
    try:
        return study_run(client, reference)
    except MlflowException:
        hint = suggest(reference, [row.name for row in finished])
        raise InputError(f"There is no finished study or run '{reference}'. {hint}") from None
