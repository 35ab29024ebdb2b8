"""Calibrated probabilities, learnt from training rows that the estimator had not seen."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator

from harness.data.dataset import Dataset
from harness.data.splits import inner_folds
from harness.errors import ConfigError
from harness.features.matrix import Matrix
from harness.features.steps.base import require_choice
from harness.model.fitting import fit_dataset
from harness.space.recipe import Context, Recipe

METHODS = ("sigmoid", "isotonic", "temperature")
FOLDS = 3


def calibration_method(recipe: Recipe, context: Context) -> str | None:
    """Return the recipe's method of calibration, or None if it has none."""
    method, key = recipe.model.get("calibrate"), f"model.{recipe.family}.calibrate"
    if method in (None, False, "none"):
        return None
    if context.task == "regression":
        raise ConfigError(f"{key}: the target is numeric, so there are no probabilities to adjust.")
    method = "sigmoid" if method is True else method
    require_choice(key, method, METHODS)
    return str(method)


def class_scores(estimator: Any, X: Matrix, classes: np.ndarray) -> np.ndarray:
    """Score each of `classes`. One that the estimator never saw gets each row's lowest score.

    Args:
        estimator: A fitted classifier.
        X: The transformed rows.
        classes: The positions of all the classes.
    """
    if hasattr(estimator, "decision_function"):
        scores = estimator.decision_function(X)
        scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
    else:  # log-probabilities, so that a sigmoid can leave calibrated ones as they are
        scores = np.log(np.clip(estimator.predict_proba(X), 1e-6, None), dtype=np.float64)
        scores -= np.log(np.clip(1 - np.exp(scores), 1e-6, None))
    spread = np.repeat(scores.min(axis=1, keepdims=True), len(classes), axis=1)
    spread[:, np.searchsorted(classes, estimator.classes_)] = scores
    return spread


class Scores(ClassifierMixin, BaseEstimator):
    """Passes scores through, so that scikit-learn's calibrator can be fitted on given ones."""

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: Any = None) -> "Scores":
        self.classes_ = np.unique(y)
        return self

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        return X[:, 1] if X.shape[1] == 2 else X

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[X.argmax(axis=1)]


class Calibrated(ClassifierMixin, BaseEstimator):
    """A fitted classifier, and the fitted map from its scores to probabilities."""

    def __init__(self, estimator: Any, calibrator: CalibratedClassifierCV) -> None:
        self.estimator = estimator
        self.calibrator = calibrator

    @property
    def classes_(self) -> np.ndarray:
        return self.calibrator.classes_

    def predict_proba(self, X: Matrix) -> np.ndarray:
        return self.calibrator.predict_proba(class_scores(self.estimator, X, self.classes_))

    def predict(self, X: Matrix) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


def calibrate(estimator: Any, method: str, recipe: Recipe, context: Context, data: Dataset) -> Any:
    """Put a calibrator, learnt from inner folds, in front of a fitted classifier.

    Each inner fit resamples and weighs its own rows; the calibrator sees the true classes.

    Args:
        estimator: The classifier, fitted on all of `data`.
        method: One of `METHODS`.
        recipe: How to fit the classifier again.
        context: The task and the seed.
        data: The transformed training rows.
    """
    classes = np.unique(data.y)
    scores, scored = [], list[int]()
    for train, validation in inner_folds(data, True, FOLDS, context.seed):
        if len(np.unique(data.y[train])) > 1:
            inner = fit_dataset(recipe, context, data.take(train))
            scores.append(class_scores(inner, data.take(validation).X, classes))
            scored.extend(validation)
    if not scores:
        raise ConfigError(f"model.{recipe.family}.calibrate: too few rows of each class.")
    # The calibrator must meet every class, even one that no inner fold could score.
    unmet = np.flatnonzero(~np.isin(data.y, data.y[scored]))
    if len(unmet):
        scores.append(class_scores(estimator, data.take(unmet).X, classes))
        scored.extend(unmet)
    X, everything = np.vstack(scores), np.arange(len(scored))
    calibrator = CalibratedClassifierCV(
        FrozenEstimator(Scores().fit(X, classes)),
        method=method,
        cv=[(everything, everything)],
        ensemble=True,
    ).fit(X, data.y[scored], None if data.weights is None else data.weights[scored])
    return Calibrated(estimator, calibrator.set_params(cv=None))
