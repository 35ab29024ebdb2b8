"""Serving the MLflow UI, and making links into it."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from tempfile import TemporaryFile
from threading import Event
from time import monotonic, sleep
from typing import IO, Any
from urllib.parse import quote, urlencode

import psutil

from harness.errors import StoreError
from harness.settings.location import Location
from harness.tracking.connection import connect

# Without this the UI opens in its mode for language models, which hides the runs.
FOR_MODELS = {"workflowType": "machine_learning"}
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
    """Start the UI. Yield its address, and a function that waits while it runs."""
    if location.mlflow.startswith("http"):
        yield location.mlflow, Event().wait  # a tracking server is its own UI
        return
    connect(location)  # the server would make an empty store, or fail slowly
    options = ["--host", host, "--port", str(port), "--workers", "1", "--no-serve-artifacts"]
    # The URI may hold a password, and anyone can read a command line.
    variables = os.environ | MLFLOW_VARIABLES | {"MLFLOW_BACKEND_STORE_URI": location.mlflow}
    with TemporaryFile() as log:
        process = psutil.Popen(
            [sys.executable, "-m", "mlflow", "server", *options],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            env=variables,
            cwd=location.folder if location.folder.is_dir() else None,
        )
        family = [process]

        def wait() -> None:
            process.wait()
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


def link(server: str, path: str = "", **query: str) -> str:
    """Make a link to `path` below the UI's list of experiments."""
    server = re.sub(r"(?<=://).*@|\?.*", "", server).rstrip("/")  # the browser asks for a password
    return f"{server}/#/experiments{path}?{urlencode(FOR_MODELS | query, quote_via=quote)}"


def trials_view(
    location: Location, key: str, summary: dict[str, Any], parameters: list[str]
) -> dict[str, str]:
    """Make the query that lists a study's trials, best first.

    Only a saved view can also choose columns, so one is saved under `key` where that is allowed.
    """
    scores = [f"metrics.`{side}_{summary['metric']}`" for side in ("val", "train")]
    children = f"tags.mlflow.parentRunId = '{summary['run_id']}'"
    listing = {"searchFilter": children, "orderByKey": scores[0]}
    columns = [*scores, *(f"params.`{name}`" for name in parameters[:MOST_PARAMETER_COLUMNS])]
    view = json.dumps(listing | {"orderByAsc": False, "selectedColumns": columns})
    try:
        tag = f"mlflow.sharedViewState.{key}"
        connect(location).set_experiment_tag(summary["experiment_id"], tag, view)
    except Exception:  # such as a server that this user may only read
        return listing
    return {"viewStateShareKey": key}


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
