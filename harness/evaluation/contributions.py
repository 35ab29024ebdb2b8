"""How much each independent block of rows contributes to a score.

A score is close to the mean of its rows' contributions, so the spread of two candidates' paired
contributions gives the standard error of the gap between them, whatever the metric.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from harness.evaluation.problem import Problem
from harness.pipeline.predictions import Predictions

COARSE_BLOCKS = 12  # for stretches of time, and for metrics that must be recomputed per block


class Contributions(NamedTuple):
    totals: np.ndarray
    sizes: np.ndarray


def contributions(problem: Problem, rows: np.ndarray, predictions: Predictions) -> Contributions:
    by_row = BY_ROW.get(problem.metric.name)
    blocks = _blocks(problem, rows, coarse=by_row is None or problem.ordered)
    sizes = np.bincount(blocks)
    if by_row:
        return Contributions(np.bincount(blocks, by_row(problem.y[rows], predictions)), sizes)
    whole = problem.score(rows, predictions)
    without = np.full(len(sizes), whole)
    for block in range(len(sizes) if len(sizes) > 1 else 0):
        rest = blocks != block
        try:
            without[block] = problem.score(rows[rest], predictions.take(rest))
        except ValueError:  # the block held a class's only rows
            without[block] = np.nan
    return Contributions(len(rows) * whole - (len(rows) - sizes) * without, sizes)  # jackknife


def _blocks(problem: Problem, rows: np.ndarray, coarse: bool) -> np.ndarray:
    units = rows if problem.groups is None else problem.groups[rows]
    distinct, blocks = np.unique(units, return_inverse=True)
    if not coarse or len(distinct) <= COARSE_BLOCKS:
        return blocks
    if problem.ordered:
        return blocks * COARSE_BLOCKS // len(distinct)
    return blocks % COARSE_BLOCKS


def _placements(y: np.ndarray, predictions: Predictions) -> np.ndarray:
    """DeLong's placement values: the share of the other class that each row is ranked past."""
    evidence = predictions.evidence if predictions.margins is None else predictions.margins
    positive = y == 1
    placed = np.empty(len(y))
    for side, sign in ((positive, 1), (~positive, -1)):
        own, others = sign * evidence[side], np.sort(sign * evidence[~side])
        below = np.searchsorted(others, own, "left") + np.searchsorted(others, own, "right")
        placed[side] = below / (2 * len(others))
    auc = placed[positive].mean()
    return auc + (placed - auc) / np.where(positive, positive.mean(), 1 - positive.mean())


def _log_likelihoods(y: np.ndarray, predictions: Predictions) -> np.ndarray:
    assert predictions.probabilities is not None
    own = predictions.probabilities[np.arange(len(y)), y]
    return np.log(np.maximum(own, np.finfo(own.dtype).eps))


def _root_squared_errors(y: np.ndarray, predictions: Predictions) -> np.ndarray:
    squares = (y - predictions.values) ** 2
    root = np.sqrt(squares.mean())
    return -root - (squares - root**2) / (2 * root) if root else squares


BY_ROW: dict[str, Callable[[np.ndarray, Predictions], np.ndarray]] = {
    "roc_auc": _placements,
    "neg_log_loss": _log_likelihoods,
    "neg_root_mean_squared_error": _root_squared_errors,
    "neg_mean_squared_error": lambda y, predictions: -((y - predictions.values) ** 2),
    "neg_mean_absolute_error": lambda y, predictions: -np.abs(y - predictions.values),
    "accuracy": lambda y, predictions: (y == predictions.values).astype(float),
}
