"""Each row's share in a score, for the common metrics: the shares' mean is the score.

With these, resampling rows is a matrix product instead of thousands of calls to a scorer.
"""

from collections.abc import Callable

import numpy as np

from harness.evaluation.problem import Problem
from harness.model.predictions import Predictions

ByRow = Callable[[np.ndarray, Predictions], np.ndarray]
# From three counts for each class (the last axis): rows it got right, had, and was called on.
FromCounts = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
NUDGE = 1e-4  # of a row, for a numerical derivative


def influence_of(problem: Problem) -> ByRow | None:
    if problem.data.weights is not None:
        return None
    name = problem.metric.standard
    needs_two_classes = name in ("roc_auc", "average_precision")
    return None if needs_two_classes and problem.target.task != "binary" else INFLUENCE.get(name)


def _placements(y: np.ndarray, predictions: Predictions) -> np.ndarray:
    """Compute DeLong's placements: the share of the other class that each row is ranked past."""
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


def _r2(y: np.ndarray, predictions: Predictions) -> np.ndarray:
    errors, spread = (y - predictions.values) ** 2, (y - y.mean()) ** 2
    unexplained = _ratio(errors.mean(), spread.mean())
    return 1 - unexplained - _ratio(errors - unexplained * spread, spread.mean())


def _brier(y: np.ndarray, predictions: Predictions) -> np.ndarray:
    assert predictions.probabilities is not None
    given = predictions.probabilities.astype(float)
    squares = (given**2).sum(axis=1) - 2 * given[np.arange(len(y)), y] + 1
    return -squares / (2 if given.shape[1] == 2 else 1)


def _average_precision(y: np.ndarray, predictions: Predictions) -> np.ndarray:
    evidence = predictions.evidence if predictions.margins is None else predictions.margins
    _, level, rows = np.unique(evidence, return_inverse=True, return_counts=True)
    positives = np.bincount(level, y)
    called, found = (counts[::-1].cumsum()[::-1] for counts in (rows, positives))
    precision = found / called
    score = _ratio(positives @ precision, y.sum())
    # A row also moves the precision at every positive row that is ranked no higher.
    raises, lowers = (positives / called).cumsum(), (positives * precision / called).cumsum()
    return score + _ratio(y * (precision - score + raises)[level] - lowers[level], y.mean())


def _one_against_rest(y: np.ndarray, predictions: Predictions) -> np.ndarray:
    assert predictions.probabilities is not None
    columns = enumerate(predictions.probabilities.T)
    each = (_placements((y == label).astype(int), Predictions(p)) for label, p in columns)
    return sum(each, np.zeros(len(y))) / predictions.probabilities.shape[1]


def _counted(formula: FromCounts) -> ByRow:
    """Apply the delta method to a metric of labels."""

    def by_row(y: np.ndarray, predictions: Predictions) -> np.ndarray:
        called, right = predictions.values, y == predictions.values
        classes = max(y.max(), called.max(), 1) + 1
        counts = np.array([np.bincount(c, minlength=classes) for c in (y[right], y, called)])
        nudged = counts + NUDGE * np.eye(counts.size).reshape(-1, *counts.shape)
        score = formula(*counts)
        slopes = ((formula(*nudged.swapaxes(0, 1)) - score) / NUDGE).reshape(counts.shape)
        pull = len(y) * (slopes[0, y] * right + slopes[1, y] + slopes[2, called])
        return score + pull - pull.mean()

    return by_row


def _averaged(per_class: FromCounts, how: str) -> FromCounts:
    def formula(right: np.ndarray, had: np.ndarray, called: np.ndarray) -> np.ndarray:
        scores = per_class(right, had, called)
        if how == "binary":
            return scores[..., 1]
        weights = {"macro": had + called >= 1, "weighted": had, "balanced": had >= 1}[how]
        return np.average(scores, axis=-1, weights=weights)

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
    "neg_mean_squared_error": lambda y, predictions: -((y - predictions.values) ** 2),
    "neg_mean_absolute_error": lambda y, predictions: -np.abs(y - predictions.values),
    "accuracy": lambda y, predictions: (y == predictions.values).astype(float),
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
