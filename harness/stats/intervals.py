"""95% intervals for scores and for paired differences. Groups and stretches of time stay whole.

In time order, more rows pin down the score of the past, but not that of next month. So there the
folds and the holdout are cut into periods, and the next is taken to be one more.
"""

import math
import re
from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np
from scipy.special import expit, logit, stdtr, stdtrit

from harness.evaluation.contributions import Error, contributions, standard_error
from harness.evaluation.problem import Problem
from harness.model.predictions import Predictions
from harness.stats.verdict import Interval

LIMITS = {  # the worst and the best, by a pattern in the metric's name
    "^(r2|d2_|explained_variance)": (-math.inf, 1.0),
    "^neg_": (-math.inf, 0.0),
    "^(matthews|adjusted_)": (-1.0, 1.0),
    "^(positive_likelihood|mutual_info)": (0.0, math.inf),
    "": (0.0, 1.0),  # the rest of scikit-learn's are shares
}
MOST_LOG_STRETCH = 2


PERIODS_PER_FOLD = 2
FEWEST_ROWS = 30  # of a period


def score_on(problem: Problem, rows: np.ndarray, predictions: Predictions) -> Interval:
    """Score a fixed model's predictions for rows that it did not learn from.

    Args:
        problem: The rows, their split and the metric.
        rows: The positions of the rows.
        predictions: The predictions for those rows.
    """
    error = standard_error(contributions(problem, rows, predictions))
    return around_score(problem, rows, problem.score(rows, predictions), error)


def gap_on(problem: Problem, rows: np.ndarray, one: Predictions, other: Predictions) -> Interval:
    """Measure how far one fixed model is ahead of another on the same rows.

    Args:
        problem: The rows, their split and the metric.
        rows: The positions of the rows.
        one: One model's predictions for those rows.
        other: The other model's.
    """
    error = standard_error(contributions(problem, rows, one), contributions(problem, rows, other))
    return around(problem.score(rows, one) - problem.score(rows, other), error)


def around(value: float, error: Error) -> Interval:
    """Put a symmetric 95% interval around a `value` with this standard `error`."""
    reach = error.reach
    return (
        Interval(value, value - reach, value + reach) if math.isfinite(reach) else Interval(value)
    )


def around_score(problem: Problem, rows: np.ndarray, score: float, error: Error) -> Interval:
    """Put an interval around a score, skewed away from the best that the metric can be.

    Args:
        problem: The rows, their split and the metric.
        rows: The positions of the rows.
        score: The score on those rows.
        error: The score's standard error.
    """
    reach, (worst, best) = error.reach, limits_of(problem)
    if not math.isfinite(reach) or not worst <= score <= best:
        return around(score, error)
    if (worst, best) == (0, 1):
        tosses = _effective_rows(problem, rows, score, error)
        low, high = map(float, wilson(score, Error(1, error.blocks).reach ** 2 / tosses))
        return Interval(score, max(0.0, min(low, score)), min(1.0, max(high, score)))
    loss = best - score
    if math.isfinite(worst) or not 0 < loss < math.inf:
        return Interval(score, max(worst, score - reach), min(best, score + reach))
    stretch = math.exp(min(reach / loss, MOST_LOG_STRETCH))
    return Interval(score, min(best - loss * stretch, score - reach), best - loss / stretch)


def limits_of(problem: Problem) -> tuple[float, float]:
    """Return the worst and the best that the problem's metric can be."""
    name = problem.metric.standard
    if name:
        return next(limits for pattern, limits in LIMITS.items() if re.search(pattern, name))
    # A metric of the user's own shows its best on perfect predictions, if that is 0 or 1.
    rows, classes = problem.train[:1000], len(problem.target.classes)
    y = problem.y[rows]
    answers = Predictions(y, np.eye(classes)[y] if classes else None)
    perfect = round(problem.score(rows, answers), 9)
    return -math.inf, perfect if perfect in (0, 1) else math.inf


def fold_slices(problem: Problem) -> list[slice]:
    """Return where each fold's rows lie among the out-of-fold predictions."""
    ends = np.cumsum([len(fold.validation) for fold in problem.folds])
    return list(map(slice, [0, *ends], ends))


def fold_weights(problem: Problem) -> np.ndarray:
    """Weigh folds equally or, in time order, by their training rows."""
    return np.array([len(fold.train) if problem.ordered else 1 for fold in problem.folds])


def expected_score(problem: Problem, folds: Sequence[float]) -> float:
    """Average a model's fold scores into what they promise for new rows."""
    return fmean(folds, fold_weights(problem).tolist())


def overlap_factor(problem: Problem) -> float:
    """Return how many times larger a CV score's variance is than with independent folds.

    They are not, as they share training rows. This is Nadeau and Bengio's correction.
    """
    scored = sum(len(fold.validation) for fold in problem.folds)
    return 1 + scored / fmean(len(fold.train) for fold in problem.folds)


def row_overlap_factor(problem: Problem) -> float:
    """Return the overlap factor against independent rows, whose repeats already count as one."""
    return 1 + (overlap_factor(problem) - 1) / repeats_of(problem)


def repeats_of(problem: Problem) -> float:
    """Count how often a scored row is scored, on average."""
    return len(problem.scored_rows) / int(np.count_nonzero(np.bincount(problem.scored_rows)))


def corrected_t_test(differences: Sequence[float], overlap: float) -> tuple[Interval, float]:
    """Return the mean of paired fold differences with its interval, and the two-sided p-value."""
    folds, mean = len(differences), fmean(differences)
    error = Error(math.sqrt(overlap * np.var(differences, ddof=1) / folds), folds)
    if not error.size:
        return around(mean, error), float(mean == 0)
    return around(mean, error), float(2 * stdtr(folds - 1, -abs(mean) / error.size))


def _effective_rows(problem: Problem, rows: np.ndarray, share: float, error: Error) -> float:
    """Count the coin tosses that would pin a share down as well as these rows do."""
    metric, weights = problem.metric.standard, problem.data.weights_at(rows)
    label = np.unique(problem.y[rows], return_inverse=True)[1]
    squares = np.bincount(label, None if weights is None else weights**2)
    counts = np.bincount(label, weights)[squares > 0] ** 2 / squares[squares > 0]  # after Kish
    if error.size < 1e-9 or share in (0, 1):  # no row differs, so only their count says anything
        return min(error.blocks, float(counts.sum() if metric == "accuracy" else counts.min()))
    worth = share * (1 - share) / error.size**2
    # A sample that happens to lack hard rows has both a high AUC and too small an error.
    return min(worth, 4 / float((1 / counts).sum())) if metric == "roc_auc" else worth


def wilson(share: Any, slack: Any) -> tuple[Any, Any]:
    """Return Wilson's limits for a `share`; `slack` is the squared quantile over the row count."""
    centre, reach = share + slack / 2, np.sqrt(slack * share * (1 - share) + slack**2 / 4)
    return (centre - reach) / (1 + slack), (centre + reach) / (1 + slack)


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
    count = weights.sum() ** 2 / (weights**2).sum()
    factor = stdtrit(count - 1, 0.975) * math.sqrt((count + 1) / (count - 1))

    def limits(values: np.ndarray, centre: float) -> tuple[float, float]:
        """Reach out from the estimate and the latest periods, as a score may keep to either."""
        reach = factor * math.sqrt(np.average((values - centre) ** 2, weights=weights))
        latest = values[-PERIODS_PER_FOLD:].mean()
        return min(centre, latest) - reach, max(centre, latest) + reach

    worst, best = limits_of(problem)
    scale = _Scale(worst, best, estimate)
    centre = float(scale.unbound(estimate.score))
    low, high = map(scale.bound, limits(scale.unbound(scores), centre))
    # That scale never comes near a perfect score, which a class that takes over does bring.
    ceiling = best if problem.target.classes else best - scale.margin
    high = max(high, min(ceiling, limits(scores, estimate.score)[1]))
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
        self.margin = (best - estimate.score) / 4 if math.isfinite(best) else 0.0
        self.margin = self.margin or 1e-3

    def unbound(self, scores: np.ndarray | float) -> np.ndarray:
        if not math.isfinite(self._best):
            return np.asarray(scores)
        loss = np.maximum(self._best - scores, self.margin)
        if not math.isfinite(self._worst):
            return -np.log(loss)
        return -logit(np.minimum(loss / (self._best - self._worst), 0.99))

    def bound(self, value: float) -> float:
        if not math.isfinite(self._best):
            return float(value)
        if not math.isfinite(self._worst):
            return float(self._best - np.exp(-value))
        return float(self._best - (self._best - self._worst) * expit(-value))
