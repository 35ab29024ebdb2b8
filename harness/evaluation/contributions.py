"""How much each independent block of rows contributes to a score.

A score is close to the mean of its rows' contributions, so the spread of two candidates' paired
contributions gives the standard error of the gap between them, whatever the metric.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from harness.evaluation.influence import influence_of
from harness.evaluation.problem import Problem
from harness.model.predictions import Predictions

COARSE_BLOCKS = 12  # for stretches of time, and for metrics that must be recomputed per block
FEWEST_ROWS = 10  # fewer have no standard error


class Contributions(NamedTuple):
    totals: np.ndarray
    sizes: np.ndarray


def contributions(problem: Problem, rows: np.ndarray, predictions: Predictions) -> Contributions:
    """Share out the score of `predictions`, which are for `rows`, among those rows' blocks.

    Args:
        problem: The rows, their split and the metric.
        rows: The positions of the rows.
        predictions: The predictions for those rows.
    """
    blocks = blocks_of(problem, rows)
    by_row = influence_of(problem)
    if by_row:
        totals = np.bincount(blocks, by_row(rows, predictions))
        return Contributions(totals, np.bincount(blocks))
    blocks %= COARSE_BLOCKS
    sizes, whole = np.bincount(blocks), problem.score(rows, predictions)
    without = np.full(len(sizes), whole)
    for block in range(len(sizes) if len(sizes) > 1 else 0):
        rest = blocks != block
        try:
            without[block] = problem.score(rows[rest], predictions.take(rest))
        except (ValueError, ZeroDivisionError):  # it held a class's only rows, or all the weight
            without[block] = np.nan
    return Contributions(len(rows) * whole - (len(rows) - sizes) * without, sizes)  # jackknife


class Error(NamedTuple):
    """A standard error, and how many independent blocks it was measured on."""

    size: float
    blocks: int

    @property
    def reach(self) -> float:
        """Return half the width of a 95% interval, or NaN if there can be none."""
        return float(stdtrit(self.blocks - 1, 0.975)) * self.size


def blocks_of(problem: Problem, rows: np.ndarray) -> np.ndarray:
    """Number the independent block that each row is in, counting from zero."""
    units = rows if problem.groups is None or problem.ordered else problem.groups[rows]
    distinct, blocks = np.unique(units, return_inverse=True)
    if problem.ordered and len(distinct) > COARSE_BLOCKS:
        return blocks * COARSE_BLOCKS // len(distinct)
    return blocks


def standard_error(one: Contributions, minus: Contributions | None = None) -> Error:
    """Return the standard error of `one` score, or of its gap to another on the same blocks."""
    totals, sizes = one.totals - (minus.totals if minus else 0), one.sizes
    if len(sizes) < 2 or sizes.sum() < FEWEST_ROWS:
        return Error(math.nan, len(sizes))
    centred = totals - sizes * totals.sum() / sizes.sum()
    variance = centred @ centred * len(sizes) / (len(sizes) - 1)
    return Error(math.sqrt(variance) / float(sizes.sum()), len(sizes))
