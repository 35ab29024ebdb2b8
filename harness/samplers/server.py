"""Serving the Optuna dashboard from a thread of this process."""

from collections.abc import Iterator
from contextlib import contextmanager
from socketserver import ThreadingMixIn
from threading import Thread
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer, make_server

from optuna.storages import BaseStorage, InMemoryStorage, RDBStorage
from optuna_dashboard import wsgi

from harness.errors import StoreError
from harness.settings.location import sqlite_file


class _Threaded(ThreadingMixIn, WSGIServer):
    daemon_threads = True


class _Quiet(WSGIRequestHandler):
    def log_message(self, *args: Any) -> None:
        pass


class _Dashboard:
    """Optuna's web app. It is empty until the first study has made the database."""

    def __init__(self, url: str) -> None:
        self._url, self.storage = url, _open(url)
        self._app = wsgi(self.storage)

    def __call__(self, environ: Any, start_response: Any) -> Any:
        if isinstance(self.storage, InMemoryStorage):
            self.storage = _open(self._url)
            self._app = wsgi(self.storage)
        return self._app(environ, start_response)


@contextmanager
def optuna_server(url: str, host: str, port: int, study_id: str | None) -> Iterator[str]:
    """Serve the storage at `url`, and yield a link to the study's page or else the list of all.

    Args:
        url: Optuna's database.
        host: The address to listen on.
        port: The port to listen on.
        study_id: The study to link to, if any.
    """
    app, link = _Dashboard(url), f"http://{host}:{port}/dashboard"
    for copy in app.storage.get_all_studies():
        if study_id and copy.study_name.endswith(f"-{study_id[:8]}"):
            link += f"/studies/{app.storage.get_study_id_from_name(copy.study_name)}"
    with make_server(host, port, app, _Threaded, _Quiet) as server:
        Thread(target=server.serve_forever, args=[0.1], daemon=True).start()
        try:
            yield link
        finally:
            server.shutdown()


def _open(url: str) -> BaseStorage:
    file = sqlite_file(url)
    if file and not file.exists():
        return InMemoryStorage()
    try:
        return RDBStorage(url, skip_table_creation=bool(file))
    except Exception as error:
        raise StoreError(f"Cannot open {url}: {error}\nCheck tracking.optuna.") from error
