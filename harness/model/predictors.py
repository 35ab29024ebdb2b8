"""What turns typed rows into predictions: one fitted pipeline, or a blend of several."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from harness.data.target import Target
from harness.model.predictions import Floor, Predictions
from harness.model.trend import Trend
from harness.settings.objects import StoredObject
from harness.space.recipe import Context, Recipe


@dataclass(frozen=True)
class Blueprint:
    """What it takes to fit a model again."""

    recipe: Recipe
    context: Context
    objects: tuple[StoredObject, ...]  # of its study; loading them is what makes their names known


@dataclass(frozen=True)
class Fitted:
    transformer: Any
    estimator: Any
    trend: Trend | None = None
    floor: Floor | None = None
    blueprint: Blueprint | None = None  # from format 2 on

    def predictions(self, X: pd.DataFrame, target: Target) -> Predictions:
        own = Predictions.of(self.estimator, self.transformer.transform(X), target)
        return self.finished(own, X, target)

    def finished(self, own: Predictions, X: pd.DataFrame, target: Target) -> Predictions:
        """Add the trend to the estimator's `own` predictions for `X`, and apply the floor."""
        return (self.trend.added_to(own, X, target) if self.trend else own).above(self.floor)


@dataclass(frozen=True)
class Vote:
    """A weighted mean of numbers or probabilities; if hard, of the members' labels."""

    weights: tuple[float, ...]
    hard: bool = False
    sharpness: float = 1.0  # the power that the mean probabilities are raised to

    def combine(self, parts: Sequence[Predictions], target: Target) -> Predictions:
        opinions = [opinion(part, target, self.hard) for part in parts]
        mean = np.average(opinions, axis=0, weights=self.weights).astype(float)
        if target.task == "regression":
            return Predictions(mean)
        mean **= self.sharpness
        mean /= mean.sum(axis=1, keepdims=True)
        return Predictions(mean.argmax(axis=1).astype(np.int32), mean)


@dataclass(frozen=True)
class Stack:
    """An estimator that was fitted to the members' out-of-fold predictions."""

    estimator: Any
    floor: Floor | None = None

    def combine(self, parts: Sequence[Predictions], target: Target) -> Predictions:
        untransformed = Target(target.name, target.task, target.classes)
        own = Predictions.of(self.estimator, self.inputs(parts, target), untransformed)
        return own.above(self.floor)

    @staticmethod
    def inputs(parts: Sequence[Predictions], target: Target) -> np.ndarray:
        opinions = [opinion(part, target) for part in parts]
        return np.column_stack([x[:, 1] if target.task == "binary" else x for x in opinions])


@dataclass(frozen=True)
class Blend:
    members: tuple["Fitted | Blend", ...]
    combiner: Vote | Stack

    def predictions(self, X: pd.DataFrame, target: Target) -> Predictions:
        return self.combiner.combine([m.predictions(X, target) for m in self.members], target)


def opinion(part: Predictions, target: Target, hard: bool = False) -> np.ndarray:
    """Return a number for each row, or a share for each row and class."""
    if target.task == "regression":
        return part.values
    if hard or part.probabilities is None:
        return np.eye(len(target.classes))[part.values]
    return part.probabilities
