"""MLflow's SQLite database in the store's folder: making it, and following it when it moves."""

import os
import sys
from contextlib import closing, suppress
from pathlib import Path

import mlflow.db
from platformdirs import user_cache_path

from harness.settings.location import Location
from harness.storage.backup import back_up
from harness.storage.databases import drafted, open_sqlite
from harness.storage.files import write_atomically

# MLflow keeps absolute paths in these columns, and has no call that changes them: hence the SQL.
PATH_COLUMNS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "storage_location"),
)


def empty_database() -> bytes:
    """Return an empty MLflow database. Making one replays every migration, so it is cached."""
    template = user_cache_path("harness") / f"empty-mlflow-{mlflow.__version__}.db"
    with suppress(OSError):
        if template.stat().st_size:
            return template.read_bytes()
    content = drafted(lambda url: mlflow.db.upgrade.main([url], standalone_mode=False))
    if template.is_absolute():  # there may be no home folder
        with suppress(OSError):
            write_atomically(template, content)
    return content


def artifact_root(location: Location) -> str:
    """Return the URI of the folder of artifacts at `location`."""
    return (location.folder / "mlruns").as_uri()


def follow_move(location: Location, database: Path) -> None:
    """Point the `database` of a moved or copied store at the artifacts in its new `location`."""
    note, new = location.private / "artifact_root", artifact_root(location)
    old = note.read_text() if note.exists() else ""
    old = old if old.endswith("/mlruns") else ""  # a note that was cut off names another folder
    if old == new or database.parent != location.folder or not note.parent.exists():
        return
    if not os.access(note.parent, os.W_OK):
        if old:
            print(f"The store was moved from {old}, and cannot be updated.", file=sys.stderr)
        return
    if old:
        with closing(open_sqlite(database)) as db, db:
            for table, column in PATH_COLUMNS:
                db.execute(
                    f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                    f"WHERE instr({column} || '/', :old || '/') = 1",
                    {"old": old, "new": new},
                )
        print(f"The store was moved; its artifacts are now read from {new}.", file=sys.stderr)
        back_up(location)
    write_atomically(note, new.encode())
