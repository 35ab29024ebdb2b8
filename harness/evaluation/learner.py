"""The steps of a fold's work that depend on how a model is described."""

from dataclasses import dataclass, replace
from time import perf_counter
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from sklearn.utils import _safe_indexing

from harness.data.dataset import Dataset
from harness.evaluation.metric import floor_for
from harness.evaluation.trial import Candidate
from harness.model import build
from harness.model.adapters import adapt
from harness.model.predictions import Fitted, Predictions
from harness.model.trend import find_trend

if TYPE_CHECKING:
    from harness.evaluation.problem import Problem


class Scored(NamedTuple):
    scores: dict[str, float]  # by metric
    predictions: Predictions | None = None
    seconds: float = 0.0  # that predicting took


@dataclass
class Learner:
    """Prepares, fits and scores a study's recipes. HarnessSearchCV extends it to any estimator."""

    problem: "Problem"
    most_train_score_rows: int = 2000

    def preparation_key(self, candidate: Candidate) -> str:
        """Return a key that is equal for candidates that can share what `prepare` returns."""
        return build.preparation_key(candidate.recipe, self.problem.context)

    def prepare(self, candidate: Candidate, data: Dataset) -> build.Prepared:
        """Fit all that comes before the estimator on a fold's training rows, `data`."""
        problem, recipe, trend = self.problem, candidate.recipe, None
        y, time = problem.target.for_fitting(data.y), problem.split_columns.time
        if (
            time in data.X
            and not problem.target.classes
            and build.may_detrend(recipe, problem.context)
        ):
            trend = find_trend(data.X, y, str(time), data.weights)
        floor = floor_for(problem.metrics, data.y)
        data = replace(data, y=y - trend.at(data.X) if trend else y)
        return replace(build.prepare(recipe, problem.context, data), trend=trend, floor=floor)

    def transform(self, prepared: build.Prepared, rows: np.ndarray) -> Any:
        """Return the estimator's input for the problem's rows at these positions."""
        return prepared.transformer.transform(self.problem.X.iloc[rows])

    def training_inputs(
        self, prepared: build.Prepared, rows: np.ndarray, places: np.ndarray
    ) -> Any:
        """Return the input for the problem's training `rows`, which are at `places` in `prepared`.

        It is the input that the estimator learnt from. `transform` would give a row a target
        encoding that holds its own target, unlike any that the estimator has met.
        """
        return _safe_indexing(prepared.data.X, places)

    def fit(self, candidate: Candidate, prepared: build.Prepared) -> Any:
        """Fit the candidate's estimator, and leave `prepared` unchanged."""
        return build.fit_estimator(candidate.recipe, self.problem.context, prepared)

    def predict(self, estimator: Any, inputs: Any, sizes: list[int]) -> list[Predictions]:
        """Predict with each of `sizes` as the tree count, or once if there are no sizes."""
        target, classes = self.problem.target, getattr(estimator, "classes_", None)
        if not sizes:
            return [Predictions.of(estimator, inputs, target)]
        stages = adapt(estimator).staged_responses(inputs, sizes)
        return [Predictions.from_responses(stage, classes, target) for stage in stages]

    def score(
        self, fitted: Fitted, inputs: Any, rows: np.ndarray, sizes: list[int]
    ) -> list[Scored]:
        """Predict the problem's `rows` from their `inputs` as `predict` does, and score them."""
        started = perf_counter()
        stages = self.predict(fitted.estimator, inputs, sizes)
        if fitted.trend or fitted.floor:
            X = self.problem.X.iloc[rows]
            stages = [fitted.finished(stage, X, self.problem.target) for stage in stages]
        seconds = perf_counter() - started
        return [Scored(self.problem.scores(rows, stage), stage, seconds) for stage in stages]
