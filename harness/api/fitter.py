"""Fitting a user's own estimator on a fold, as GridSearchCV would, but sharing what can be."""

from copy import deepcopy
from dataclasses import dataclass, field
from time import perf_counter
from types import SimpleNamespace
from typing import Any

import numpy as np
from cachetools import LRUCache
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, get_tags  # both are public, whatever the name says

from harness.api.parameters import Parameters
from harness.evaluation.evaluator import CACHE_BYTES, size_of
from harness.evaluation.job import FoldResult, Job, Output
from harness.evaluation.problem import Problem
from harness.model.predictions import Predictions
from harness.model.stages import METHODS, has_exact_prefixes, staged_responses


@dataclass
class Fitter:
    estimator: Any
    X: Any
    y: Any
    fit_params: dict[str, Any]
    parameters: Parameters
    # Scorers that need the live estimator. With none, predictions are kept, and can race.
    live_scorers: dict[str, Any]
    score_train: bool
    _heads: LRUCache = field(default_factory=lambda: LRUCache(CACHE_BYTES, size_of))

    def __call__(self, problem: Problem, job: Job) -> list[Output]:
        train, validation = problem.folds[job.fold]
        params = self.parameters.of(job.candidate)
        model = clone(self.estimator).set_params(**clone(params, safe=False))
        scored = [validation, train] if self.score_train else [validation]
        started = perf_counter()
        if self.live_scorers or self.fit_params or type(model) is not Pipeline or len(model) < 2:
            model.fit(self._inputs(train, train), self._targets(train), **self._per_row(train))
            inputs = [self._inputs(rows, train) for rows in scored]
        else:
            transformed, *inputs = self._through_head(model, params, job.fold, [train, *scored])
            model = model[-1].fit(transformed, self._targets(train))
        fit_time, started = perf_counter() - started, perf_counter()

        kept: list[Predictions | None] = [None]
        if self.live_scorers:
            scores = [
                [self._live_scores(model, *pair)] for pair in zip(inputs, scored, strict=True)
            ]
        else:
            sides = [self._predictions(problem, job, model, part) for part in inputs]
            scores = [
                [problem.scores(rows, predictions) for predictions in side]
                for rows, side in zip(scored, sides, strict=True)
            ]
            kept = list(sides[0])
        seconds, on_train = perf_counter() - started, scores[1] if self.score_train else None
        return [
            Output(
                FoldResult(own, on_train[i] if on_train else {}, len(train), fit_time, seconds),
                kept[i],
            )
            for i, own in enumerate(scores[0])
        ]

    def _through_head(
        self, pipeline: Pipeline, params: dict[str, Any], fold: int, parts: list[np.ndarray]
    ) -> list[Any]:
        """The parts after every step but the last, which candidates often have in common."""
        last, train = pipeline.steps[-1][0], parts[0]
        early = {name: value for name, value in params.items() if name.split("__")[0] != last}
        if (key := (self.parameters.key(early), fold)) in self._heads:
            return deepcopy(self._heads[key])
        head = pipeline[:-1]
        transformed = [head.fit_transform(self._inputs(train, train), self._targets(train))]
        transformed += [head.transform(self._inputs(rows, train)) for rows in parts[1:]]
        if size_of(transformed) <= CACHE_BYTES:
            self._heads[key] = deepcopy(transformed)
        return transformed

    def _predictions(
        self, problem: Problem, job: Job, model: Any, inputs: Any
    ) -> list[Predictions]:
        """For the job's own candidate, then for each smaller tree count."""
        candidate, target = job.candidate, problem.target
        if candidate.smaller and has_exact_prefixes(model):
            stages = staged_responses(model, inputs, [model.n_estimators, *candidate.smaller])
        else:
            methods = METHODS if target.classes else ["predict"]
            stages = [
                {name: getattr(model, name)(inputs) for name in methods if hasattr(model, name)}
            ]
        if not target.classes:
            return [Predictions(np.ravel(answers["predict"])) for answers in stages]
        coded = SimpleNamespace(classes_=target.encode(model.classes_))
        return [
            Predictions.from_answers(
                answers | {"predict": target.encode(np.ravel(answers["predict"]))}, coded, target
            )
            for answers in stages
        ]

    def _live_scores(self, model: Any, inputs: Any, rows: np.ndarray) -> dict[str, float]:
        weights = self._per_row(rows).get("sample_weight")
        return {
            name: float(scorer(model, inputs, self._targets(rows), weights))
            for name, scorer in self.live_scorers.items()
        }

    def _inputs(self, rows: np.ndarray, train: np.ndarray) -> Any:
        part = _safe_indexing(self.X, rows)
        is_kernel = get_tags(self.estimator).input_tags.pairwise
        return _safe_indexing(part, train, axis=1) if is_kernel else part

    def _targets(self, rows: np.ndarray) -> Any:
        return None if self.y is None else _safe_indexing(self.y, rows)

    def _per_row(self, rows: np.ndarray) -> dict[str, Any]:
        count = row_count(self.X)
        return {
            name: _safe_indexing(value, rows) if row_count(value) == count else value
            for name, value in self.fit_params.items()
        }


def row_count(value: Any) -> int | None:
    if shape := getattr(value, "shape", None):
        return int(shape[0])
    return len(value) if isinstance(value, list | tuple) else None
