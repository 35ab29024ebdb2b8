"""Fitted estimators that stand in front of another one."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.metaestimators import available_if

from harness.features.matrix import Matrix


class Renumbered(ClassifierMixin, BaseEstimator):
    """A classifier that was fitted on classes 0, 1, ... and answers in `classes`.

    XGBoost refuses a gap in the numbers, which a fold without some rare class leaves.
    """

    def __init__(self, estimator: Any, classes: np.ndarray) -> None:
        self.estimator = estimator
        self.classes = classes

    @property
    def classes_(self) -> np.ndarray:
        return self.classes

    @property
    def feature_importances_(self) -> np.ndarray:
        return self.estimator.feature_importances_

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def fit(self, X: Matrix, y: np.ndarray) -> "Renumbered":
        self.classes, positions = np.unique(y, return_inverse=True)
        self.estimator.fit(X, positions)
        return self

    def predict(self, X: Matrix) -> np.ndarray:
        return self.classes[np.ravel(self.estimator.predict(X)).astype(int)]

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: Matrix) -> np.ndarray:
        return self.estimator.predict_proba(X)


class Rescaled(RegressorMixin, BaseEstimator):
    """A regressor that was fitted on a standardised target and answers in the target's units."""

    def __init__(self, estimator: Any, centre: float, spread: float) -> None:
        self.estimator = estimator
        self.centre = centre
        self.spread = spread

    @property
    def coef_(self) -> np.ndarray:
        return self.estimator.coef_ * self.spread

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def fit(self, X: Matrix, y: np.ndarray) -> "Rescaled":
        self.estimator.fit(X, (y - self.centre) / self.spread)
        return self

    def predict(self, X: Matrix) -> np.ndarray:
        return self.estimator.predict(X) * self.spread + self.centre
