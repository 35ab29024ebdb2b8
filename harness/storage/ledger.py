"""The record of truth: every finished fit and trial. MLflow and Optuna are filled in from it."""

import pickle
import secrets
import sqlite3
import weakref
from collections.abc import Sequence
from contextlib import closing
from dataclasses import fields, is_dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import cloudpickle
import numpy as np
from filelock import FileLock
from pydantic import TypeAdapter

from harness.errors import StoreError
from harness.evaluation.job import FoldResult
from harness.evaluation.trial import Trial
from harness.model.predictions import Predictions
from harness.storage.databases import open_sqlite, prepare_sqlite
from harness.storage.faults import explained

T = TypeVar("T")

LEDGER_FORMAT = 1
TABLES = f"""
    CREATE TABLE fits (
        scope, candidate, fold, result, predictions, PRIMARY KEY (scope, candidate, fold)
    );
    CREATE TABLE trials (study, number, trial, PRIMARY KEY (study, number));
    CREATE TABLE facts (subject, name, value, PRIMARY KEY (subject, name));
    PRAGMA user_version = {LEDGER_FORMAT};
"""

FitKey = tuple[str, str, int]  # scope, candidate, fold


class Ledger:
    """Records hold plain Python data only, so they outlive any change to our classes."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        file = folder / "ledger.db"
        with explained(folder.parent):
            if not file.exists() or not file.stat().st_size:
                folder.mkdir(parents=True, exist_ok=True)
                with FileLock(folder / "ledger.lock"):
                    prepare_sqlite(file, _empty_ledger)
        with explained(file):
            self._db = open_sqlite(file, check_same_thread=False)  # any thread may close it
        weakref.finalize(self, self._db.close)
        if (version := self._one("PRAGMA user_version", ())) > LEDGER_FORMAT:
            raise StoreError(
                f"{folder} has format {version}, from a newer harness. Upgrade harness."
            )

    @property
    def id(self) -> str:
        """Tells this store from a teammate's, wherever it is moved."""
        return str(self._one("PRAGMA application_id", ()))

    def close(self) -> None:
        self._db.close()

    def add_fits(self, fits: Sequence[tuple[FitKey, FoldResult, Predictions | None]]) -> None:
        rows = [(*key, freeze(result), kept and _to_bytes(kept)) for key, result, kept in fits]
        self._write("INSERT OR REPLACE INTO fits VALUES (?, ?, ?, ?, ?)", *rows)

    def result(self, key: FitKey) -> FoldResult | None:
        record = self._one(
            "SELECT result FROM fits WHERE (scope, candidate, fold) = (?, ?, ?)", key
        )
        return record and thaw(FoldResult, record)

    def predictions(self, key: FitKey) -> Predictions:
        query = "SELECT predictions FROM fits WHERE (scope, candidate, fold) = (?, ?, ?)"
        return _from_bytes(self._one(query, key))

    def add_trial(self, study: str, trial: Trial) -> None:
        row = (study, trial.number, freeze(trial))
        self._write("INSERT OR REPLACE INTO trials VALUES (?, ?, ?)", row)

    def trials(self, study: str) -> list[Trial]:
        rows = self._read("SELECT trial FROM trials WHERE study = ? ORDER BY number", [study])
        return [thaw(Trial, record) for (record,) in rows]

    def note(self, subject: str, name: str, value: Any) -> None:
        """Keep a small fact, made of plain data, about a study or a problem."""
        row = (subject, name, cloudpickle.dumps(value))
        self._write("INSERT OR REPLACE INTO facts VALUES (?, ?, ?)", row)

    def fact(self, subject: str, name: str) -> Any:
        record = self._one(
            "SELECT value FROM facts WHERE (subject, name) = (?, ?)", (subject, name)
        )
        return record and pickle.loads(record)

    def facts(self, name: str) -> dict[str, Any]:
        """By subject, the most recently noted last."""
        rows = self._read("SELECT subject, value FROM facts WHERE name = ? ORDER BY rowid", [name])
        return {subject: pickle.loads(record) for subject, record in rows}

    def _one(self, query: str, values: Sequence[Any]) -> Any:
        rows = self._read(query, values)
        return rows[0][0] if rows else None

    def _read(self, query: str, values: Sequence[Any]) -> list[Any]:
        with explained(self.folder):
            return self._db.execute(query, values).fetchall()

    def _write(self, statement: str, *rows: Sequence[Any]) -> None:
        with explained(self.folder), self._db:
            self._db.executemany(statement, rows)


def _empty_ledger() -> bytes:
    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript(f"{TABLES} PRAGMA application_id = {secrets.randbits(31)};")
        return db.serialize()


def freeze(record: Any) -> bytes:
    return cloudpickle.dumps(_plain(record))


def thaw(kind: type[T], frozen: bytes) -> T:
    return _adapter(kind).validate_python(pickle.loads(frozen))  # type: ignore[arg-type]


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def _plain(value: Any) -> Any:
    """As `dataclasses.asdict`, without the deep copies that take most of its time."""
    if type(value) in (list, tuple):
        return type(value)(map(_plain, value))
    if type(value) is dict:
        return {key: _plain(item) for key, item in value.items()}
    if is_dataclass(value) and not isinstance(value, type):
        return {field.name: _plain(getattr(value, field.name)) for field in fields(value)}
    return value


def _to_bytes(predictions: Predictions) -> bytes:
    arrays = {name: array for name, array in vars(predictions).items() if array is not None}
    return pickle.dumps({name: (a.dtype.str, a.shape, a.tobytes()) for name, a in arrays.items()})


def _from_bytes(content: bytes) -> Predictions:
    arrays = {
        name: np.frombuffer(bytearray(data), dtype).reshape(shape)
        for name, (dtype, shape, data) in pickle.loads(content).items()
    }
    return Predictions(**arrays)
