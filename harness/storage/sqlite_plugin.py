"""Making the engines of MLflow and Optuna open a store's SQLite files as harness does."""

import atexit
from pathlib import Path

from sqlalchemy import URL, Engine, event
from sqlalchemy.engine import CreateEnginePlugin

from harness.storage.files import open_sqlite


class SQLitePlugin(CreateEnginePlugin):
    """MLflow makes its own engine and takes no options for it, so the URL names this plugin."""

    def update_url(self, url: URL) -> URL:
        return url.difference_update_query(["inode"])

    def engine_created(self, engine: Engine) -> None:
        file = Path(str(engine.url.database))
        event.listen(engine, "do_connect", lambda *args: open_sqlite(file, **args[-1]))
        atexit.register(engine.dispose)  # which folds the write-ahead log into the file
