"""Serving the Optuna dashboard from a thread of this process."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from socketserver import ThreadingMixIn
from threading import Thread
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer, make_server

from optuna.storages import BaseStorage, InMemoryStorage, RDBStorage
from optuna_dashboard import wsgi

from harness.errors import StoreError
from harness.settings.location import SQLITE


class _Threaded(ThreadingMixIn, WSGIServer):
    daemon_threads = True


class _Quiet(WSGIRequestHandler):
    def log_message(self, *args: Any) -> None:
        pass


@contextmanager
def optuna_server(url: str, host: str, port: int, study_id: str | None) -> Iterator[str]:
    """Serve the storage at `url`, and yield a link to the study's page or else the list of all."""
    storage, link = _open(url), f"http://{host}:{port}/dashboard"
    for copy in storage.get_all_studies():
        if study_id and copy.study_name.endswith(f"-{study_id[:8]}"):
            link += f"/studies/{storage.get_study_id_from_name(copy.study_name)}"
    with make_server(host, port, wsgi(storage), _Threaded, _Quiet) as server:
        Thread(target=server.serve_forever, args=[0.1], daemon=True).start()
        try:
            yield link
        finally:
            server.shutdown()


def _open(url: str) -> BaseStorage:
    # With a tracking server, this folder may have no study yet; the dashboard is then empty.
    if url.startswith(SQLITE) and not Path(url.removeprefix(SQLITE)).exists():
        return InMemoryStorage()
    try:
        return RDBStorage(url, skip_table_creation=True)
    except Exception as error:
        raise StoreError(f"Cannot open {url}: {error}\nCheck tracking.optuna.") from error
