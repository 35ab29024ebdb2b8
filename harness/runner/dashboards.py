"""The MLflow UI and the Optuna dashboard for a store, and links into them."""

import re
import signal
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlencode

from pydantic import Field

from harness.engine.archive import find_study
from harness.engine.ledger import Ledger
from harness.errors import InputError
from harness.runner.servers import mlflow_server, open_optuna, optuna_server
from harness.settings.location import Location
from harness.settings.store import StoreSettings

# Without this the UI opens in its mode for language models, which hides the runs.
FOR_MODELS = {"workflowType": "machine_learning"}
STOP_SIGNALS = [getattr(signal, n) for n in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, n)]


class DashboardSettings(StoreSettings):
    mlflow_port: int = Field(0, ge=0, lt=2**16)  # 0 takes a free one
    optuna_port: int = Field(0, ge=0, lt=2**16)


@dataclass(frozen=True)
class DashboardLinks:
    mlflow: str
    optuna: str
    trials: str | None = None
    report: str | None = None

    def describe(self) -> str:
        links = {
            "MLflow": self.mlflow,
            "Trials": self.trials,
            "Report": self.report,
            "Optuna": self.optuna,
        }
        lines = [f"{name}  {link}" for name, link in links.items() if link]
        return "\n".join([*lines, "Press Ctrl-C to stop."])


@contextmanager
def dashboards(
    settings: DashboardSettings, reference: str | None = None
) -> Iterator[tuple[DashboardLinks, Callable[[], None]]]:
    """Yields the links, and a function that waits for as long as the servers run."""
    location = Location.of(settings)
    study_id, summary = _chosen_study(location, reference)
    storage = open_optuna(location)
    with _interruptible(), ExitStack() as servers:
        optuna = servers.enter_context(optuna_server(storage, settings.optuna_port))
        mlflow, wait = servers.enter_context(mlflow_server(location, settings.mlflow_port))
        for study in storage.get_all_studies():
            if study_id and study.study_name.endswith(f"-{study_id[:8]}"):
                optuna += f"/studies/{storage.get_study_id_from_name(study.study_name)}"
        yield study_links(mlflow, optuna, summary), wait


def study_links(mlflow: str, optuna: str, summary: dict[str, Any] | None) -> DashboardLinks:
    mlflow = re.sub(r"(?<=://).*@|\?.*", "", mlflow).rstrip("/")  # the browser asks for a password

    def link(path: str, **query: str) -> str:
        return f"{mlflow}/#/experiments{path}?{urlencode(FOR_MODELS | query, quote_via=quote)}"

    if summary is None:
        return DashboardLinks(link(""), optuna)
    runs, score = f"/{summary['experiment_id']}/runs", f"metrics.`val_{summary['metric']}`"
    children = f"tags.mlflow.parentRunId = '{summary['run_id']}'"
    return DashboardLinks(
        link(runs),
        optuna,
        trials=link(runs, searchFilter=children, orderByKey=score, orderByAsc="false"),
        report=link(f"{runs}/{summary['run_id']}/artifacts/report.html"),
    )


def _chosen_study(location: Location, reference: str | None) -> tuple[str, dict[str, Any] | None]:
    """The named study or the latest; neither an id nor a summary if none has finished here."""
    if not location.private.is_dir():
        if reference:
            raise InputError(f"There is no study in {location.folder}. Set store=FOLDER.")
        return "", None
    ledger = Ledger(location.private)
    summaries = ledger.facts("summary")
    study_id = find_study(ledger, reference) if reference else next(reversed(summaries), "")
    return study_id, summaries.get(study_id)


@contextmanager
def _interruptible() -> Iterator[None]:
    """`kill` and a closed terminal act as Ctrl-C does, so that no server is left behind."""

    def interrupt(*_: object) -> None:
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)  # a second one must not cut the stopping short
        raise KeyboardInterrupt

    before = {number: signal.signal(number, interrupt) for number in STOP_SIGNALS}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
