"""Where a local registry's models are, so that `predict` need not import MLflow to ask.

The index names the state of MLflow's database that it was made from. Any later write, such as an
alias moved in the UI, makes it void.
"""

import json
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from harness.settings.location import Location, sqlite_file
from harness.storage.backup import back_up
from harness.storage.files import has_log, write_atomically

INDEX = "model_index.json"


def write_index(location: Location, list_folders: Callable[[], dict[str, str]]) -> None:
    """Index the registry and back it up, if it is a local file. A failure stops no command.

    Args:
        location: The store.
        list_folders: Returns the folder behind each NAME, NAME@alias and NAME/version.
    """
    database = sqlite_file(location.mlflow)
    if database and location.private.is_dir():
        with suppress(OSError, sqlite3.Error):
            # Emptying the log lets the file alone show its state. MLflow has no call for that.
            with closing(sqlite3.connect(database, timeout=0.1)) as db:
                db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            index = {"state": _state(database), "folders": list_folders()}
            write_atomically(location.private / INDEX, json.dumps(index).encode(), durable=False)
            back_up(location)


def indexed_folder(location: Location, reference: str) -> Path | None:
    """Return the folder of the model `reference`, if the index at `location` is current."""
    database = sqlite_file(location.mlflow)
    with suppress(OSError, ValueError, KeyError):
        index = json.loads((location.private / INDEX).read_bytes())
        if database and index["state"] and index["state"] == _state(database):
            return Path(index["folders"][reference])
    return None


def _state(database: Path) -> str | None:
    """Describe a database by its file; None while writes are waiting in its log."""
    if has_log(database):
        return None
    status = database.stat()
    return f"{database} {status.st_size} {status.st_mtime_ns}"
