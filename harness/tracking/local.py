"""MLflow's SQLite database in the store's folder: making it, and following it when it moves."""

import os
import sys
from contextlib import closing, suppress
from pathlib import Path

import mlflow

from harness.settings.location import Location
from harness.storage.databases import drafted, open_sqlite
from harness.storage.files import write_atomically

# MLflow keeps absolute paths in these columns, and has no call that changes them.
PATH_COLUMNS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "storage_location"),
)


def empty_database() -> bytes:
    """MLflow makes its tables by replaying every migration, so the outcome is cached."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
    with suppress(OSError, RuntimeError):  # there may be no home folder
        cache = cache.expanduser()
    template = cache / "harness" / f"empty-mlflow-{mlflow.__version__}.db"
    with suppress(OSError):
        if content := template.read_bytes():
            return content
    # The default experiment names a folder; MLflow adds it again when it opens the copy.
    content = drafted(lambda url: mlflow.MlflowClient(url, url), then="DELETE FROM experiments")
    if cache.is_absolute():
        with suppress(OSError):
            write_atomically(template, content)
    return content


def artifact_root(location: Location) -> str:
    return (location.folder / "mlruns").as_uri()


def follow_move(location: Location, database: Path) -> None:
    """Point a moved or copied store's records at its own artifacts."""
    note, new = location.private / "artifact_root", artifact_root(location)
    old = note.read_text() if note.exists() else None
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
    write_atomically(note, new.encode())
