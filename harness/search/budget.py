"""Sharing `search.seconds` between the search and all that must follow it."""

import math
from time import monotonic

from harness.evaluation.problem import Problem
from harness.evaluation.trial import FoldResult, Trial
from harness.model.profile import probe_size
from harness.settings.experiment import Experiment
from harness.stats.curves import CURVE_ROWS, OTHERS_SHARE

CLOSING_SECONDS = 1.3  # to register, report and exit
SECONDS_PER_CELL, SECONDS_PER_COLUMN = 1.7e-7, 1e-3  # to assess and archive
OPENING_SHARE, MOST_SLOWDOWN = 0.8, 2.5  # for that work on a slow or busy machine
SECONDS_PER_MODEL_BYTE = 8e-9  # to assemble, log and archive the winner
LOGGING_SECONDS = 0.15  # for one trial's pictures and model
CURVE_FITS = 5  # for one fold of both curves, counted in full-size fits
FINAL_FIT_MARGIN = 1.15  # a fit's time grows a little faster than its rows
WINNER_CURVES_SHARE = 0.04  # of the budget, at most


class Budget:
    """Forecasts, from the times measured so far, how long the work after the search will take."""

    def __init__(
        self, experiment: Experiment, problem: Problem, slots: int, started: float
    ) -> None:
        self._experiment, self._slots, self._folds = experiment, slots, len(problem.folds)
        predicted = len(problem.holdout) + math.prod(probe_size(problem.X.shape[1]))
        self._predicted_folds = predicted / len(problem.folds[0].validation)
        fold_rows = len(problem.folds[-1].train)
        train, every = len(problem.train) / fold_rows, len(problem.y) / fold_rows
        # The size of each final fit, in folds. Without a holdout, one fit usually does for both.
        sizes = {"folds": [], "train": [train], "all": sorted({train, every})}
        self._refits = sizes[experiment.refit]
        self._seconds = experiment.search.seconds or math.inf
        self.started, self.end = started, started + self._seconds
        self._closing = _closing_seconds(problem, opening=monotonic() - started)
        self._untried = len(experiment.portfolio)  # of its starting points
        self._for_others = 0.0
        self.members: list[Trial] = []  # that the winner would now be made of, best first
        self.ablations = 0  # how often the best trial is to be run again, without some columns

    def observe(self, trial: Trial) -> None:
        """Update the forecast with a closed trial."""
        self._untried -= 1
        if trial.state == "complete" and self._experiment.log.trials == "all":
            curves = min(CURVE_FITS, 1 + OTHERS_SHARE * CURVE_ROWS / trial.results[-1].rows)
            seconds = LOGGING_SECONDS + (1 + curves) * trial.job_seconds
            self._for_others += seconds / self._slots

    def search_deadline(self, newcomer: FoldResult | None = None) -> float:
        """Return when the search must stop, to leave time for what follows it.

        Args:
            newcomer: A fold of the next trial, which counts only if it too can be fitted again.
        """
        if not self.members:  # a portfolio starts small, and a late model is better than none
            return math.inf if self._untried > 0 else self.extras_deadline()
        every_fold = self.members[0].job_seconds * self._folds / self._slots
        reruns = every_fold * (self.ablations + (0 if self._experiment.portfolio else 1))
        curves = min(CURVE_FITS * every_fold / self._folds, WINNER_CURVES_SHARE * self._seconds)
        folds = [member.results[-1] for member in self.members]  # in time order, the fullest
        winner = self._final_seconds(folds)
        if newcomer:
            beside = folds if self._experiment.ensemble else []
            winner = max(winner, self._final_seconds([*beside, newcomer]))
        return self.extras_deadline() - winner - reruns - curves - self._for_others

    def extras_deadline(self) -> float:
        """Return the deadline for optional fits: baselines, curves, the other trials' models."""
        size = sum(result.model_bytes for trial in self.members for result in trial.results)
        return self.end - min(self._closing + SECONDS_PER_MODEL_BYTE * size, self._seconds / 2)

    def is_short(self) -> bool:
        return monotonic() >= self.extras_deadline()

    def _final_seconds(self, folds: list[FoldResult]) -> float:
        """Estimate the time to fit a winner and to predict with it, from a fold of each member."""
        fits = [FINAL_FIT_MARGIN * size * fold.fit_time for fold in folds for size in self._refits]
        fitting = max([sum(fits) / self._slots, *fits])  # one fit cannot be shared
        models = 1 if self._refits else self._folds
        return fitting + models * self._predicted_folds * sum(fold.predict_time for fold in folds)


def _closing_seconds(problem: Problem, opening: float) -> float:
    """Estimate the work after the last fit. The `opening` seconds show the machine's pace."""
    rows, columns = problem.X.shape
    usual = CLOSING_SECONDS + columns * (SECONDS_PER_COLUMN + SECONDS_PER_CELL * rows)
    return min(max(usual, OPENING_SHARE * opening), MOST_SLOWDOWN * usual)
