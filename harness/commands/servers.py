"""Running the two web servers on this machine only, each for the length of a `with` block."""

import os
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from socketserver import ThreadingMixIn
from tempfile import TemporaryFile
from threading import Thread
from time import monotonic, sleep
from typing import IO, Any
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer, make_server

import psutil

from harness.errors import ConfigError, StoreError
from harness.settings.location import SQLITE, Location

HOST = "127.0.0.1"
START_SECONDS, STOP_SECONDS = 180, 5
MLFLOW_VARIABLES = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_ENABLE_AI_GATEWAY": "false",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",  # a dozen processes that the UI does not need
}


class _Threaded(ThreadingMixIn, WSGIServer):
    daemon_threads = True


class _Quiet(WSGIRequestHandler):
    def log_message(self, *args: Any) -> None:
        pass


def open_optuna(location: Location) -> Any:
    """With a tracking server, this folder may have no study yet; the dashboard is then empty."""
    from optuna.storages import InMemoryStorage, RDBStorage

    url = location.optuna
    if url.startswith(SQLITE) and not Path(url.removeprefix(SQLITE)).exists():
        return InMemoryStorage()
    try:
        return RDBStorage(url, skip_table_creation=True)
    except Exception as error:
        raise StoreError(f"Cannot open {url}: {error}\nCheck tracking.optuna.") from error


@contextmanager
def optuna_server(storage: Any, port: int) -> Iterator[str]:
    """A thread of this process is enough for it. Yields its address."""
    from optuna_dashboard import wsgi

    port = _free_port(port, "optuna_port")
    with make_server(HOST, port, wsgi(storage), _Threaded, _Quiet) as server:
        Thread(target=server.serve_forever, args=[0.1], daemon=True).start()
        try:
            yield f"http://{HOST}:{port}/dashboard"
        finally:
            server.shutdown()


@contextmanager
def mlflow_server(location: Location, port: int) -> Iterator[tuple[str, Callable[[], None]]]:
    """Yields its address, and a function that waits while it runs."""
    if location.mlflow.startswith("http"):
        yield location.mlflow, _sleep_forever  # a tracking server is its own UI
        return
    port = _free_port(port, "mlflow_port")
    options = ["--host", HOST, "--port", str(port), "--workers", "1", "--no-serve-artifacts"]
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
            while not _answers(port):
                if process.poll() is not None or monotonic() > deadline:
                    raise _failure("did not start", log)
                sleep(0.1)
            family += process.children(recursive=True)  # now, as they may outlive it
            yield f"http://{HOST}:{port}", wait
        finally:
            _stop(family)


def _free_port(wanted: int, key: str) -> int:
    try:
        with socket.create_server((HOST, wanted)) as probe:
            return probe.getsockname()[1]
    except OSError as error:
        raise ConfigError(
            f"{key}: port {wanted} cannot be used ({os.strerror(error.errno or 0)}). "
            "Leave the key out to get a free one."
        ) from error


def _answers(port: int) -> bool:
    with suppress(OSError, HTTPException), closing(HTTPConnection(HOST, port, timeout=2)) as web:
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


def _sleep_forever() -> None:
    while True:
        sleep(3600)
