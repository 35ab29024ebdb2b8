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
IN_TABLES = ("data", "hashes", "train", "holdout", "folds", "row_labels")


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


def read_problem(description: str, rows: bytes, splits: bytes, X: pd.DataFrame | None) -> Problem:
    """Build a problem from its `PARTS` and its features `X`, if those are at hand.

    Args:
        description: Its plain fields, as JSON.
        rows: Its arrays with one value a row.
        splits: Its holdout and folds.
        X: The features, or None.
    """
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
        data=Dataset(
            pd.DataFrame(index=ids) if X is None else X.set_axis(ids), ids=ids.to_numpy(), **columns
        ),
        hashes=hashes,
        train=whole.train,
        holdout=whole.validation,
        folds=folds,
        metrics=tuple(Metric.named(name, described["target"]) for name in names),
        **described,
    )


def has_features(problem: Problem) -> bool:
    """Tell whether a `problem` has its table. One that was read from MLflow may not."""
    return not problem.X.empty


def same_rows(one: Problem, other: Problem) -> bool:
    """Tell whether two problems have the same targets, and the same cells where both have any."""
    if not np.array_equal(one.y, other.y):
        return False
    kinds = one.context.kinds, other.context.kinds
    if has_features(one) and has_features(other):
        shared = kinds[0].items() & kinds[1].items()
        return all(one.X[name].equals(other.X[name]) for name, _ in shared)
    return list(kinds[0].items()) != list(kinds[1].items()) or np.array_equal(
        one.hashes, other.hashes
    )


def _described() -> dict[str, Any]:
    return {name: kind for name, kind in get_type_hints(Problem).items() if name not in IN_TABLES}
