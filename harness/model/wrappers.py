"""Fitted estimators that stand in front of another one."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.metaestimators import available_if

from harness.features.matrix import Matrix


class Renumbered(ClassifierMixin, BaseEstimator):
    """A classifier that was fitted on classes 0, 1, ... and answers in `classes`."""

    def __init__(self, estimator: Any, classes: np.ndarray) -> None:
        self.estimator = estimator
        self.classes = classes

    @property
    def classes_(self) -> np.ndarray:
        return self.classes

    def predict(self, X: Matrix) -> np.ndarray:
        return self.classes[np.ravel(self.estimator.predict(X)).astype(int)]

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: Matrix) -> np.ndarray:
        return self.estimator.predict_proba(X)


class Rescaled:
    """What model format 1 has in place of a TransformedTargetRegressor."""

    estimator: Any
    centre: float
    spread: float

    def predict(self, X: Matrix) -> np.ndarray:
        return self.estimator.predict(X) * self.spread + self.centre
