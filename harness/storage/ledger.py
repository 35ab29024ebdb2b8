"""The record of truth: every finished fit and trial. MLflow and Optuna are filled in from it."""

import secrets
import sqlite3
import weakref
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from time import time
from typing import Any

from filelock import FileLock

from harness.errors import StoreError
from harness.evaluation.trial import Trial
from harness.settings.experiment import SearchSettings
from harness.storage.faults import explained
from harness.storage.files import open_sqlite, prepare_sqlite
from harness.storage.migration import migrate
from harness.storage.records import as_type, from_json, to_json

LEDGER_FORMAT = 2
# Each table's key columns, then its other columns. docs/store.md says what they hold.
TABLES = {
    "fits": ("scope, libraries, candidate, fold", "result, predictions"),
    "trials": ("study, number", "trial"),
    "problems": ("scope", "description, rows, splits"),
    "studies": ("study", "record, holdout_predictions"),
    "cells": ("key", "cell, holdout_predictions"),
    "budgets": ("study, trials, seconds", "spent"),
    "holdout_uses": ("holdout, search, candidate", "time"),
    "facts": ("subject, name", "value"),
}
SCHEMA = [
    *(
        f"CREATE TABLE {t} ({key}, {rest}, PRIMARY KEY ({key}))"
        for t, (key, rest) in TABLES.items()
    ),
    f"PRAGMA user_version = {LEDGER_FORMAT}",
]


class Ledger:
    """A SQLite database whose values are JSON, Parquet or Arrow.

    Args:
        folder: The store's private folder. A ledger is made there if there is none.
        models: Where to keep fitted models, if not in the usual folder.
    """

    def __init__(self, folder: Path, models: Path | None = None) -> None:
        self.folder, self.models = folder, models or folder / "models"
        self._file = file = folder / "ledger.db"
        with explained(folder.parent):
            if not file.exists() or not file.stat().st_size:
                folder.mkdir(parents=True, exist_ok=True)
                with FileLock(folder / "ledger.lock"):
                    prepare_sqlite(file, _empty_ledger)
        with explained(file):
            self._db = open_sqlite(file, check_same_thread=False)  # any thread may close it
            (version,) = self._db.execute("PRAGMA user_version").fetchone()
            if version == 1:
                self._db = migrate(self._db, folder, SCHEMA)
        weakref.finalize(self, self._db.close)
        if version > LEDGER_FORMAT:
            raise StoreError(
                f"{folder} has format {version}, from a newer harness. Upgrade harness."
            )

    @property
    def id(self) -> str:
        """Return the number that tells this store from a teammate's, wherever it is moved."""
        return str(self._read("PRAGMA application_id")[0][0])

    def close(self) -> None:
        self._db.close()

    def put(self, table: str, *rows: Sequence[Any]) -> None:
        """Write whole `rows` to one of `TABLES` in one transaction, replacing equal keys."""
        with explained(self._file), self._db:
            for row in rows:
                marks = ", ".join("?" * len(row))
                self._db.execute(f"INSERT OR REPLACE INTO {table} VALUES ({marks})", row)

    def get(self, table: str, column: str, *key: Any) -> Any:
        """Return one `column` of the row of `table` that has this `key`, or None."""
        marks = ", ".join("?" * len(key))
        rows = self._read(
            f"SELECT {column} FROM {table} WHERE ({TABLES[table][0]}) = ({marks})", *key
        )
        return rows[0][0] if rows else None

    def add_trial(self, study: str, trial: Trial) -> None:
        """Keep a closed `trial` of the `study` with this id."""
        self.put("trials", (study, trial.number, to_json(trial)))

    def trials(self, study: str) -> list[Trial]:
        """Return the closed trials of the `study` with this id, by number."""
        rows = self._read("SELECT trial FROM trials WHERE study = ? ORDER BY number", study)
        return [as_type(Trial, from_json(text)) for (text,) in rows]

    def note_spent_trials(self, study: str, budget: SearchSettings, count: int) -> None:
        """Note that the `study` spent this `budget` on `count` trials."""
        self.put("budgets", (study, budget.trials or 0, budget.seconds or 0, count))

    def spent_trials(self, study: str, budget: SearchSettings) -> int | None:
        """Return how many trials the `study` had when it spent this `budget`, if it has."""
        return self.get("budgets", "spent", study, budget.trials or 0, budget.seconds or 0)

    def spent_seconds(self, study: str, trials: float) -> float:
        """Return the longest time budget that the `study` spent while allowed as many `trials`."""
        query = "SELECT max(seconds) FROM budgets WHERE study = ? AND (trials = 0 OR trials >= ?)"
        return self._read(query, study, trials)[0][0] or 0

    def count_holdout_use(self, holdout: str, search: str, candidate: str) -> int:
        """Note that a winner was scored on a holdout, and return how many winners have been.

        Args:
            holdout: The fingerprint of the holdout's rows.
            search: The id of the study, or of whatever else picked the winner.
            candidate: The winner's key.
        """
        self.put("holdout_uses", (holdout, search, candidate, time()))
        return len(self.holdout_uses(holdout))

    def holdout_uses(self, holdout: str) -> set[tuple[str, ...]]:
        """Return the search and the candidate of each use of the `holdout`."""
        query = "SELECT search, candidate FROM holdout_uses WHERE holdout = ?"
        return set(self._read(query, holdout))

    def note(self, subject: str, name: str, value: Any) -> None:
        """Keep a small `value` under a one-word `name`. The `subject` is a study's id."""
        self.put("facts", (subject, name, to_json(value)))

    def fact(self, subject: str, name: str) -> Any:
        """Return the value that was noted under this `subject` and `name`, or None."""
        return from_json(self.get("facts", "value", subject, name) or "null")

    def facts(self, name: str) -> dict[str, Any]:
        """Return the values with this `name` by subject, the most recently noted last."""
        rows = self._read("SELECT subject, value FROM facts WHERE name = ? ORDER BY rowid", name)
        return {subject: from_json(text) for subject, text in rows}

    def _read(self, query: str, *values: Any) -> list[Any]:
        with explained(self._file):
            return self._db.execute(query, values).fetchall()


def _empty_ledger() -> bytes:
    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript(";".join([*SCHEMA, f"PRAGMA application_id = {secrets.randbits(31)}"]))
        return db.serialize()
