"""A Subject: a finished study, in the forms that its plots need."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from time import monotonic, process_time
from typing import Any

import numpy as np
import pandas as pd

from harness.errors import ConfigError
from harness.evaluation.trial import TRAINING_ROWS, Job, Trial, family_bests
from harness.model.estimators import make_estimator
from harness.model.model import unpack
from harness.model.predictions import Blend, Fitted, Predictions
from harness.report.page import OutOfTime
from harness.report.sampling import sample, sample_rows
from harness.search.study import Study
from harness.stats.verdict import MetricDisplay

MOST_SCORED_ROWS = 50_000
PROBE_ROWS = 200


@dataclass(frozen=True)
class ScoredRows:
    """Predictions for rows that their model had not seen."""

    name: str
    rows: np.ndarray
    y: np.ndarray
    predictions: Predictions

    def describe(self, shown: int | None = None) -> str:
        """Say for a caption which predictions these are, and whether only `shown` are drawn."""
        whole = f"{len(self.rows):,} {self.name} predictions"
        if shown and shown < len(self.rows):
            return f"A sample of {shown:,} of {whole}."
        return f"{whole}."


@dataclass(eq=False)
class Subject:
    study: Study
    seconds: float  # that a plot should spend on new predictions
    end: float  # the monotonic time by which the page must be done
    parameter_importances: Callable[[list[Trial], list[str]], dict[str, float]]

    def __post_init__(self) -> None:
        assert self.study.model, "only a finished study has a page"
        self.problem, self.model = self.study.problem, self.study.model
        self.target, self.metric = self.problem.target, MetricDisplay(self.problem.metric.name)
        self.family_bests = family_bests(self.study.trials)

    @cached_property
    def out_of_fold(self) -> ScoredRows:
        """Return the winner's out-of-fold predictions, at the cutoff in use."""
        rows, predictions = (
            self.problem.scored_rows,
            self.study.store.out_of_fold(self.study.winner),
        )
        return ScoredRows(
            "out-of-fold", rows, self.problem.y[rows], predictions.cut_at(self.model.cutoff)
        )

    @cached_property
    def holdout(self) -> ScoredRows | None:
        """Return the winner's holdout predictions, if there is a holdout."""
        rows, held = self.problem.holdout, self.study.holdout_predictions
        return None if held is None else ScoredRows("holdout", rows, self.problem.y[rows], held)

    def sample_of(self, scored: ScoredRows, count: int = MOST_SCORED_ROWS) -> ScoredRows:
        """Sample `count` of the predictions in `scored`."""
        chosen = sample(self.problem, scored.rows, count)
        predictions = scored.predictions.take(chosen)
        return ScoredRows(scored.name, scored.rows[chosen], scored.y[chosen], predictions)

    @cached_property
    def members(self) -> list[tuple[Trial, Fitted]]:
        """List the winner's parts. Of a part that averages its fold models, take the last."""
        trials, predictor = self.study.members(self.study.winner), self.model.predictor
        parts: Any = predictor.members if self.study.ensembles else [predictor]  # type: ignore[union-attr]
        single = (part.members[-1] if isinstance(part, Blend) else part for part in parts)
        return list(zip(trials, single, strict=True))  # type: ignore[arg-type]

    def best_model(self, is_wanted: Callable[[Any], bool]) -> tuple[Trial, Fitted] | None:
        """Find the best stored model of whose unfitted estimator `is_wanted` holds."""

        def matches(trial: Trial) -> bool:
            try:
                return is_wanted(make_estimator(trial.candidate.recipe, self.problem.context))
            except ConfigError:  # its library or the user's own module is not here
                return False

        for trial, fitted in self.members:
            if matches(trial):
                return trial, fitted
        for trial in filter(matches, self.family_bests):
            job = Job(trial.candidate, TRAINING_ROWS)
            if self.study.store.has_model(job):
                return trial, unpack(self.study.store.model(job).content).predictor  # type: ignore[return-value]
        return None

    @property
    def unseen(self) -> tuple[str, np.ndarray]:
        """Name and return the rows that are fairest for new predictions by `members`."""
        if len(self.problem.holdout):
            return "holdout rows", self.problem.holdout
        if self.study.experiment.refit == "folds":
            return "validation rows", self.problem.folds[-1].validation
        return "training rows", self.problem.train

    @property
    def members_note(self) -> str:
        """Return the note for plots that are made from `members`."""
        by_folds = self.study.experiment.refit == "folds"
        return " The last fold's models stand for all." if by_folds else ""

    def predict(self, X: pd.DataFrame) -> Predictions:
        """Predict the rows `X` with `members`."""
        parts = [fitted.predictions(X, self.target) for _, fitted in self.members]
        if self.study.ensembles:
            parts = [self.model.predictor.combiner.combine(parts, self.target)]  # type: ignore[union-attr]
        return parts[0].cut_at(self.model.cutoff)

    def affordable(self, row_seconds: float, fewest: int, call_seconds: float = 0) -> int:
        """Count the rows that there is time to predict, or raise OutOfTime.

        Args:
            row_seconds: What one row costs.
            fewest: The count to return even if it takes over `seconds`, as long as it ends in time.
            call_seconds: What a call costs before its first row.
        """
        left = self.end - monotonic() - call_seconds
        if fewest * row_seconds > left:
            raise OutOfTime
        return max(fewest, int(min(self.seconds, left / 2) / max(row_seconds, 1e-9)))

    def affordable_rows(self, fewest: int) -> int:
        """Count the rows, `fewest` at least, that there is time to give to `predict`."""
        call, row = self._costs
        return self.affordable(row, fewest, call)

    @cached_property
    def _costs(self) -> tuple[float, float]:
        """Measure the seconds for a call of `predict`, and for each row in it."""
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
    """Name a `trial` as its MLflow run is named."""
    return f"{trial.family}-{trial.number:03}"
