"""How far a score moves from one period to the next, for rows in time order.

More rows pin down the score of the past, but not that of next month. So this is a prediction
interval: the folds and the holdout are cut into periods, and the next is taken to be one more.
"""

import math

import numpy as np
from scipy.special import expit, logit, stdtrit

from harness.evaluation.problem import Problem
from harness.model.predictions import Predictions
from harness.stats.intervals import fold_slices, limits_of
from harness.stats.verdict import Interval

PERIODS_PER_FOLD = 2
FEWEST_ROWS = 30  # of a period


def over_periods(
    problem: Problem, estimate: Interval, oof: Predictions, holdout: Predictions | None
) -> Interval:
    """Widen an estimate's interval to the range of scores that the next period may have.

    Args:
        problem: A problem in time order.
        estimate: The expected score, with the interval that sampling alone gives it.
        oof: The winner's out-of-fold predictions.
        holdout: Its predictions for the holdout, which is the latest period.
    """
    scores, weights = _period_scores(problem, oof, holdout)
    if len(scores) < 2 or estimate.low is None or estimate.high is None:
        return estimate
    # Measured from the estimate, so that a score that drifts one way widens the range too.
    scale = _Scale(*limits_of(problem), estimate)
    centre = scale.unbound(estimate.score)
    variance = np.average((scale.unbound(scores) - centre) ** 2, weights=weights)
    count = weights.sum() ** 2 / (weights**2).sum()
    reach = stdtrit(count - 1, 0.975) * math.sqrt(variance * (count + 1) / (count - 1))
    low, high = scale.bound(centre - reach), scale.bound(centre + reach)
    return Interval(estimate.score, min(low, estimate.low), max(high, estimate.high))


def _period_scores(
    problem: Problem, oof: Predictions, holdout: Predictions | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return each period's score, and its weight: the rows that its model learnt from."""
    stretches = [
        (fold.validation, oof.take(own), len(fold.train))
        for fold, own in zip(problem.folds, fold_slices(problem), strict=True)
    ]
    if holdout:
        stretches.append((problem.holdout, holdout, len(problem.train)))
    length = max(FEWEST_ROWS, len(problem.folds[-1].validation) / PERIODS_PER_FOLD)
    periods = []
    for rows, predictions, weight in stretches:
        for part in np.array_split(np.argsort(rows), max(1, round(len(rows) / length))):
            try:
                periods.append((problem.score(rows[part], predictions.take(part)), weight))
            except (ValueError, ZeroDivisionError):  # the period lacks a class, or any weight
                continue
    scores, weights = np.array(periods, dtype=float).reshape(-1, 2).T
    return scores[np.isfinite(scores)], weights[np.isfinite(scores)]


class _Scale:
    """Maps a metric's range to the whole line: a loss by its log, a share by its log odds."""

    def __init__(self, worst: float, best: float, estimate: Interval) -> None:
        self._worst, self._best = worst, best
        # A period that happens to be perfect must not count as infinitely far off.
        self._margin = (best - estimate.score) / 4 if math.isfinite(best) else 0.0
        self._margin = self._margin or 1e-3

    def unbound(self, scores: np.ndarray | float) -> np.ndarray:
        if not math.isfinite(self._best):
            return np.asarray(scores)
        loss = np.maximum(self._best - scores, self._margin)
        if not math.isfinite(self._worst):
            return -np.log(loss)
        return -logit(np.minimum(loss / (self._best - self._worst), 0.99))

    def bound(self, value: float) -> float:
        if not math.isfinite(self._best):
            return float(value)
        if not math.isfinite(self._worst):
            return float(self._best - np.exp(-value))
        return float(self._best - (self._best - self._worst) * expit(-value))
