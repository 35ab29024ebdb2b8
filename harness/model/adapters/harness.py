"""Our own wrappers around a fitted estimator, and the adapters of those and of our own models."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, is_classifier
from sklearn.utils.metaestimators import available_if

from harness.data.dataset import Dataset
from harness.data.splits import stopping_split
from harness.errors import ConfigError
from harness.features.matrix import Matrix
from harness.model.adapters import adapt
from harness.model.adapters.base import Adapter, Responses
from harness.model.kernel_ridge import HELD_SHARE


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


class Wrapper(Adapter):
    """Leaves questions about what was learnt to the estimator inside."""

    @property
    def inner(self) -> Adapter:
        return adapt(self.estimator.estimator)

    def stopped_at(self) -> int:
        return self.inner.stopped_at()

    def importances(self) -> np.ndarray | None:
        return self.inner.importances()

    def coefficients(self) -> np.ndarray | None:
        return self.inner.coefficients()

    def unwrapped(self) -> Any:
        return self.inner.unwrapped()


class StagedWrapper(Wrapper):
    """A wrapper that only translates the labels or numbers that are predicted."""

    def translate(self, predicted: np.ndarray) -> np.ndarray:
        return self.estimator.classes_[predicted]

    def stage_count(self) -> int:
        return self.inner.stage_count()

    def best_stage(self) -> int | None:
        return self.inner.best_stage()

    def staged_responses(self, X: Matrix, sizes: list[int]) -> list[Responses]:
        stages = self.inner.staged_responses(X, sizes)
        return [stage | {"predict": self.translate(stage["predict"])} for stage in stages]


class KernelRidge(Adapter):
    predicts_likeliest = True

    def check_params(self, key: str) -> None:
        for name, wanted in self.estimator.refused().items():
            raise ConfigError(f"{key}.{name} must be {wanted}, got {self.params()[name]!r}.")

    def fit(self, data: Dataset) -> None:
        # It tunes itself on rows that must be as new to it as a fold's: later, or of other groups.
        model = self.estimator
        split = stopping_split(data, is_classifier(model), HELD_SHARE, model.random_state)
        self.fit_uncopied(data, held=split.validation)


ADAPTERS = {
    "Calibrated": Wrapper,
    "KernelRidge": KernelRidge,
    "Renumbered": StagedWrapper,
    "Rescaled": Wrapper,
}
