"""Where a worker does its jobs: it holds the Problem, and each fold's preprocessing."""

import math
import warnings
from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any

import numpy as np
from cachetools import LRUCache
from scipy import sparse

from harness.evaluation.problem import Problem
from harness.evaluation.trial import ALL_ROWS, TRAINING_ROWS, FoldResult, Job, Output
from harness.model.adapters import adapt
from harness.model.build import Prepared
from harness.model.model import Model, pack
from harness.model.predictions import Blueprint, Fitted

CACHE_BYTES = 512 * 2**20
# A large fold is kept only if it was slow to prepare: a plain copy is cheaper to make again.
SMALL_BYTES, BYTES_WORTH_A_SECOND = 2**25, 2**25


@dataclass(frozen=True)
class PreparedFold:
    prepared: Prepared
    scored: list[tuple[Any, np.ndarray]]  # inputs and their rows: validation, then training
    seconds: float
    transform_seconds: float  # for the validation rows


class FoldEvaluator:
    """The one place where candidates are fitted, for a study and for HarnessSearchCV."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.learner = problem.learner()
        self._folds: LRUCache = LRUCache(CACHE_BYTES, getsizeof=size_of)

    def run(self, job: Job) -> list[Output]:
        """Return an output for each of `job.answers`, or one output that holds the failure."""
        with warnings.catch_warnings(record=True) as caught:
            warnings.resetwarnings()  # scikit-learn sets every filter again for each tree
            warnings.simplefilter("always")
            try:
                outputs = self.fit_and_score(job)
                result = outputs[0].result
                if job.fold >= 0 and not math.isfinite(result.score):
                    name = self.problem.metric.name
                    raise ValueError(f"{name} is {result.score} on fold {job.fold}")
            except Exception as error:
                cause = str(error).partition("\nStack trace:")[0]  # XGBoost adds its C++ frames
                return [Output(FoldResult(error=f"{type(error).__name__}: {cause}"))]
        messages = tuple({str(warning.message).strip().split("\n")[0] for warning in caught})
        return [replace(out, result=replace(out.result, warnings=messages)) for out in outputs]

    def fit_and_score(self, job: Job) -> list[Output]:
        """Do the work of `run`, but let errors and warnings through."""
        problem, fold = self.problem, self._prepared_fold(job)
        started = perf_counter()
        estimator = self.learner.fit(job.candidate, fold.prepared)
        seconds = perf_counter() - started + fold.seconds
        rounds = adapt(estimator).stopped_at()
        result = FoldResult(rows=len(fold.prepared.data), fit_time=seconds, rounds=rounds)
        prepared = fold.prepared
        fitted = Fitted(prepared.transformer, estimator, prepared.trend, prepared.floor)
        outputs = self._score(job, fitted, fold, result) if fold.scored else [Output(result)]
        if job.keep_model:
            blueprint = Blueprint(job.candidate.recipe, problem.context, problem.objects)
            fitted = replace(fitted, blueprint=blueprint)
            model = Model(problem.schema, problem.target, fitted, problem.id_column)
            packed = pack(model, hasattr(estimator, "predict_proba"))
            sized = replace(outputs[0].result, model_bytes=len(packed.content))
            outputs[0] = Output(sized, outputs[0].predictions, packed)
        return outputs

    def _score(self, job: Job, fitted: Fitted, fold: PreparedFold, fit: FoldResult) -> list[Output]:
        name = job.candidate.stages(self.problem.context)
        own = job.candidate.recipe.params.get(name) if name else None
        sizes = [own, *job.candidate.smaller] if isinstance(own, int) else []
        sides = [self.learner.score(fitted, *side, sizes) for side in fold.scored]
        outputs = []
        for stage, (validation, *train) in enumerate(zip(*sides, strict=True)):
            share = sizes[stage] / sizes[0] if stage else 1
            result = replace(
                fit,
                validation=validation.scores,
                train=train[0].scores if train else {},
                fit_time=fit.fit_time * share,
                predict_time=fold.transform_seconds + validation.seconds * share,
            )
            outputs.append(Output(result, validation.predictions))
        return outputs

    def _prepared_fold(self, job: Job) -> PreparedFold:
        problem, learner = self.problem, self.learner
        key = (learner.preparation_key(job.candidate), job.fold, job.candidate.rows)
        if key in self._folds:
            return self._folds[key]
        rows = self._training_rows(job)
        started = perf_counter()
        prepared = learner.prepare(job.candidate, problem.data.take(rows))
        seconds = perf_counter() - started
        scored, transform_seconds = [], 0.0
        if job.fold >= 0:
            validation = problem.folds[job.fold].validation
            scored.append((learner.transform(prepared, validation), validation))
            transform_seconds = perf_counter() - started - seconds
            sample = self._sample(rows, learner.most_train_score_rows)
            if len(sample):
                places = np.flatnonzero(np.isin(rows, sample))
                scored.append((learner.training_inputs(prepared, sample, places), sample))
        fold = PreparedFold(prepared, scored, seconds, transform_seconds)
        if size_of(fold) <= min(CACHE_BYTES, SMALL_BYTES + seconds * BYTES_WORTH_A_SECOND):
            self._folds[key] = fold
        return fold

    def _training_rows(self, job: Job) -> np.ndarray:
        problem = self.problem
        if job.fold == ALL_ROWS:
            rows = np.arange(len(problem.y))
        else:
            rows = problem.train if job.fold == TRAINING_ROWS else problem.folds[job.fold].train
        count = max(2, round(len(rows) * job.candidate.rows))
        return rows[-count:] if problem.ordered else self._sample(rows, count)

    def _sample(self, rows: np.ndarray, count: int) -> np.ndarray:
        """Draw a seeded sample that keeps each class's share. A larger one contains it."""
        if count >= len(rows):
            return rows
        problem = self.problem
        order = np.random.default_rng(problem.seed).permutation(len(rows))
        turn = np.zeros(len(rows))
        for label in range(len(problem.target.classes)):
            members = problem.y[rows[order]] == label
            turn[members] = np.linspace(0, 1, members.sum(), endpoint=False)
        return rows[np.sort(order[np.argsort(turn, kind="stable")[:count]])]


def size_of(value: Any) -> int:
    """Estimate the bytes of the arrays and frames inside `value`."""
    if sparse.issparse(value):
        return 2 * value.data.nbytes
    if hasattr(value, "memory_usage"):
        return int(np.sum(value.memory_usage()))
    if hasattr(value, "__dataclass_fields__"):
        value = list(vars(value).values())
    if isinstance(value, list | tuple):
        return sum(map(size_of, value))
    return getattr(value, "nbytes", 1024)
