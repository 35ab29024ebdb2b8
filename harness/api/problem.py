"""A user's estimator, data and splitter as a Problem that the engine can search."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial, wraps
from hashlib import sha256
from pickle import PicklingError
from time import perf_counter
from typing import Any
from uuid import uuid4

import cloudpickle
import numpy as np
import pandas as pd
from sklearn import config_context, get_config
from sklearn.base import clone, is_classifier
from sklearn.model_selection import TimeSeriesSplit, check_cv
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, get_tags  # both are public, whatever the name says
from sklearn.utils.metadata_routing import process_routing

from harness.api.parameters import Parameters
from harness.api.scoring import Scoring, replayable_target, scorings_of
from harness.data.dataset import Dataset, Split
from harness.data.target import Target
from harness.errors import ConfigError
from harness.evaluation.learner import Learner, Scored
from harness.evaluation.metric import Metric
from harness.evaluation.problem import Problem
from harness.evaluation.trial import Candidate
from harness.features.schema import Schema
from harness.model.adapters import adapt
from harness.model.adapters.base import METHODS
from harness.model.build import Prepared
from harness.model.predictions import Fitted, Predictions

DICT_PREFIX = "score_"  # before the keys of a scorer that returns a dict


@dataclass(frozen=True)
class FitCall:
    """What the user passed. X and y may be anything that their estimator takes."""

    estimator: Any
    X: Any
    y: Any
    fit_params: dict[str, Any]
    parameters: Parameters
    scorings: list[Scoring]
    refit: Any
    replayable: bool  # the scorers need nothing of an estimator but its predictions
    race: bool
    score_train: bool
    config: dict[str, Any]  # scikit-learn's, which workers do not inherit

    def targets(self, rows: np.ndarray) -> Any:
        return None if self.y is None else _safe_indexing(self.y, rows)

    def replay(self, scorer: Any, estimator: Any, X: pd.DataFrame, y: Any, **params: Any) -> float:
        """Call a scorer on kept predictions, with the targets in the form that the user gave."""
        return scorer(estimator, X, self.targets(X.index.to_numpy()), **params)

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


def _with_users_config(method: Any) -> Any:
    @wraps(method)
    def configured(learner: "EstimatorLearner", *arguments: Any) -> Any:
        with config_context(**learner.call.config):
            return method(learner, *arguments)

    return configured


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

    @_with_users_config
    def prepare(self, candidate: Candidate, data: Dataset) -> Prepared:
        assert data.ids is not None
        X = self.transform(Prepared(None, data), data.ids)
        if not self._shares_steps():
            return Prepared(None, replace(data, X=X))
        head = self._configured(candidate)[:-1]
        return Prepared(head, replace(data, X=head.fit_transform(X, self.call.targets(data.ids))))

    @_with_users_config
    def transform(self, prepared: Prepared, rows: np.ndarray) -> Any:
        X = _safe_indexing(self.call.X, rows)
        if get_tags(self.call.estimator).input_tags.pairwise:
            X = _safe_indexing(X, prepared.data.ids, axis=1)
        return X if prepared.transformer is None else prepared.transformer.transform(X)

    def training_inputs(self, prepared: Prepared, rows: np.ndarray, places: np.ndarray) -> Any:
        """Transform the training rows afresh, as GridSearchCV does for its training scores."""
        return self.transform(prepared, rows)

    @_with_users_config
    def fit(self, candidate: Candidate, prepared: Prepared) -> Any:
        call, rows = self.call, prepared.data.ids
        assert rows is not None
        model = self._configured(candidate)
        model = model[-1] if self._shares_steps() else model
        X = deepcopy(prepared.data.X)  # other fits share it, and this one may write to it
        targets = () if call.y is None else (call.targets(rows),)
        model.fit(X, *targets, **call.at_rows(call.fit_params, rows))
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

    @_with_users_config
    def score(
        self, fitted: Fitted, inputs: Any, rows: np.ndarray, sizes: list[int]
    ) -> list[Scored]:
        call, inputs = self.call, deepcopy(inputs)
        # Without a race or stages to share, only the methods that the scorers need are called.
        if call.race or (call.replayable and len(sizes) > 1):
            return super().score(fitted, inputs, rows, sizes)
        started, scores = perf_counter(), dict[str, float]()
        targets = () if call.y is None else (call.targets(rows),)
        for one in call.scorings:
            params = call.at_rows(one.params, rows)
            value = one.scorer(fitted.estimator, inputs, *targets, **params)
            if isinstance(value, Mapping):  # `refit` names the one that decides
                several = {f"{DICT_PREFIX}{label}": float(item) for label, item in value.items()}
                first = next(iter(several.values()))
                scores |= {one.name: several.get(f"{DICT_PREFIX}{call.refit}", first)} | several
            else:
                scores[one.name] = float(value)
        return [Scored(scores, None, perf_counter() - started)]

    def _configured(self, candidate: Candidate) -> Any:
        params = self.call.parameters.of(candidate)
        return clone(self.call.estimator).set_params(**clone(params, safe=False))

    def _shares_steps(self) -> bool:
        call = self.call
        has_steps = type(call.estimator) is Pipeline and len(call.estimator) > 1
        return has_steps and call.replayable and not call.fit_params


def estimator_problem(
    search: Any, X: Any, y: Any, params: dict[str, Any], parameters: Parameters, race: bool
) -> EstimatorProblem:
    """Pose a call of `HarnessSearchCV.fit` as a problem.

    Args:
        search: The HarnessSearchCV.
        X: The features.
        y: The target, or None.
        params: The keyword arguments of `fit`, for the estimator, the splitter and the scorers.
        parameters: The objects behind the labels in the search space.
        race: Whether to race, if the scorers allow it.
    """
    if get_config()["enable_metadata_routing"]:
        routed = process_routing(search, "fit", **params)
        fit_params, split_params = dict(routed.estimator.fit), dict(routed.splitter.split)
    else:
        fit_params = dict(params)
        split_params = {"groups": fit_params.pop("groups", None)}
    rows = np.arange(row_count(X) or 0)
    splitter = check_cv(search.cv, y, classifier=is_classifier(search.estimator))
    folds = [Split(rows[a], rows[b]) for a, b in splitter.split(X, y, **split_params)]
    if not folds:
        raise ConfigError("cv gave no splits. If it is an iterator, it may be used up.")

    scorings = scorings_of(search.estimator, search.scoring, search.refit, params)
    replayed = replayable_target(search.estimator, y, scorings)
    call = FitCall(
        estimator=clone(search.estimator),
        X=X,
        y=y,
        fit_params=fit_params,
        parameters=parameters,
        scorings=scorings,
        refit=search.refit if isinstance(search.refit, str) else None,
        replayable=replayed is not None,
        race=race and replayed is not None,
        score_train=bool(search.return_train_score),
        config=get_config(),
    )
    target = replayed or Target("y", "regression")
    weights = scorings[0].params.get("sample_weight")
    groups = np.ravel(split_params.get("groups", ()))
    data = Dataset(
        X=pd.DataFrame(index=rows),
        y=target.encode(pd.Series(np.asarray(y))) if replayed else np.zeros(len(rows)),
        weights=np.asarray(weights) if row_count(weights) == len(rows) else None,
        groups=pd.factorize(groups)[0] if len(groups) == len(rows) else None,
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
        metrics=tuple(
            Metric(one.name, partial(call.replay, one.scorer), target, True, one.name)
            for one in scorings
        ),
        seed=parameters.seed,
        hashes=np.frombuffer(_digest(None if search.store is False else call), np.uint64),
        call=call,
    )


def _digest(call: FitCall | None) -> bytes:
    """Hash the call, by which a store knows its fits. One that cannot be pickled is always new."""
    try:
        return sha256(cloudpickle.dumps(call)).digest()
    except (TypeError, PicklingError):
        return uuid4().bytes


def row_count(value: Any) -> int | None:
    """Return the length of an array, a table or a list, and None for anything else."""
    shape = getattr(value, "shape", None)
    if shape:
        return int(shape[0])
    return len(value) if isinstance(value, list | tuple) else None
