"""A user's estimator, data and splitter as a Problem that the engine can search."""

from copy import deepcopy
from dataclasses import dataclass, replace
from hashlib import sha256
from time import perf_counter
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from sklearn.metrics import check_scoring
from sklearn.model_selection import TimeSeriesSplit, check_cv
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, get_tags  # both are public, whatever the name says

from harness.api.parameters import Parameters
from harness.api.scoring import Weighing, metrics_of, target_of
from harness.data.dataset import Dataset, Split
from harness.data.target import Target
from harness.errors import ConfigError
from harness.evaluation.candidate import Candidate
from harness.evaluation.learner import Learner, Scored
from harness.evaluation.metric import Metric
from harness.evaluation.problem import Problem
from harness.features.schema import Schema
from harness.model.adapters import adapt
from harness.model.adapters.base import METHODS
from harness.model.build import Prepared
from harness.model.predictions import Predictions


@dataclass(frozen=True)
class FitCall:
    """What the user passed. X and y may be anything that their estimator takes."""

    estimator: Any
    X: Any
    y: Any
    fit_params: dict[str, Any]
    parameters: Parameters
    # Scorers that need the estimator itself. With none, predictions are kept, and can race.
    live_scorers: dict[str, Any]
    score_train: bool

    def targets(self, rows: np.ndarray) -> Any:
        return None if self.y is None else _safe_indexing(self.y, rows)

    def at_rows(self, params: dict[str, Any], rows: np.ndarray) -> dict[str, Any]:
        """Select `rows` from each of `params` that has a value for every row."""
        return {
            name: _safe_indexing(value, rows) if row_count(value) == row_count(self.X) else value
            for name, value in params.items()
        }


@dataclass(frozen=True, eq=False, kw_only=True)
class EstimatorProblem(Problem):
    call: FitCall

    def learner(self) -> Learner:
        return EstimatorLearner(self, len(self.data) * self.call.score_train, call=self.call)


@dataclass(kw_only=True)
class EstimatorLearner(Learner):
    """Fits as GridSearchCV would, but shares a pipeline's early steps between candidates."""

    call: FitCall

    def preparation_key(self, candidate: Candidate) -> str:
        if not self._shares_steps():
            return ""
        last, params = self.call.estimator.steps[-1][0], self.call.parameters.of(candidate)
        early = {name: value for name, value in params.items() if name.split("__")[0] != last}
        return self.call.parameters.key(early)

    def prepare(self, candidate: Candidate, data: Dataset) -> Prepared:
        assert data.ids is not None
        X = self.transform(Prepared(None, data), data.ids)
        if not self._shares_steps():
            return Prepared(None, replace(data, X=X))
        head = self._configured(candidate)[:-1]
        return Prepared(head, replace(data, X=head.fit_transform(X, self.call.targets(data.ids))))

    def transform(self, prepared: Prepared, rows: np.ndarray) -> Any:
        X = _safe_indexing(self.call.X, rows)
        if get_tags(self.call.estimator).input_tags.pairwise:
            X = _safe_indexing(X, prepared.data.ids, axis=1)
        return X if prepared.transformer is None else prepared.transformer.transform(X)

    def fit(self, candidate: Candidate, prepared: Prepared) -> Any:
        call, rows = self.call, prepared.data.ids
        assert rows is not None
        model = self._configured(candidate)
        model = model[-1] if self._shares_steps() else model
        X = deepcopy(prepared.data.X)  # other fits share it, and this one may write to it
        model.fit(X, call.targets(rows), **call.at_rows(call.fit_params, rows))
        return model

    def predict(self, estimator: Any, inputs: Any, sizes: list[int]) -> list[Predictions]:
        adapter, target = adapt(estimator), self.problem.target
        if len(sizes) > 1 and adapter.has_exact_stages():
            stages = adapter.staged_responses(inputs, sizes)
        else:
            stages = [adapter.responses(inputs, METHODS if target.classes else ("predict",))]
        classes = None
        if target.classes:
            classes = target.encode(estimator.classes_)
            stages = [s | {"predict": target.encode(np.ravel(s["predict"]))} for s in stages]
        return [Predictions.from_responses(stage, classes, target) for stage in stages]

    def score(
        self, estimator: Any, inputs: Any, rows: np.ndarray, sizes: list[int]
    ) -> list[Scored]:
        call, inputs = self.call, deepcopy(inputs)
        if not call.live_scorers:
            return super().score(estimator, inputs, rows, sizes)
        weights = call.at_rows(call.fit_params, rows).get("sample_weight")
        started = perf_counter()
        scores = {
            name: float(scorer(estimator, inputs, call.targets(rows), weights))
            for name, scorer in call.live_scorers.items()
        }
        return [Scored(scores, None, perf_counter() - started)]

    def _configured(self, candidate: Candidate) -> Any:
        params = self.call.parameters.of(candidate)
        return clone(self.call.estimator).set_params(**clone(params, safe=False))

    def _shares_steps(self) -> bool:
        call = self.call
        has_steps = type(call.estimator) is Pipeline and len(call.estimator) > 1
        return has_steps and not call.live_scorers and not call.fit_params


def estimator_problem(
    estimator: Any,
    X: Any,
    y: Any,
    groups: Any,
    fit_params: dict[str, Any],
    *,
    cv: Any,
    scorings: dict[str, Any],
    parameters: Parameters,
    score_train: bool,
) -> EstimatorProblem:
    """Pose the arguments of HarnessSearchCV and of its `fit` as a problem."""
    rows = np.arange(row_count(X) or 0)
    splitter = check_cv(cv, y, classifier=is_classifier(estimator))
    folds = [Split(rows[train], rows[test]) for train, test in splitter.split(X, y, groups)]
    if not folds:
        raise ConfigError("cv gave no splits. If it is an iterator, it may be used up.")
    weights = fit_params.get("sample_weight")
    target = target_of(estimator, y)
    metrics = target and metrics_of(estimator, scorings, target)
    live = (
        {} if metrics else {n: Weighing(check_scoring(estimator, s)) for n, s in scorings.items()}
    )
    target = target if target and metrics else Target("y", "regression")
    call = FitCall(clone(estimator), X, y, fit_params, parameters, live, score_train)
    data = Dataset(
        X=pd.DataFrame(index=rows),
        y=target.encode(pd.Series(np.asarray(y))) if metrics else np.zeros(len(rows)),
        weights=np.asarray(weights) if row_count(weights) == len(rows) else None,
        groups=None if groups is None else pd.factorize(np.ravel(groups))[0],
        time=rows if isinstance(splitter, TimeSeriesSplit) else None,
        ids=rows,
    )
    return EstimatorProblem(
        data=data,
        schema=Schema({}),
        target=target,
        id_column=None,
        train=rows,
        holdout=rows[:0],
        folds=folds,
        metrics=metrics or tuple(Metric(name, None, target) for name in live),
        seed=parameters.seed,
        hashes=np.frombuffer(sha256(cloudpickle.dumps((call, scorings))).digest(), np.uint64),
        call=call,
    )


def row_count(value: Any) -> int | None:
    """Return the length of an array, a table or a list, and None for anything else."""
    shape = getattr(value, "shape", None)
    if shape:
        return int(shape[0])
    return len(value) if isinstance(value, list | tuple) else None
