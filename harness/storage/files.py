"""Making and opening the store's files and databases, so that a crash never leaves half of one."""

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from time import sleep, time
from typing import Any
from uuid import uuid4

from harness.settings.location import sqlite_file, sqlite_url

ABANDONED_SECONDS = 3600
RETRY_SECONDS = (0.01, 0.05, 0.2, 0.5, 1.0)


LOCK_SECONDS = 60
CONNECT_SECONDS = 10


def write_atomically(path: Path, content: bytes, durable: bool = True) -> None:
    """Write a file whole or not at all.

    Args:
        path: The file. Its folder is made if need be.
        content: What it is to hold.
        durable: Whether to wait for the disk. If not, a power cut may leave the file empty.
    """
    with drafting(path) as draft, draft.open("wb") as file:
        file.write(content)
        if durable:
            file.flush()
            os.fsync(file.fileno())


@contextmanager
def drafting(path: Path) -> Iterator[Path]:
    """Yield a place to write a file, which becomes `path` if the block ends without an error."""
    draft = path.with_name(f".{path.name}.{uuid4().hex[:8]}.draft")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        yield draft
        _replace(draft, path)
    finally:
        with suppress(OSError):
            draft.unlink()


def _replace(draft: Path, path: Path) -> None:
    """Move a draft into place. Windows refuses while another program has either file open."""
    for pause in RETRY_SECONDS:
        with suppress(PermissionError):
            draft.replace(path)
            return
        sleep(pause)
    draft.replace(path)


def remove_drafts(folder: Path) -> None:
    """Delete the drafts that killed commands left in the folders below `folder`."""
    for draft in folder.glob("*/.*.draft"):
        with suppress(OSError):
            if time() - draft.stat().st_mtime > ABANDONED_SECONDS:
                draft.unlink()


def open_sqlite(file: Path, **options: Any) -> sqlite3.Connection:
    """Connect to the database `file`, even in a read-only folder. `options` are sqlite3's."""
    options |= {"timeout": LOCK_SECONDS}
    if file.exists() and not os.access(file.parent, os.W_OK):
        # Even reading makes a file beside a database with a write-ahead log, unless it is frozen.
        mode = "mode=ro" if Path(f"{file}-wal").exists() else "immutable=1"
        options["uri"] = True
        return sqlite3.connect(f"{file.absolute().as_uri()}?{mode}", **options)
    connection = sqlite3.connect(file, **options)
    if connection.execute("PRAGMA journal_mode").fetchone() == ("wal",):
        connection.execute("PRAGMA synchronous = NORMAL")  # safe in this mode, and far quicker
    # SQLite notices a cut at once only if it takes a whole page.
    (page_bytes,) = connection.execute("PRAGMA page_size").fetchone()
    if file.stat().st_size % page_bytes and not has_log(file):
        connection.close()
        raise sqlite3.DatabaseError("database disk image is malformed")
    return connection


def has_log(file: Path) -> bool:
    """Tell whether writes to the database `file` are waiting in its write-ahead log."""
    with suppress(FileNotFoundError):
        return Path(f"{file}-wal").stat().st_size > 0
    return False


def is_whole(file: Path) -> bool:
    """Tell whether the database `file` is there, and neither cut off nor overwritten."""
    if not file.exists() or not file.stat().st_size:
        return False
    try:
        with closing(open_sqlite(file)) as db:
            db.execute("SELECT count(*) FROM sqlite_master")  # opening alone reads nothing
    except sqlite3.OperationalError:  # locked or unreadable, which says nothing of its content
        raise
    except sqlite3.DatabaseError:
        return False
    return True


def prepare_sqlite(file: Path, empty: Callable[[], bytes]) -> None:
    """Ready a database for writing. Hold a lock around this.

    Args:
        file: The database, which may not exist yet.
        empty: Returns the content of a new one.
    """
    if not file.exists() or not file.stat().st_size:
        for suffix in ("-wal", "-shm", "-journal"):  # they belong to a database that was deleted
            Path(f"{file}{suffix}").unlink(missing_ok=True)
        write_atomically(file, empty())
    # With a write-ahead log, readers such as the UIs never hold up a writer. If one is in the
    # way of the switch, a later command will make it.
    with closing(sqlite3.connect(file, timeout=0.2)) as db, suppress(sqlite3.OperationalError):
        db.execute("PRAGMA journal_mode = WAL")


def drafted(create_tables: Callable[[str], object]) -> bytes:
    """Make a new database aside and return its content. A kill amid its migrations would ruin it.

    Args:
        create_tables: Called with the draft's URL.
    """
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        file = Path(folder, "draft.db")
        with closing(sqlite3.connect(file)) as db:
            db.execute("PRAGMA journal_mode = WAL")  # so that the file is born in that mode
            create_tables(reach(sqlite_url(file)))
            return db.serialize()


def reach(url: str) -> str:
    """Check that the database at `url` answers, and return the URL to give MLflow or Optuna.

    This fails at once, where MLflow would retry for 100 s.
    """
    import sqlalchemy
    from sqlalchemy.dialects import plugins

    file = sqlite_file(url)
    if file:
        plugins.register("harness", "harness.storage.sqlite_plugin", "SQLitePlugin")
        # MLflow keeps one engine for each URL, and a file that was replaced needs a new one.
        url += f"?plugin=harness&inode={file.stat().st_ino}"
    else:
        os.environ.setdefault("PGCONNECT_TIMEOUT", str(CONNECT_SECONDS))
    with sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool).connect() as connection:
        sqlalchemy.inspect(connection).has_table("any")
    return url
