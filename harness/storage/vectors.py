"""The store's cache of vectors, each under its encoder and the content of its cell."""

import hashlib
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from filelock import FileLock

from harness.errors import StoreError
from harness.features.media.encoder import Encoded, carrying
from harness.features.schema import Schema
from harness.storage.files import open_sqlite

FILE = "vectors-2.db"  # raise the number with any change to what an encoder computes
TABLES = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS vectors (cell, encoder, vector, PRIMARY KEY (cell, encoder));
CREATE TABLE IF NOT EXISTS files (cell PRIMARY KEY, path, modified);
"""


def encoded(frame: pd.DataFrame, schema: Schema, folder: Path) -> pd.DataFrame:
    """Return a table whose cells carry their vectors, encoding only what the cache lacks.

    Args:
        frame: Typed rows.
        schema: Their schema, which names each column's encoders.
        folder: The store's private folder.
    """
    frame = _with_carrying_cells(frame, schema)
    with _cache(folder, writing=True) as db:
        for name, encoders in schema.encoders.items():
            cells = frame[name].dropna().tolist()
            _look_up(db, cells)
            _note_paths(db, cells)
            for encoder in encoders:
                encoder.encode(cells, partial(_keep, db, encoder.key))
    return frame


def restored(frame: pd.DataFrame, schema: Schema, folder: Path) -> pd.DataFrame | None:
    """Give a stored table its vectors back. Return None if the cache lacks those of some file.

    Args:
        frame: Rows that hold texts and digests.
        schema: Their schema.
        folder: The store's private folder.
    """
    frame = _with_carrying_cells(frame, schema)
    if schema.encoders and (folder / FILE).exists():
        with _cache(folder, writing=False) as db:
            for name in schema.encoders:
                _look_up(db, frame[name].dropna().tolist())
            for name in schema.files:
                _look_up_paths(db, frame[name].dropna().tolist())
    cells = (cell for name in schema.files for cell in frame[name].dropna().tolist())
    return frame if all(cell.vectors for cell in cells) else None


def _with_carrying_cells(frame: pd.DataFrame, schema: Schema) -> pd.DataFrame:
    return frame.assign(**{name: carrying(frame[name].tolist()) for name in schema.encoders})


@contextmanager
def _cache(folder: Path, writing: bool) -> Iterator[sqlite3.Connection]:
    file = folder / FILE
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with closing(open_sqlite(file)) as db:
            if writing:
                with FileLock(f"{file}.lock"):
                    db.executescript(TABLES)
            yield db
    except (sqlite3.Error, OSError) as error:
        raise StoreError(
            f"Cannot use the cache of vectors, {file} ({error}). It is safe to delete."
        ) from error


def _content(cell: str) -> bytes:
    return hashlib.sha256(cell.encode()).digest()[:16]


def _look_up(db: sqlite3.Connection, cells: list[Encoded]) -> None:
    """Attach every encoder's vectors: a champion may have another encoder than this study."""
    query = "SELECT encoder, vector FROM vectors WHERE cell = ?"
    for cell in cells:
        if not cell.vectors:
            found = db.execute(query, [_content(cell)])
            cell.vectors = {key: np.frombuffer(vector, "<f4") for key, vector in found}


def _keep(db: sqlite3.Connection, key: str, cells: list[Encoded]) -> None:
    rows = [(_content(cell), key, cell.vectors[key].astype("<f4").tobytes()) for cell in cells]
    with db:
        db.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?, ?)", rows)


def _note_paths(db: sqlite3.Connection, cells: list[Encoded]) -> None:
    """Remember where each file was last seen, for the examples in a later report."""
    rows = [
        (_content(cell), os.fsencode(cell.source), cell.source.stat().st_mtime_ns)
        for cell in cells
        if isinstance(cell.source, Path)
    ]
    with db:
        db.executemany("INSERT OR REPLACE INTO files VALUES (?, ?, ?)", rows)


def _look_up_paths(db: sqlite3.Connection, cells: list[Encoded]) -> None:
    for cell in cells:
        found = db.execute("SELECT path, modified FROM files WHERE cell = ?", [_content(cell)])
        for name, modified in found:
            path = Path(os.fsdecode(name))
            with suppress(OSError):
                cell.source = path if path.stat().st_mtime_ns == modified else None
