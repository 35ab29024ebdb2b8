"""A user's estimator, data and splitter as a Problem that the engine can search."""

from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from sklearn.metrics import check_scoring
from sklearn.model_selection import TimeSeriesSplit, check_cv

from harness.api.fitter import Fitter, row_count
from harness.api.parameters import Parameters
from harness.api.scoring import Weighing, metrics_of, target_of
from harness.data.dataset import Dataset, Split
from harness.data.target import Target
from harness.errors import ConfigError
from harness.evaluation.job import Job, Output
from harness.evaluation.metric import Metric
from harness.evaluation.problem import Problem
from harness.features.schema import Schema


@dataclass(frozen=True, eq=False)
class EstimatorProblem(Problem):
    """The user's X may be anything their estimator takes, so it stays with the fitter."""

    fitter: Fitter = field(kw_only=True)

    def fit_and_score(self, job: Job) -> list[Output]:
        return self.fitter(self, job)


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
    rows = np.arange(row_count(X) or 0)
    splitter = check_cv(cv, y, classifier=is_classifier(estimator))
    folds = [Split(rows[train], rows[test]) for train, test in splitter.split(X, y, groups)]
    if not folds:
        raise ConfigError("cv gave no splits. If it is an iterator, it may be used up.")
    weights = fit_params.get("sample_weight")
    target = target_of(estimator, y)
    metrics = target and metrics_of(estimator, scorings, target, weights is not None)
    live = (
        {} if metrics else {n: Weighing(check_scoring(estimator, s)) for n, s in scorings.items()}
    )
    target = target if target and metrics else Target("y", "regression")
    fitter = Fitter(clone(estimator), X, y, fit_params, parameters, live, score_train)
    digest = sha256(cloudpickle.dumps((fitter, scorings))).digest()
    return EstimatorProblem(
        data=Dataset(
            X=pd.DataFrame({} if weights is None else {"weight": weights})
            .reset_index(drop=True)
            .reindex(rows),
            y=target.encode(pd.Series(np.asarray(y))) if metrics else np.zeros(len(rows)),
            groups=None if groups is None else pd.factorize(np.ravel(groups))[0],
            time=rows if isinstance(splitter, TimeSeriesSplit) else None,
        ),
        schema=Schema({}),
        target=target,
        id_column=None,
        train=rows,
        holdout=rows[:0],
        folds=folds,
        metrics=metrics or tuple(Metric(name, None, target) for name in live),
        seed=parameters.seed,
        hashes=np.frombuffer(digest, np.uint64),
        fitter=fitter,
    )
