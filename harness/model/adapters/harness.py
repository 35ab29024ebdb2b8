"""Our own wrappers around a fitted estimator."""

from typing import Any

import numpy as np

from harness.features.matrix import Matrix
from harness.model.adapters import adapt
from harness.model.adapters.base import Adapter, Responses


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


ADAPTERS = {"Calibrated": Wrapper, "Renumbered": StagedWrapper, "Rescaled": Wrapper}
