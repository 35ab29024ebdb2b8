"""The record of truth: every finished fit and trial. MLflow and Optuna are filled in from it."""

import io
import pickle
import sqlite3
from collections.abc import Sequence
from dataclasses import asdict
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
from harness.pipeline.predictions import Predictions

T = TypeVar("T")

LEDGER_FORMAT = 1
TABLES = f"""
    PRAGMA journal_mode = WAL;
    BEGIN;
    CREATE TABLE fits (
        scope, candidate, fold, result, predictions, PRIMARY KEY (scope, candidate, fold)
    );
    CREATE TABLE trials (study, number, trial, PRIMARY KEY (study, number));
    CREATE TABLE facts (subject, name, value, PRIMARY KEY (subject, name));
    PRAGMA user_version = {LEDGER_FORMAT};
    COMMIT;
"""

FitKey = tuple[str, str, int]  # scope, candidate, fold


class Ledger:
    """Records hold plain Python data only, so they outlive any change to our classes."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        self._db = sqlite3.connect(folder / "ledger.db", timeout=60)
        with FileLock(folder / "ledger.lock"):
            (version,) = self._db.execute("PRAGMA user_version").fetchone()
            if version == 0:
                self._db.executescript(TABLES)
        if version > LEDGER_FORMAT:
            raise StoreError(
                f"{folder} has format {version}, from a newer harness. Upgrade harness."
            )
        self._db.execute("PRAGMA synchronous = NORMAL")

    def close(self) -> None:
        self._db.close()

    def add_fits(self, fits: Sequence[tuple[FitKey, FoldResult, Predictions | None]]) -> None:
        rows = [(*key, freeze(result), kept and _to_bytes(kept)) for key, result, kept in fits]
        with self._db:
            self._db.executemany("INSERT OR REPLACE INTO fits VALUES (?, ?, ?, ?, ?)", rows)

    def result(self, key: FitKey) -> FoldResult | None:
        record = self._one(
            "SELECT result FROM fits WHERE (scope, candidate, fold) = (?, ?, ?)", key
        )
        return record and thaw(FoldResult, record)

    def predictions(self, key: FitKey) -> Predictions:
        query = "SELECT predictions FROM fits WHERE (scope, candidate, fold) = (?, ?, ?)"
        return _from_bytes(self._one(query, key))

    def add_trial(self, study: str, trial: Trial) -> None:
        with self._db:
            row = (study, trial.number, freeze(trial))
            self._db.execute("INSERT OR REPLACE INTO trials VALUES (?, ?, ?)", row)

    def trials(self, study: str) -> list[Trial]:
        rows = self._db.execute("SELECT trial FROM trials WHERE study = ? ORDER BY number", [study])
        return [thaw(Trial, record) for (record,) in rows]

    def note(self, subject: str, name: str, value: Any) -> None:
        """Keep a small fact, made of plain data, about a study or a problem."""
        with self._db:
            row = (subject, name, cloudpickle.dumps(value))
            self._db.execute("INSERT OR REPLACE INTO facts VALUES (?, ?, ?)", row)

    def fact(self, subject: str, name: str) -> Any:
        record = self._one(
            "SELECT value FROM facts WHERE (subject, name) = (?, ?)", (subject, name)
        )
        return record and pickle.loads(record)

    def facts(self, name: str) -> dict[str, Any]:
        """By subject, the most recently noted last."""
        rows = self._db.execute(
            "SELECT subject, value FROM facts WHERE name = ? ORDER BY rowid", [name]
        )
        return {subject: pickle.loads(record) for subject, record in rows}

    def _one(self, query: str, values: Sequence[Any]) -> Any:
        row = self._db.execute(query, values).fetchone()
        return row and row[0]


def freeze(record: Any) -> bytes:
    return cloudpickle.dumps(asdict(record))


def thaw(kind: type[T], frozen: bytes) -> T:
    return _adapter(kind).validate_python(pickle.loads(frozen))  # type: ignore[arg-type]


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def _to_bytes(predictions: Predictions) -> bytes:
    file = io.BytesIO()
    np.savez(
        file, **{name: array for name, array in vars(predictions).items() if array is not None}
    )
    return file.getvalue()


def _from_bytes(content: bytes) -> Predictions:
    return Predictions(**np.load(io.BytesIO(content)))
