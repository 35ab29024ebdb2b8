"""The MLflow UI and the Optuna dashboard for a store, and links into them."""

import json
import re
import signal
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from urllib.parse import quote, urlencode

from pydantic import Field

from harness.commands.servers import mlflow_server, open_optuna, optuna_server
from harness.evaluation.trial import ranked
from harness.settings.location import Location
from harness.settings.store import StoreSettings
from harness.storage.archive import existing_ledger, find_study
from harness.study.report import ARTIFACT
from harness.tracking.connection import connect

# Without this the UI opens in its mode for language models, which hides the runs.
FOR_MODELS = {"workflowType": "machine_learning"}
MOST_PARAMETER_COLUMNS = 8
STOP_SIGNALS = [getattr(signal, n) for n in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, n)]


class DashboardSettings(StoreSettings):
    mlflow_port: int = Field(0, ge=0, lt=2**16)  # 0 takes a free one
    optuna_port: int = Field(0, ge=0, lt=2**16)


@dataclass(frozen=True)
class Chosen:
    """The study that the links lead to."""

    id: str
    experiment_id: str
    run_id: str
    metric: str
    parameters: list[str]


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
    study = _chosen_study(location, reference)
    if not location.mlflow.startswith("http"):
        connect(location)  # the server would make an empty store, or fail slowly
    storage = open_optuna(location)
    with _interruptible(), ExitStack() as servers:
        optuna = servers.enter_context(optuna_server(storage, settings.optuna_port))
        mlflow, wait = servers.enter_context(mlflow_server(location, settings.mlflow_port))
        for copy in storage.get_all_studies():
            if study and copy.study_name.endswith(f"-{study.id[:8]}"):
                optuna += f"/studies/{storage.get_study_id_from_name(copy.study_name)}"
        yield _links(location, mlflow, optuna, study), wait


def _links(location: Location, mlflow: str, optuna: str, study: Chosen | None) -> DashboardLinks:
    mlflow = re.sub(r"(?<=://).*@|\?.*", "", mlflow).rstrip("/")  # the browser asks for a password

    def link(path: str, **query: str) -> str:
        return f"{mlflow}/#/experiments{path}?{urlencode(FOR_MODELS | query, quote_via=quote)}"

    if study is None:
        return DashboardLinks(link(""), optuna)
    runs = f"/{study.experiment_id}/runs"
    trials = link(runs, **_trials_view(location, study))
    report = link(f"{runs}/{study.run_id}/artifacts/{ARTIFACT}")
    return DashboardLinks(link(runs), optuna, trials, report)


def _trials_view(location: Location, study: Chosen) -> dict[str, str]:
    """The query that lists the trials, best first. Only a saved view can also choose columns."""
    scores = [f"metrics.`{side}_{study.metric}`" for side in ("val", "train")]
    listing = {
        "searchFilter": f"tags.mlflow.parentRunId = '{study.run_id}'",
        "orderByKey": scores[0],
    }
    columns = [*scores, *(f"params.`{key}`" for key in study.parameters[:MOST_PARAMETER_COLUMNS])]
    view = json.dumps(listing | {"orderByAsc": False, "selectedColumns": columns})
    key = study.id[:8]
    try:
        tag = f"mlflow.sharedViewState.{key}"
        connect(location).set_experiment_tag(study.experiment_id, tag, view)
    except Exception:  # such as a server that this user may only read
        return listing
    return {"viewStateShareKey": key}


def _chosen_study(location: Location, reference: str | None) -> Chosen | None:
    """The named study, or the latest that finished here."""
    if not reference and not location.private.is_dir():
        return None
    ledger = existing_ledger(location)
    summaries = ledger.facts("summary")
    study_id = find_study(ledger, reference) if reference else next(reversed(summaries), "")
    if not (summary := summaries.get(study_id)):
        return None
    keys = dict.fromkeys(key for t in ranked(ledger.trials(study_id)) for key in t.candidate.params)
    return Chosen(study_id, summary["experiment_id"], summary["run_id"], summary["metric"], [*keys])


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
