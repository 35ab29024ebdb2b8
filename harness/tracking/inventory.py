"""What a store holds, read from MLflow alone: quick, and the same for a folder or a server."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import yaml
from mlflow import MlflowClient
from mlflow.entities import Run
from mlflow.exceptions import MlflowException

from harness.errors import InputError, StoreError, suggest
from harness.settings.location import Location
from harness.tracking.connection import connect, download, every_page, search_all_runs, search_runs
from harness.tracking.registry import find_version


@dataclass(frozen=True)
class StudyRow:
    name: str
    study: str  # its id, which `compare`, `report` and `reproduce` take
    run_id: str
    status: str
    started: str
    model: str  # the families that it searched, or auto
    seed: int
    metric: str
    trials: int | None
    best: float | None
    estimate: float | None
    holdout: float | None

    @classmethod
    def of(cls, run: Run) -> "StudyRow":
        metrics, metric = run.data.metrics, run.data.params.get("metric", "")
        return cls(
            name=run.data.tags.get("harness.optuna_study", run.info.run_name).rsplit("-", 2)[0],
            study=run.data.tags["harness.study"][:8],
            run_id=run.info.run_id,
            status=run.info.status.lower(),
            started=f"{datetime.fromtimestamp(run.info.start_time / 1000):%Y-%m-%d %H:%M}",
            model=_models(run),
            seed=int(run.data.params.get("seed", 0)),
            metric=metric,
            trials=int(metrics["trials"]) if "trials" in metrics else None,
            best=metrics.get(f"best_val_{metric}"),
            estimate=metrics.get(f"estimate_{metric}"),
            holdout=metrics.get(f"holdout_{metric}"),
        )


@dataclass(frozen=True)
class VersionRow:
    name: str
    version: int
    aliases: list[str]
    study: str
    note: str


def studies(client: MlflowClient) -> list[StudyRow]:
    """List the store's studies, oldest first."""
    runs = search_all_runs(client, "tags.`harness.study` LIKE '%'")
    return [StudyRow.of(run) for run in sorted(runs, key=lambda run: run.info.start_time)]


def versions(client: MlflowClient) -> list[VersionRow]:
    """List the registered versions, by name and number."""
    aliases = {model.name: model.aliases for model in every_page(client.search_registered_models)}
    rows = [
        VersionRow(
            name=found.name,
            version=int(found.version),
            aliases=[a for a, n in aliases[found.name].items() if str(n) == str(found.version)],
            study=found.tags.get("harness.study", "")[:8],
            note=_history(found.tags),
        )
        for found in every_page(client.search_model_versions)
        if found.name in aliases
    ]
    return sorted(rows, key=lambda row: (row.name, row.version))


def study_run(client: MlflowClient, run_id: str) -> Run:
    """Return the run `run_id` or, if it is a trial's, its parent."""
    return client.get_parent_run(run_id) or client.get_run(run_id)


def _models(run: Run) -> str:
    """Name a study's families. Runs of release 0.1 have no tag for them, so their params tell."""
    keys = (key.split(".") for key in run.data.params if key.startswith("config.model."))
    return run.data.tags.get("harness.models") or ",".join(sorted({parts[2] for parts in keys}))


def _history(tags: dict[str, str]) -> str:
    forced = tags.get("harness.promotion.forced") == "true"
    events = {
        "harness.promotion.at": "promoted by force" if forced else "promoted",
        "harness.refusal.at": "refused",
        "harness.rolled_back": "rolled back",
    }
    said = [events[key] for key in sorted(filter(tags.get, events), key=tags.__getitem__)]
    if origin := tags.get("harness.copy_of"):
        said.insert(0, f"copy of {origin}")
    return ", ".join(said)


@dataclass(frozen=True)
class LoggedStudy:
    run_id: str
    config: dict[str, Any]
    params: dict[str, str]
    tags: dict[str, str]
    metrics: dict[str, float]
    trial_scores: dict[int, float]  # of complete trials, by number


def find_logged_study(location: Location, reference: str) -> LoggedStudy:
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
    return LoggedStudy(run_id, config, data.params, data.tags, data.metrics, trial_scores)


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
