"""Calibrated probabilities, learnt from training rows that the estimator had not seen."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator

from harness.data.dataset import Dataset
from harness.data.splits import inner_folds
from harness.errors import ConfigError, suggest
from harness.features.matrix import Matrix
from harness.model.fitting import fit_rows
from harness.space.recipe import Context, Recipe

METHODS = ("sigmoid", "isotonic", "temperature")
FOLDS = 3


def calibration_method(recipe: Recipe, context: Context) -> str | None:
    method, key = recipe.model.get("calibrate"), f"model.{recipe.family}.calibrate"
    if method in (None, False, "none"):
        return None
    if context.task == "regression":
        raise ConfigError(f"{key}: the target is numeric, so there are no probabilities to adjust.")
    method = "sigmoid" if method is True else method
    if method not in METHODS:
        raise ConfigError(f"{key} cannot be '{method}'. {suggest(method, METHODS)}")
    return str(method)


def class_scores(estimator: Any, X: Matrix, classes: np.ndarray) -> np.ndarray:
    """A column for each of `classes`; one the estimator never saw gets each row's lowest score."""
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

    def fit(self, X: np.ndarray, y: np.ndarray) -> "Scores":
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


def calibrate(estimator: Any, method: str, recipe: Recipe, context: Context, rows: Dataset) -> Any:
    """Each inner fit resamples and weighs its own rows; the calibrator sees the true classes."""
    classes = np.unique(rows.y)
    scores, labels = [], []
    for to_fit, to_score in inner_folds(rows, True, FOLDS, context.seed):
        if len(np.unique(rows.y[to_fit])) > 1:
            inner, scored = fit_rows(recipe, context, rows.take(to_fit)), rows.take(to_score)
            scores.append(class_scores(inner, scored.X, classes))
            labels.append(scored.y)
    if not scores:
        raise ConfigError(f"model.{recipe.family}.calibrate: too few rows of each class.")
    # The calibrator must meet every class, even one that no inner fold could score.
    unmet = rows.take(np.flatnonzero(~np.isin(rows.y, np.concatenate(labels))))
    if len(unmet.y):
        scores.append(class_scores(estimator, unmet.X, classes))
        labels.append(unmet.y)
    X, y = np.vstack(scores), np.concatenate(labels)
    everything = np.arange(len(y))
    calibrator = CalibratedClassifierCV(
        FrozenEstimator(Scores().fit(X, classes)),
        method=method,
        cv=[(everything, everything)],
        ensemble=True,
    ).fit(X, y)
    return Calibrated(estimator, calibrator.set_params(cv=None))
