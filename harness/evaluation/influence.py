"""Each row's share in a score, for the common metrics: the shares' mean is the score.

With these, resampling rows is a matrix product instead of thousands of calls to a scorer.
"""

from collections.abc import Callable

import numpy as np

from harness.evaluation.problem import Problem
from harness.model.predictions import Predictions

# From the true values, the predictions, and weights whose mean is 1. The result's weighted mean
# is the score.
ByRow = Callable[[np.ndarray, Predictions, np.ndarray], np.ndarray]
Shares = Callable[[np.ndarray, Predictions], np.ndarray]  # from rows' positions and predictions
# From three counts for each class (the last axis): rows it got right, had, and was called on.
FromCounts = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
NUDGE = 1e-4  # of a row, for a numerical derivative


def influence_of(problem: Problem) -> Shares | None:
    """Return the function that shares out the problem's metric, if the metric has one."""
    name = problem.metric.standard
    needs_two_classes = name in ("roc_auc", "average_precision")
    if name not in INFLUENCE or (needs_two_classes and problem.target.task != "binary"):
        return None

    def shares(rows: np.ndarray, predictions: Predictions) -> np.ndarray:
        weights = problem.data.weights_at(rows)
        if weights is None:
            return INFLUENCE[name](problem.y[rows], predictions, np.ones(len(rows)))
        weights = _ratio(weights, weights.mean())
        values = INFLUENCE[name](problem.y[rows], predictions, weights)
        score = (weights * values).mean()
        return score + weights * (values - score)

    return shares


def _placements(y: np.ndarray, predictions: Predictions, weights: np.ndarray) -> np.ndarray:
    """Compute DeLong's placements: the share of the other class that each row is ranked past."""
    evidence = predictions.evidence if predictions.margins is None else predictions.margins
    positive, level = y == 1, np.unique(evidence, return_inverse=True)[1]
    positives, negatives = (np.bincount(level, weights * side) for side in (positive, ~positive))
    with np.errstate(invalid="ignore", divide="ignore"):  # NaN, if a class is absent
        below = (negatives.cumsum() - negatives / 2) / negatives.sum()
        above = 1 - (positives.cumsum() - positives / 2) / positives.sum()
        auc, share = positives @ below / positives.sum(), positives.sum() / len(y)
        return auc + np.where(
            positive, (below[level] - auc) / share, (above[level] - auc) / (1 - share)
        )


def _log_likelihoods(y: np.ndarray, predictions: Predictions, weights: np.ndarray) -> np.ndarray:
    assert predictions.probabilities is not None
    own = predictions.probabilities[np.arange(len(y)), y]
    return np.log(np.maximum(own, np.finfo(own.dtype).eps))


def _root_squared_errors(
    y: np.ndarray, predictions: Predictions, weights: np.ndarray
) -> np.ndarray:
    squares = (y - predictions.values) ** 2
    root = np.sqrt((weights * squares).mean())
    return -root - (squares - root**2) / (2 * root) if root else squares


def _r2(y: np.ndarray, predictions: Predictions, weights: np.ndarray) -> np.ndarray:
    errors, spread = (y - predictions.values) ** 2, (y - (weights * y).mean()) ** 2
    variance = (weights * spread).mean()
    unexplained = _ratio((weights * errors).mean(), variance)
    return 1 - unexplained - _ratio(errors - unexplained * spread, variance)


def _brier(y: np.ndarray, predictions: Predictions, weights: np.ndarray) -> np.ndarray:
    assert predictions.probabilities is not None
    given = predictions.probabilities.astype(float)
    squares = (given**2).sum(axis=1) - 2 * given[np.arange(len(y)), y] + 1
    return -squares / (2 if given.shape[1] == 2 else 1)


def _average_precision(y: np.ndarray, predictions: Predictions, weights: np.ndarray) -> np.ndarray:
    evidence = predictions.evidence if predictions.margins is None else predictions.margins
    level = np.unique(evidence, return_inverse=True)[1]
    rows, positives = np.bincount(level, weights), np.bincount(level, weights * y)
    called, found = (counts[::-1].cumsum()[::-1] for counts in (rows, positives))
    precision = _ratio(found, called)
    score = _ratio(positives @ precision, positives.sum())
    # A row also moves the precision at every positive row that is ranked no higher.
    raises, lowers = (_ratio(part, called).cumsum() for part in (positives, positives * precision))
    pull = y * (precision - score + raises)[level] - lowers[level]
    return score + _ratio(pull, positives.sum() / len(y))


def _one_against_rest(y: np.ndarray, predictions: Predictions, weights: np.ndarray) -> np.ndarray:
    assert predictions.probabilities is not None
    columns = enumerate(predictions.probabilities.T)
    each = (_placements(y == label, Predictions(p), weights) for label, p in columns)
    return sum(each, np.zeros(len(y))) / predictions.probabilities.shape[1]


def _counted(formula: FromCounts) -> ByRow:
    """Apply the delta method to a metric of labels."""

    def by_row(y: np.ndarray, predictions: Predictions, weights: np.ndarray) -> np.ndarray:
        called, right = predictions.values, y == predictions.values
        classes = max(y.max(), called.max(), 1) + 1
        counted = (y, weights * right), (y, weights), (called, weights)
        counts = np.array([np.bincount(labels, w, classes) for labels, w in counted])
        nudged = counts + NUDGE * np.eye(counts.size).reshape(-1, *counts.shape)
        score = formula(*counts)
        slopes = ((formula(*nudged.swapaxes(0, 1)) - score) / NUDGE).reshape(counts.shape)
        pull = len(y) * (slopes[0, y] * right + slopes[1, y] + slopes[2, called])
        return score + pull - (weights * pull).mean()

    return by_row


def _averaged(per_class: FromCounts, how: str) -> FromCounts:
    def formula(right: np.ndarray, had: np.ndarray, called: np.ndarray) -> np.ndarray:
        scores = per_class(right, had, called)
        if how == "binary":
            return scores[..., 1]
        present = {"macro": had + called, "weighted": had, "balanced": had}[how]
        weights = present if how == "weighted" else present > NUDGE
        return _ratio((scores * weights).sum(axis=-1), weights.sum(axis=-1))

    return formula


def _matthews(right: np.ndarray, had: np.ndarray, called: np.ndarray) -> np.ndarray:
    def beyond_chance(one: np.ndarray, other: np.ndarray, agreed: np.ndarray) -> np.ndarray:
        return agreed.sum(-1) * one.sum(-1, dtype=float) - (one * other).sum(-1)

    most = np.sqrt(beyond_chance(had, had, had) * beyond_chance(called, called, called))
    return _ratio(beyond_chance(had, called, right), most)


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """Divide, giving zero where there is nothing to divide by, as scikit-learn does."""
    return top / np.where(bottom == 0, np.inf, bottom)


PER_CLASS: dict[str, FromCounts] = {
    "precision": lambda right, had, called: _ratio(right, called),
    "recall": lambda right, had, called: _ratio(right, had),
    "f1": lambda right, had, called: _ratio(2 * right, had + called),
    "jaccard": lambda right, had, called: _ratio(right, had + called - right),
}

INFLUENCE: dict[str, ByRow] = {
    "roc_auc": _placements,
    "neg_log_loss": _log_likelihoods,
    "neg_root_mean_squared_error": _root_squared_errors,
    "neg_mean_squared_error": lambda y, predictions, _: -((y - predictions.values) ** 2),
    "neg_mean_absolute_error": lambda y, predictions, _: -np.abs(y - predictions.values),
    "accuracy": lambda y, predictions, _: (y == predictions.values).astype(float),
    "r2": _r2,
    "neg_brier_score": _brier,
    "average_precision": _average_precision,
    "roc_auc_ovr": _one_against_rest,
    "balanced_accuracy": _counted(_averaged(PER_CLASS["recall"], "balanced")),
    "matthews_corrcoef": _counted(_matthews),
    **{
        f"{name}_{how}".removesuffix("_binary"): _counted(_averaged(per_class, how))
        for name, per_class in PER_CLASS.items()
        for how in ("binary", "macro", "weighted")
    },
}
