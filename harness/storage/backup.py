"""A copy of a store's MLflow database, from which its registry is restored."""

import sqlite3
import sys
from contextlib import closing
from datetime import datetime
from pathlib import Path

from filelock import FileLock

from harness.settings.location import Location, sqlite_file
from harness.storage.faults import explained
from harness.storage.files import drafting, is_whole, open_sqlite, prepare_sqlite


def back_up(location: Location) -> None:
    """Copy the MLflow database at `location`, if it is the folder's own."""
    database = sqlite_file(location.mlflow)
    if database and not location.is_shared:
        with (
            drafting(_backup(location, database)) as draft,
            closing(open_sqlite(database)) as db,
            closing(sqlite3.connect(draft)) as copy,
        ):
            db.backup(copy)


def restore_if_lost(location: Location) -> None:
    """Put the copy in the place of a missing or damaged MLflow database, and say so.

    If the artifacts are gone too, the user has cleared the store, and nothing is restored.
    """
    database = sqlite_file(location.mlflow)
    if not database or not (location.artifacts or (location.folder / "mlruns").exists()):
        return
    backup = _backup(location, database)
    with explained(database):
        if location.is_shared or not backup.exists() or is_whole(database):
            return
        with FileLock(location.private / "mlflow.lock"):
            if is_whole(database) or not is_whole(backup):
                return
            state = "missing"
            if database.exists():
                state = f"damaged (it is kept as {database.name}.damaged)"
                database.replace(f"{database}.damaged")
            prepare_sqlite(database, backup.read_bytes)
    print(
        f"{database} was {state}. It is restored, with its versions and promotions, as of "
        f"{datetime.fromtimestamp(backup.stat().st_mtime):%Y-%m-%d %H:%M}. Later changes made in "
        "MLflow itself are lost; a study that was running is filled in by its command.",
        file=sys.stderr,
    )


def _backup(location: Location, database: Path) -> Path:
    return location.private / "backups" / database.name
