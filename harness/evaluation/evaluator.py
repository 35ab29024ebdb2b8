"""Where a worker does its jobs: it holds the Problem, and each fold's preprocessing."""

import math
import warnings
from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any

import numpy as np
from cachetools import LRUCache
from scipy import sparse

from harness.evaluation.job import ALL_ROWS, TRAINING_ROWS, FoldResult, Job, Output
from harness.evaluation.problem import Problem
from harness.model import build
from harness.model.model import Model
from harness.model.packing import pack
from harness.model.predictions import Predictions
from harness.model.predictors import Fitted
from harness.model.stages import staged_responses

CACHE_BYTES = 512 * 2**20
# A large fold is kept only if it was slow to prepare: a plain copy is cheaper to make again.
SMALL_BYTES, BYTES_WORTH_A_SECOND = 2**25, 2**25
MOST_TRAIN_SCORE_ROWS = 2000


@dataclass(frozen=True)
class PreparedFold:
    prepared: Any
    rows: int
    scored: list[tuple[np.ndarray, Any]]  # rows and their inputs: validation, then training
    seconds: float


class FoldEvaluator:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self._folds: LRUCache = LRUCache(CACHE_BYTES, getsizeof=size_of)
        # HarnessSearchCV's problems bring the user's own estimator, and fit it themselves.
        self._fit = getattr(problem, "fit_and_score", self._fit_and_score)

    def run(self, job: Job) -> list[Output]:
        """One output for each of `job.answers`; a failure is an output too."""
        with warnings.catch_warnings(record=True) as caught:
            warnings.resetwarnings()  # scikit-learn sets every filter again for each tree
            warnings.simplefilter("always")
            try:
                outputs = self._fit(job)
                if job.fold >= 0 and not math.isfinite(score := outputs[0].result.score):
                    raise ValueError(f"{self.problem.metric.name} is {score} on fold {job.fold}")
            except Exception as error:
                return [Output(FoldResult(error=f"{type(error).__name__}: {error}"))]
        heard = tuple({str(warning.message).strip().split("\n")[0] for warning in caught})
        return [replace(out, result=replace(out.result, warnings=heard)) for out in outputs]

    def _fit_and_score(self, job: Job) -> list[Output]:
        problem, recipe = self.problem, job.candidate.recipe
        fold = self._prepared_fold(job)
        started = perf_counter()
        estimator = build.fit_estimator(recipe, problem.context, fold.prepared)
        result = FoldResult(rows=fold.rows, fit_time=perf_counter() - started + fold.seconds)
        outputs = self._score(job, estimator, fold, result) if fold.scored else [Output(result)]
        if job.keep_model:
            fitted = Fitted(fold.prepared.transformer, estimator)
            model = Model(problem.schema, problem.target, fitted, problem.id_column)
            packed = pack(model, hasattr(estimator, "predict_proba"))
            sized = replace(outputs[0].result, model_bytes=len(packed.content))
            outputs[0] = Output(sized, outputs[0].predictions, packed)
        return outputs

    def _score(self, job: Job, estimator: Any, fold: PreparedFold, fit: FoldResult) -> list[Output]:
        problem, (validation, train) = self.problem, fold.scored
        sizes = self._sizes(job)
        started = perf_counter()
        on_validation = self._predict(estimator, validation[1], sizes)
        seconds = perf_counter() - started
        on_train = self._predict(estimator, train[1], sizes)
        outputs = []
        for size, kept, seen in zip(sizes or [1], on_validation, on_train, strict=True):
            share = size / max(sizes or [1])
            result = replace(
                fit,
                validation=problem.scores(validation[0], kept),
                train=problem.scores(train[0], seen),
                fit_time=fit.fit_time * share,
                predict_time=seconds * share,
            )
            outputs.append(Output(result, kept))
        return outputs

    def _sizes(self, job: Job) -> list[int]:
        """The tree counts to score, in the order of `job.answers`; none if there are no stages."""
        name = job.candidate.stages(self.problem.context)
        own = job.candidate.recipe.params.get(name) if name else None
        return [own, *job.candidate.smaller] if isinstance(own, int) else []

    def _predict(self, estimator: Any, inputs: Any, sizes: list[int]) -> list[Predictions]:
        target = self.problem.target
        if not sizes:
            return [Predictions.of(estimator, inputs, target)]
        stages = staged_responses(estimator, inputs, sizes)
        return [Predictions.from_answers(answers, estimator, target) for answers in stages]

    def _prepared_fold(self, job: Job) -> PreparedFold:
        problem, recipe = self.problem, job.candidate.recipe
        key = (build.preparation_key(recipe, problem.context), job.fold, job.candidate.rows)
        if key in self._folds:
            return self._folds[key]
        rows = self._training_rows(job)
        data = problem.data.take(rows)
        data = replace(data, y=problem.target.for_fitting(data.y))
        started = perf_counter()
        prepared = build.prepare(recipe, problem.context, data)
        seconds = perf_counter() - started
        scored = []
        if job.fold >= 0:
            sample = self._sample(rows, MOST_TRAIN_SCORE_ROWS)
            for part in (problem.folds[job.fold].validation, sample):
                scored.append((part, prepared.transformer.transform(problem.X.iloc[part])))
        fold = PreparedFold(prepared, len(rows), scored, seconds)
        if size_of(fold) <= min(CACHE_BYTES, SMALL_BYTES + seconds * BYTES_WORTH_A_SECOND):
            self._folds[key] = fold
        return fold

    def _training_rows(self, job: Job) -> np.ndarray:
        problem = self.problem
        if job.fold == ALL_ROWS:
            return np.arange(len(problem.y))
        rows = problem.train if job.fold == TRAINING_ROWS else problem.folds[job.fold].train
        count = max(2, round(len(rows) * job.candidate.rows))
        return rows[-count:] if problem.ordered else self._sample(rows, count)

    def _sample(self, rows: np.ndarray, count: int) -> np.ndarray:
        """A seeded sample that keeps every class and its share; a larger one contains it."""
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
    """Roughly the bytes of the arrays and frames inside `value`."""
    if sparse.issparse(value):
        return 2 * value.data.nbytes
    if hasattr(value, "memory_usage"):
        return int(np.sum(value.memory_usage()))
    if hasattr(value, "__dataclass_fields__"):
        value = list(vars(value).values())
    if isinstance(value, list | tuple):
        return sum(map(size_of, value))
    return getattr(value, "nbytes", 1024)
