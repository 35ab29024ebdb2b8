"""A problem's stored form: a description, and two tables that name rows by their ids."""

from collections.abc import Mapping, Sequence
from typing import Any, get_type_hints

import numpy as np
import pandas as pd

from harness.data.dataset import PER_ROW, Dataset, Split
from harness.evaluation.metric import Metric
from harness.evaluation.problem import Problem
from harness.storage.records import ROW, as_type, from_json, from_parquet, to_json, to_parquet

PARTS = ("description", "rows", "splits")
# The description holds every other field of a Problem.
IN_TABLES = ("data", "hashes", "train", "holdout", "folds")


def write_problem(problem: Problem) -> tuple[str, bytes, bytes]:
    """Return the `PARTS` of a problem. They hold all of it but the features."""
    described = {name: getattr(problem, name) for name in _described()}
    described |= {"metrics": [metric.name for metric in problem.metrics]}
    described |= {"table": problem.data_fingerprint}
    rows = {name: getattr(problem.data, name) for name in PER_ROW if name not in ("X", "ids")}
    rows = {ROW: problem.X.index.to_numpy(), "hashes": problem.hashes} | rows
    return write_parts(described, rows, [(problem.train, problem.holdout), *problem.folds])


def write_parts(
    description: Mapping[str, Any], rows: Mapping[str, Any], splits: Sequence[Sequence[np.ndarray]]
) -> tuple[str, bytes, bytes]:
    """Return the `PARTS` of a problem that is given piece by piece.

    Args:
        description: Its plain fields, its metrics' names, and the fingerprint of its `table`.
        rows: Its arrays with one value for each row.
        splits: The positions of the training rows and the holdout, then of each fold's two sides.
    """
    sides = {
        name: [rows[ROW][split[side]] for split in splits]
        for side, name in enumerate(Split._fields)
    }
    return to_json(description), to_parquet(rows, "zstd"), to_parquet(sides, "zstd")


def read_problem(description: str, rows: bytes, splits: bytes, X: pd.DataFrame) -> Problem:
    """Build a problem from its `PARTS` and its features `X`."""
    plain, columns, sides = from_json(description), from_parquet(rows), from_parquet(splits)
    ids, hashes = pd.Index(columns.pop(ROW)), columns.pop("hashes")
    whole, *folds = (
        Split(*map(ids.get_indexer, pair)) for pair in zip(*sides.values(), strict=True)
    )
    names = plain.pop("metrics")
    described = {
        key: as_type(kind, plain[key]) for key, kind in _described().items() if key in plain
    }
    return Problem(
        data=Dataset(X.set_axis(ids), ids=ids.to_numpy(), **columns),
        hashes=hashes,
        train=whole.train,
        holdout=whole.validation,
        folds=folds,
        metrics=tuple(Metric.named(name, described["target"]) for name in names),
        **described,
    )


def _described() -> dict[str, Any]:
    return {name: kind for name, kind in get_type_hints(Problem).items() if name not in IN_TABLES}
