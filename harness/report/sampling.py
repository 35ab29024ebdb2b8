"""Cutting a large table down to the rows and columns that are worth drawing."""

import numpy as np
import pandas as pd

from harness.evaluation.problem import Problem

BINS = 8
MOST_LEVELS = 30
FEWEST_ROWS = 8  # for a level to be a group of its own
RELEVANCE_CELLS = 4_000_000
RELEVANCE_ROWS = 20_000


def sample(problem: Problem, rows: np.ndarray, count: int) -> np.ndarray:
    """Sample `count` positions in `rows` of a `problem`, keeping a row of every class."""
    if count >= len(rows):
        return np.arange(len(rows))
    order = np.random.default_rng(problem.seed).permutation(len(rows))
    if problem.target.classes:
        firsts = pd.Series(problem.y[rows[order]]).drop_duplicates().index.to_numpy()
        order = np.concatenate([firsts, np.delete(order, firsts)])
    return np.sort(order[:count])


def sample_rows(problem: Problem, rows: np.ndarray, count: int) -> np.ndarray:
    """Sample `count` of the `rows` of a `problem`, keeping a row of every class."""
    return rows[sample(problem, rows, count)]


def relevance(problem: Problem) -> pd.Series:
    """Rank a `problem`'s columns by the share of the target's variance that each explains alone.

    Columns are cut into groups, so any shape of relation counts. Free text gets NaN, and comes
    first: groups say nothing about it.
    """
    count = min(RELEVANCE_ROWS, max(500, RELEVANCE_CELLS // problem.X.shape[1]))
    rows = sample_rows(problem, problem.train, count)
    y = problem.y[rows] if problem.target.classes else pd.Series(problem.y[rows]).rank().to_numpy()
    shares = {
        name: np.nan if problem.schema.kinds[name] == "text" else _explained(_groups(column), y)
        for name, column in problem.X.iloc[rows].items()
    }
    return pd.Series(shares).sort_values(ascending=False, na_position="first", kind="stable")


def _groups(column: pd.Series) -> np.ndarray:
    """Cut a column into groups numbered from 0, which is for blanks. Rare levels share one."""
    if column.dtype.kind in "fiu":
        values = column.to_numpy(float)
        known = np.sort(values[~np.isnan(values)])
        edges = np.unique(known[:: max(1, len(known) // BINS)])
        groups = np.searchsorted(edges, values) + 1
        return np.where(np.isnan(values), 0, groups)
    if column.dtype.kind == "M":
        return _groups(column.rank())
    counts = column.value_counts().head(MOST_LEVELS)
    return np.where(column.isna(), 0, counts.index[counts >= FEWEST_ROWS].get_indexer(column) + 2)


def _explained(groups: np.ndarray, y: np.ndarray) -> float:
    """Compute the adjusted R² of the group means; for classes, of their indicator columns."""
    sizes = np.bincount(groups)
    if y.dtype.kind == "f":
        sums, squares = np.bincount(groups, y)[:, None], float(y @ y)
    else:
        classes = y.max() + 1
        sums = np.bincount(groups * classes + y, minlength=len(sizes) * classes)
        sums, squares = sums.reshape(-1, classes).astype(float), len(y)
    used = sizes > 0
    within = squares - (sums[used] ** 2 / sizes[used, None]).sum()
    total = squares - (sums.sum(axis=0) ** 2).sum() / len(y)
    if total <= 0 or len(y) <= used.sum():
        return 0.0
    return max(0.0, 1 - (within / (len(y) - used.sum())) / (total / (len(y) - 1)))
