"""The MLflow UI and the Optuna dashboard for a store, and links into them."""

import os
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from pydantic import Field

from harness.errors import ConfigError, InputError, suggest
from harness.report.summary import mlflow_link
from harness.samplers.server import optuna_server
from harness.settings.location import Location, StoreSettings
from harness.storage.ledger import Ledger
from harness.study.report import ARTIFACT
from harness.tracking import inventory
from harness.tracking.connection import connect
from harness.tracking.ui import mlflow_server, trials_view

HOST = "127.0.0.1"


class DashboardSettings(StoreSettings):
    mlflow_port: int = Field(0, ge=0, lt=2**16)  # 0 takes a free one
    optuna_port: int = Field(0, ge=0, lt=2**16)


@dataclass(frozen=True)
class DashboardLinks:
    mlflow: str
    optuna: str
    trials: str | None = None
    report: str | None = None

    def describe(self, ending: str = "Press Ctrl-C to stop.") -> str:
        names = {"mlflow": "MLflow", "trials": "Trials", "report": "Report", "optuna": "Optuna"}
        lines = [f"{name}  {vars(self)[key]}" for key, name in names.items() if vars(self)[key]]
        return "\n".join([*lines, ending])


@contextmanager
def dashboards(
    settings: DashboardSettings, reference: str | None = None
) -> Iterator[tuple[DashboardLinks, Callable[[], object]]]:
    """Start both servers. Yield the links, and a function that waits while they run.

    Args:
        settings: Where the store is, and the ports.
        reference: The study that the links lead to. The default is the latest that finished here.
    """
    location = Location.of(settings)
    study_id, summary = _find(location, reference)
    with (
        optuna_server(
            location.optuna, HOST, _free_port(settings, "optuna_port"), study_id
        ) as optuna,
        mlflow_server(location, HOST, _free_port(settings, "mlflow_port")) as (mlflow, wait),
    ):
        links = DashboardLinks(mlflow_link(mlflow), optuna)
        if study_id:
            runs = f"/{summary['experiment_id']}/runs"
            view = mlflow_link(mlflow, runs, **trials_view(location, study_id[:8], summary))
            report = mlflow_link(mlflow, f"{runs}/{summary['run_id']}/artifacts/{ARTIFACT}")
            finished = summary.get("finished", True)
            links = DashboardLinks(
                mlflow_link(mlflow, runs), optuna, view, report if finished else None
            )
        yield links, wait


def _find(location: Location, reference: str | None) -> tuple[str | None, dict[str, Any]]:
    """Find a study's id and summary. MLflow also knows those that are unfinished or not ours."""
    if not reference:
        summaries = Ledger(location.private).facts("summary") if location.private.is_dir() else {}
        return next(reversed(summaries.items()), (None, {}))
    client = connect(location)
    rows = inventory.studies(client)
    for row in reversed(rows):
        if row.study in reference or reference in (row.name, row.run_id):
            run = client.get_run(row.run_id)
            summary = {"metric": row.metric, "run_id": row.run_id, "finished": bool(row.trials)}
            summary["experiment_id"] = run.info.experiment_id
            return run.data.tags["harness.study"], summary
    names = dict.fromkeys(row.name for row in rows)
    raise InputError(f"There is no study '{reference}'. {suggest(reference, names)}")


def _free_port(settings: DashboardSettings, key: str) -> int:
    wanted = getattr(settings, key)
    try:
        with socket.create_server((HOST, wanted)) as probe:
            return probe.getsockname()[1]
    except OSError as error:
        raise ConfigError(
            f"{key}: port {wanted} cannot be used ({os.strerror(error.errno or 0)}). "
            "Leave the key out to get a free one."
        ) from error
