"""How the store's databases are made and opened: the ledger's, MLflow's and Optuna's alike."""

import atexit
import os
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from weakref import WeakSet

from harness.settings.location import SQLITE
from harness.storage.files import write_atomically

LOCK_SECONDS = 60
CONNECT_SECONDS = 10

_ours: set[str] = set()  # the SQLite files that SQLAlchemy is to open our way
_engines: WeakSet[Any] = WeakSet()


def sqlite_file(url: str) -> Path | None:
    return Path(url.removeprefix(SQLITE)) if url.startswith(SQLITE) else None


def open_sqlite(file: Path, **options: Any) -> sqlite3.Connection:
    options |= {"timeout": LOCK_SECONDS}
    if file.exists() and not os.access(file.parent, os.W_OK):
        # Even reading makes a file beside a database with a write-ahead log, unless it is frozen.
        mode = "mode=ro" if Path(f"{file}-wal").exists() else "immutable=1"
        options["uri"] = True
        return sqlite3.connect(f"{file.absolute().as_uri()}?{mode}", **options)
    connection = sqlite3.connect(file, **options)
    if connection.execute("PRAGMA journal_mode").fetchone() == ("wal",):
        connection.execute("PRAGMA synchronous = NORMAL")  # safe in this mode, and far quicker
    return connection


def prepare_sqlite(file: Path, empty: Callable[[], bytes]) -> None:
    """Ready a database for writing. Hold a lock around this; `empty` gives a new one's content."""
    if not file.exists() or not file.stat().st_size:
        for suffix in ("-wal", "-shm", "-journal"):  # they belong to a database that was deleted
            Path(f"{file}{suffix}").unlink(missing_ok=True)
        write_atomically(file, empty())
    # With a write-ahead log, readers such as the UIs never hold up a writer. If one is in the
    # way of the switch, a later command will make it.
    with closing(sqlite3.connect(file, timeout=0.2)) as db, suppress(sqlite3.OperationalError):
        db.execute("PRAGMA journal_mode = WAL")


def drafted(create_tables: Callable[[str], object], then: str = "") -> bytes:
    """A new database's content, made aside: a kill amid the migrations would ruin it for good."""
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        url = f"{SQLITE}{(file := Path(folder, 'draft.db'))}"
        with closing(sqlite3.connect(file)) as db:
            db.execute("PRAGMA journal_mode = WAL")
            reach(url)
            create_tables(url)
            db.executescript(then)
            return db.serialize()


def reach(url: str) -> None:
    """Before a library connects: fail at once if it cannot, where MLflow would retry for 100 s."""
    import sqlalchemy

    if file := sqlite_file(url):
        if not sqlalchemy.event.contains(sqlalchemy.Engine, "do_connect", _open_if_ours):
            sqlalchemy.event.listen(sqlalchemy.Engine, "do_connect", _open_if_ours)
            sqlalchemy.event.listen(sqlalchemy.Engine, "engine_connect", _note_engine)
            atexit.register(_close_engines)
        _ours.add(str(file))
    else:
        os.environ.setdefault("PGCONNECT_TIMEOUT", str(CONNECT_SECONDS))
    with sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool).connect() as connection:
        sqlalchemy.inspect(connection).has_table("any")


def _open_if_ours(_dialect: Any, _record: Any, arguments: list[Any], options: Any) -> Any:
    if arguments and arguments[0] in _ours:
        return open_sqlite(Path(arguments[0]), **options)
    return None


def _note_engine(connection: Any) -> None:
    if connection.engine.url.database in _ours:
        _engines.add(connection.engine)


def _close_engines() -> None:
    """The last connection to close folds the log into the main file, and removes it."""
    for engine in list(_engines):
        engine.dispose()
