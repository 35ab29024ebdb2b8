"""From ledger format 1, whose values were pickles, to format 2."""

import os
import pickle
import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import numpy as np

from harness.model.model import unpickled
from harness.model.predictions import Predictions
from harness.storage.problems import write_parts
from harness.storage.records import ROW, to_json, write_fold_predictions, write_predictions

OLD_TABLES = ("fits", "trials", "facts")


def migrate(db: sqlite3.Connection, folder: Path, schema: Sequence[str]) -> sqlite3.Connection:
    """Convert a ledger in one transaction, so that a crash leaves it whole in format 1.

    Args:
        db: The open ledger.
        folder: Its folder, which holds format 1's problems.
        schema: The statements that make format 2's tables.

    Returns:
        The connection to use from now on. If the store is read-only, it is to a temporary copy.
    """
    writable = all(os.access(path, os.W_OK) for path in (folder, folder / "ledger.db"))
    if not writable:
        with closing(db) as original:
            db = sqlite3.connect("", check_same_thread=False)
            original.backup(db)
    files = list((folder / "problems").glob("*.pkl"))
    with db:
        db.execute("BEGIN IMMEDIATE")
        if db.execute("PRAGMA user_version").fetchone() != (1,):  # another command was quicker
            return db
        for statement in (*(f"ALTER TABLE {t} RENAME TO old_{t}" for t in OLD_TABLES), *schema):
            db.execute(statement)
        for table, *row in _converted(db, files):
            db.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)
        for table in OLD_TABLES:
            db.execute(f"DROP TABLE old_{table}")
    for file in files if writable else ():
        with suppress(OSError):
            file.unlink()
    return db


def _converted(db: sqlite3.Connection, files: list[Path]) -> Iterator[tuple[Any, ...]]:
    """Yield each row of format 2, after the name of its table."""
    scored = {}  # row ids by scope and fold. Only a finished study kept its problem.
    for file in files:
        with suppress(pickle.UnpicklingError, EOFError):  # its study's command writes it again
            old = unpickled(file.read_bytes())
            (table, ids), y, groups = old["X"], old["y"], old["groups"]
            rows = {ROW: ids, "hashes": old["hashes"], "y": y, "groups": groups}
            rows["time"] = np.arange(len(y)) if old["ordered"] else None
            kept = ("schema", "target", "id_column", "metrics", "seed", "notes")
            description = {name: old[name] for name in kept} | {"table": Path(table).stem}
            splits = [(old["train"], old["holdout"]), *old["folds"]]
            yield "problems", file.stem, *write_parts(description, rows, splits)
            for fold, (_, validation) in enumerate(splits, start=-1):
                scored[file.stem, fold] = ids[validation]

    for scope, candidate, fold, result, arrays in db.execute("SELECT * FROM old_fits"):
        predictions = arrays and write_fold_predictions(
            _predictions(arrays), scored.get((scope, fold))
        )
        yield "fits", scope, "", candidate, fold, to_json(pickle.loads(result)), predictions
    for study, number, trial in db.execute("SELECT * FROM old_trials"):
        yield "trials", study, number, to_json(pickle.loads(trial))
    for subject, name, pickled in db.execute("SELECT * FROM old_facts ORDER BY rowid"):
        value, budget = pickle.loads(pickled), re.fullmatch("trials within (.+), (.+)", name)
        if budget:
            limits = (float(limit.replace("None", "0")) for limit in budget.groups())
            yield "budgets", subject, *limits, value
        elif name.startswith("holdout "):
            yield "holdout_uses", name.split()[1], *subject.split(), None
        elif name == "record":
            held = value.pop("holdout_predictions")
            held = write_predictions(held and Predictions(**held), scored.get((value["scope"], -1)))
            value |= {"outcome": pickle.loads(value["outcome"]), "libraries": {}}
            yield "studies", subject, to_json(value), held
        else:
            yield "facts", subject, name, to_json(value)


def _predictions(pickled: bytes) -> Predictions:
    arrays = pickle.loads(pickled).items()
    return Predictions(
        **{n: np.frombuffer(data, t).reshape(shape) for n, (t, shape, data) in arrays}
    )
