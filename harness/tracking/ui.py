"""Serving the MLflow UI, and making links into it."""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from tempfile import TemporaryFile
from time import monotonic, sleep
from typing import IO, Any

import psutil

from harness.errors import StoreError
from harness.evaluation.trial import short_key
from harness.settings.location import Location
from harness.settings.shell import mlflow_app_options
from harness.tracking.connection import connect
from harness.tracking.entries import ALL_PARAMETERS

MOST_PARAMETER_COLUMNS = 8
START_SECONDS, STOP_SECONDS = 180, 5
MLFLOW_VARIABLES = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_ENABLE_AI_GATEWAY": "false",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",  # a dozen processes that the UI does not need
}


@contextmanager
def mlflow_server(
    location: Location, host: str, port: int
) -> Iterator[tuple[str, Callable[[], object]]]:
    """Start the UI. Yield its address, and a function that waits while it runs.

    Args:
        location: The store.
        host: The address to listen on.
        port: The port to listen on.
    """
    if location.mlflow.startswith("http"):
        yield location.mlflow, lambda: _sleep_while(lambda: True)  # a tracking server is its own UI
        return
    connect(location)  # the server would make an empty store, or fail slowly
    options = ["--host", host, "--port", str(port), "--workers", "1", "--no-serve-artifacts"]
    # The URI may hold a password, and anyone can read a command line.
    variables = os.environ | MLFLOW_VARIABLES | {"MLFLOW_BACKEND_STORE_URI": location.mlflow}
    with TemporaryFile() as log:
        process = psutil.Popen(
            [sys.executable, "-m", "mlflow", "server", *options, *mlflow_app_options()],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            env=variables,
            cwd=location.folder if location.folder.is_dir() else None,
        )
        family = [process]

        def wait() -> None:
            _sleep_while(lambda: process.poll() is None)
            raise _failure("stopped", log)

        try:
            deadline = monotonic() + START_SECONDS
            while not _answers(host, port):
                if process.poll() is not None or monotonic() > deadline:
                    raise _failure("did not start", log)
                sleep(0.1)
            family += process.children(recursive=True)  # now, as they may outlive it
            yield f"http://{host}:{port}", wait
        finally:
            _stop(family)


def trials_view(location: Location, key: str, summary: dict[str, Any]) -> dict[str, str]:
    """Make the query that lists a study's trials, best first.

    Only a saved view can also choose columns, so one is saved under `key` where that is allowed.

    Args:
        location: The store.
        key: The name of the saved view.
        summary: The study's metric, run id and experiment id.
    """
    scores = [f"metrics.`{side}_{summary['metric']}`" for side in ("val", "train")]
    children = f"tags.mlflow.parentRunId = '{summary['run_id']}'"
    listing = {"searchFilter": children, "orderByKey": scores[0]}
    experiment = summary["experiment_id"]
    try:
        client = connect(location)
        best = client.search_runs(
            [experiment], children, max_results=50, order_by=[f"{scores[0]} DESC"]
        )
        names = _varied([run.data.params for run in best])[:MOST_PARAMETER_COLUMNS]
        columns = [*scores, "tags.`harness.state`", *(f"params.`{name}`" for name in names)]
        view = json.dumps(listing | {"orderByAsc": False, "selectedColumns": columns})
        client.set_experiment_tag(experiment, f"mlflow.sharedViewState.{key}", view)
    except Exception:  # such as a server that this user may only read
        return listing
    return {"viewStateShareKey": key}


def _varied(runs: list[dict[str, str]]) -> list[str]:
    """List the params that differ between runs, by their short names where runs have those."""
    names = dict.fromkeys(name for params in runs for name in params)
    if ALL_PARAMETERS in names and len({params.get("model") for params in runs}) > 1:
        return [ALL_PARAMETERS]  # a column for each would be nearly empty
    varied = (name for name in names if len({params.get(name) for params in runs}) > 1)
    short = (short_key(name) if short_key(name) in names else name for name in varied)
    return [name for name in dict.fromkeys(short) if name != ALL_PARAMETERS]


def _sleep_while(is_running: Callable[[], bool]) -> None:
    """Wait by sleeping, the one kind of wait that Ctrl-C interrupts on Windows too."""
    while is_running():
        sleep(0.2)


def _answers(host: str, port: int) -> bool:
    with suppress(OSError, HTTPException), closing(HTTPConnection(host, port, timeout=2)) as web:
        web.request("GET", "/health")
        return web.getresponse().status == 200
    return False


def _failure(what: str, log: IO[bytes]) -> StoreError:
    log.seek(0)
    last_lines = log.read().decode(errors="replace").strip().splitlines()[-4:]
    return StoreError("\n".join([f"The MLflow UI {what}. It last said:", *last_lines]))


def _stop(family: list[psutil.Process]) -> None:
    with suppress(psutil.Error):
        family = [*family, *family[0].children(recursive=True)]
    for end in (psutil.Process.terminate, psutil.Process.kill):
        for process in family:
            with suppress(psutil.Error):
                end(process)
        _, family = psutil.wait_procs(family, STOP_SECONDS)
