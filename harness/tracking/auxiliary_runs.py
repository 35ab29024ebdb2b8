"""Logging a result that is no study, such as a duel or an audit: a run, with runs below it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from time import time

from mlflow import MlflowClient

from harness.settings.location import Location
from harness.tracking.connection import connect, experiment_id, search_runs
from harness.tracking.values import as_metrics, as_params

KEY = "harness.errand"


@dataclass(frozen=True)
class Entry:
    title: str
    params: dict[str, object]
    metrics: dict[str, float | None]
    series: dict[str, list[tuple[int, float]]] = field(default_factory=dict)  # by step
    status: str = "FINISHED"


def log_auxiliary_run(
    location: Location,
    name: str,
    key: str,
    entry: Entry,
    parts: Sequence[Entry] = (),
    files: Sequence[Path] = (),
) -> str:
    """Log a result once, and return the id of its run.

    Args:
        location: The store.
        name: The experiment.
        key: Stands for the result's content.
        entry: What the run holds.
        parts: What the runs below it hold.
        files: The run's artifacts.
    """
    client = connect(location, create=True)
    experiment = experiment_id(client, location, name)
    earlier = list(search_runs(client, experiment, f"tags.`{KEY}` = '{key}'"))
    for run in earlier:
        if "mlflow.parentRunId" not in run.data.tags and run.info.status == "FINISHED":
            return run.info.run_id
    for run in earlier:  # what an interrupted command left
        client.delete_run(run.info.run_id)
    run_id = _write(client, experiment, entry, {KEY: key})
    for part in parts:
        below = {KEY: key, "mlflow.parentRunId": run_id}
        client.set_terminated(_write(client, experiment, part, below), part.status)
    for file in files:
        client.log_artifact(run_id, str(file))
    client.set_terminated(run_id)
    return run_id


def _write(client: MlflowClient, experiment: str, entry: Entry, tags: dict[str, str]) -> str:
    run_id = client.create_run(experiment, None, tags, entry.title).info.run_id
    series = {key: [(0, value)] for key, value in entry.metrics.items()} | entry.series
    points = [(key, value, step) for key in series for step, value in series[key]]
    client.log_batch(run_id, as_metrics(points, time()), as_params(entry.params))
    return run_id
