"""Predictions, in one shape whatever the estimator, and the fitted pipelines that make them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from harness.data.target import Target
from harness.model.adapters import adapt
from harness.model.adapters.base import METHODS
from harness.model.trend import Trend
from harness.settings.objects import StoredObject
from harness.space.recipe import Context, Recipe

LARGEST_SINGLE_LOG = 80  # beyond this, an exponential does not fit in single precision
# A limit, and what to predict in place of any number at or below it.
Floor = tuple[float, float]


@dataclass(frozen=True)
class Predictions:
    values: np.ndarray  # class positions, or numbers on the target's own scale
    probabilities: np.ndarray | None = None  # a column for each of the target's classes
    margins: np.ndarray | None = None  # from decision_function

    @classmethod
    def of(cls, estimator: Any, inputs: Any, target: Target) -> "Predictions":
        """Ask a fitted estimator about some rows.

        Args:
            estimator: The estimator.
            inputs: The transformed rows.
            target: The target that it was fitted to.
        """
        answers = adapt(estimator).responses(inputs, METHODS if target.classes else ("predict",))
        return cls.from_responses(answers, getattr(estimator, "classes_", None), target)

    @classmethod
    def from_responses(
        cls, answers: dict[str, np.ndarray], classes: Any, target: Target
    ) -> "Predictions":
        """Gather an estimator's outputs, widened if its training rows lacked a class.

        Args:
            answers: Its outputs, by the name of the method.
            classes: The positions of the classes that it knows; unused for a number.
            target: The target that it was fitted to.
        """
        values = np.ravel(answers["predict"])
        if target.task == "regression":
            if target.transform and np.abs(values).max(initial=0) > LARGEST_SINGLE_LOG:
                values = values.astype(float)
            return cls(target.from_fitting(values))
        probabilities, margins = answers.get("predict_proba"), answers.get("decision_function")
        seen = np.asarray(classes, dtype=int)
        if len(seen) < len(target.classes):
            shape = (len(values), len(target.classes))
            if probabilities is not None:
                probabilities, given = np.zeros(shape), probabilities
                probabilities[:, seen] = given
            margins = None
        return cls(values.astype(np.int32), probabilities, margins)

    @classmethod
    def join(cls, parts: Sequence["Predictions"]) -> "Predictions":
        fields: Any = (
            None if any(array is None for array in arrays) else np.concatenate(arrays)
            for arrays in zip(*parts, strict=True)
        )
        return cls(*fields)

    def take(self, rows: np.ndarray | slice) -> "Predictions":
        fields: Any = (None if array is None else array[rows] for array in self)
        return Predictions(*fields)

    @property
    def evidence(self) -> np.ndarray:
        """Return how strongly each row points to the positive one of two classes."""
        if self.probabilities is not None:
            return self.probabilities[:, 1]
        return self.values if self.margins is None else self.margins

    def cut_at(self, cutoff: float | None) -> "Predictions":
        """Predict the positive class wherever the evidence reaches `cutoff`."""
        if cutoff is None:
            return self
        values = (self.evidence >= cutoff).astype(np.int32)
        return Predictions(values, self.probabilities, self.margins)

    def above(self, floor: Floor | None) -> "Predictions":
        """Keep predicted numbers above `floor`, where a metric is not defined below it."""
        if floor is None:
            return self
        return Predictions(np.where(self.values <= floor[0], np.float64(floor[1]), self.values))

    def __iter__(self) -> Iterator[Any]:
        return iter((self.values, self.probabilities, self.margins))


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
        if self.trend:
            values = target.for_fitting(own.values) + self.trend.at(X)
            own = replace(own, values=target.from_fitting(values))
        return own.above(self.floor)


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
    """Return a number for each row, or a share for each row and class.

    Args:
        part: A member's predictions.
        target: What is predicted.
        hard: Whether only its labels count.
    """
    if target.task == "regression":
        return part.values
    if hard or part.probabilities is None:
        return np.eye(len(target.classes))[part.values]
    return part.probabilities
