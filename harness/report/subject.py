"""A Subject: a finished study, and what several of its plots need to have worked out."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from time import monotonic, process_time
from typing import Any

import numpy as np
import pandas as pd

from harness.evaluation.job import TRAINING_ROWS, Job
from harness.evaluation.trial import Trial, ranked
from harness.model.packing import unpack
from harness.model.predictions import Predictions
from harness.model.predictors import Blend, Fitted
from harness.report.page import OutOfTime
from harness.report.sampling import sample, sample_rows
from harness.search.study import Study

MOST_JUDGED_ROWS = 50_000
PROBE_ROWS = 200


@dataclass(frozen=True)
class Judged:
    """Predictions for rows that their model had not seen."""

    name: str
    rows: np.ndarray
    y: np.ndarray
    predictions: Predictions

    def describe(self, shown: int | None = None) -> str:
        whole = f"{len(self.rows):,} {self.name} predictions"
        if shown and shown < len(self.rows):
            return f"A sample of {shown:,} of {whole}."
        return f"{whole}."


@dataclass(eq=False)
class Subject:
    study: Study
    seconds: float  # that a plot should spend on new predictions
    end: float  # the monotonic time by which the page must be done
    as_optuna: Callable[[Trial], Any]

    def __post_init__(self) -> None:
        assert self.study.model, "only a finished study has a page"
        self.problem, self.model = self.study.problem, self.study.model
        self.target, self.metric = self.problem.target, self.problem.metric.name

    @cached_property
    def out_of_fold(self) -> Judged:
        rows, kept = self.problem.scored_rows, self.study.kept.out_of_fold(self.study.winner)
        return Judged("out-of-fold", rows, self.problem.y[rows], kept.cut_at(self.model.cutoff))

    @cached_property
    def holdout(self) -> Judged | None:
        rows, kept = self.problem.holdout, self.study.holdout_predictions
        return None if kept is None else Judged("holdout", rows, self.problem.y[rows], kept)

    def thinned(self, judged: Judged, count: int = MOST_JUDGED_ROWS) -> Judged:
        chosen = sample(self.problem, judged.rows, count)
        kept = judged.predictions.take(chosen)
        return Judged(judged.name, judged.rows[chosen], judged.y[chosen], kept)

    @cached_property
    def leaders(self) -> list[Trial]:
        """The best trial of each family, best first."""
        return ranked({t.family: t for t in reversed(ranked(self.study.trials))}.values())

    @cached_property
    def members(self) -> list[tuple[Trial, Fitted]]:
        """The winner's parts. Where one is the mean of its fold models, the last stands for all."""
        trials, predictor = self.study.members(self.study.winner), self.model.predictor
        parts: Any = predictor.members if self.study.ensembles else [predictor]  # type: ignore[union-attr]
        single = (part.members[-1] if isinstance(part, Blend) else part for part in parts)
        return list(zip(trials, single, strict=True))  # type: ignore[arg-type]

    def best_model(self, kind: str) -> tuple[Trial, Fitted] | None:
        """The best stored model whose estimator's import path matches the pattern `kind`."""
        role = "classifier" if self.target.classes else "regressor"

        def matches(trial: Trial) -> bool:
            return bool(re.search(kind, str(trial.candidate.recipe.model.get(role))))

        for trial, fitted in self.members:
            if matches(trial):
                return trial, fitted
        for trial in filter(matches, self.leaders):
            if self.study.kept.has_model(job := Job(trial.candidate, TRAINING_ROWS)):
                return trial, unpack(self.study.kept.model(job).content).predictor  # type: ignore[return-value]
        return None

    @property
    def unseen(self) -> tuple[str, np.ndarray]:
        """The rows that are fairest for new predictions by `members`, and what to call them."""
        if len(self.problem.holdout):
            return "holdout rows", self.problem.holdout
        if self.study.experiment.refit == "folds":
            return "validation rows", self.problem.folds[-1].validation
        return "training rows", self.problem.train

    @property
    def stand_in(self) -> str:
        """A note for plots that are made from `members`."""
        by_folds = self.study.experiment.refit == "folds"
        return " The last fold's models stand for all." if by_folds else ""

    def predict(self, X: pd.DataFrame) -> Predictions:
        parts = [fitted.predictions(X, self.target) for _, fitted in self.members]
        if self.study.ensembles:
            parts = [self.model.predictor.combiner.combine(parts, self.target)]  # type: ignore[union-attr]
        return parts[0].cut_at(self.model.cutoff)

    def affordable(self, row_seconds: float, fewest: int, call_seconds: float = 0) -> int:
        """How many rows fit in `seconds`; `fewest` anyway, if the time budget allows."""
        left = self.end - monotonic() - call_seconds
        if fewest * row_seconds > left:
            raise OutOfTime
        return max(fewest, int(min(self.seconds, left / 2) / max(row_seconds, 1e-9)))

    def affordable_rows(self, fewest: int) -> int:
        """The same for a call of `predict`."""
        call, row = self._costs
        return self.affordable(row, fewest, call)

    @cached_property
    def _costs(self) -> tuple[float, float]:
        """Seconds for a call of `predict`, and for each row in it."""
        recorded = sum(trial.predict_time for trial, _ in self.members)
        self.affordable(recorded / len(self.problem.folds[-1].validation), PROBE_ROWS)
        rows = np.resize(sample_rows(self.problem, self.problem.train, PROBE_ROWS), PROBE_ROWS)
        seconds = []
        for part in (rows[:1], rows):
            started = process_time()
            self.predict(self.problem.X.iloc[part])
            seconds.append(process_time() - started)
        # The floor keeps noise in the difference from making rows look free.
        return seconds[0], max(seconds[1] - seconds[0], seconds[1] / 10, 1e-4) / PROBE_ROWS


def label(trial: Trial) -> str:
    """As its MLflow run is named."""
    return f"{trial.family}-{trial.number:03}"
