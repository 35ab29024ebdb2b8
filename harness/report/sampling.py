"""Cutting a large table down to the rows that are worth drawing."""

import numpy as np
import pandas as pd

from harness.evaluation.problem import Problem

FEWEST_ROWS = 8  # for a level to be a group of its own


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
