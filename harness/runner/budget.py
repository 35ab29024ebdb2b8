"""Sharing `search.seconds` between the search and all that must follow it."""

import math
from time import monotonic

from harness.evaluation.problem import Problem
from harness.evaluation.trial import Trial
from harness.settings.experiment import Experiment

CLOSING_SECONDS = 1.5  # to judge, report, register and exit
CLOSING_SECONDS_PER_CELL = 1e-7
WINNER_CURVES_SHARE = 0.08  # of the budget, at most
CURVE_FITS = 5  # for one fold of both curves, counted in full-size fits
LOGGING_SECONDS = 0.15  # for one trial's pictures and model


class Budget:
    """What follows the search is forecast from the fit times of the trials so far."""

    def __init__(
        self, experiment: Experiment, problem: Problem, slots: int, started: float
    ) -> None:
        self._experiment, self._slots, self._folds = experiment, slots, len(problem.folds)
        self._seconds = experiment.search.seconds or math.inf
        self.end = started + self._seconds
        self._closing = CLOSING_SECONDS + CLOSING_SECONDS_PER_CELL * problem.X.size
        self._leader: Trial | None = None
        self._for_others = 0.0

    def observe(self, trial: Trial) -> None:
        if trial.state != "complete":
            return
        if self._leader is None or trial.score > self._leader.score:
            self._leader = trial
        if self._experiment.log.trials == "all":
            self._for_others += (
                LOGGING_SECONDS + (1 + CURVE_FITS) * _job_seconds(trial)
            ) / self._slots

    def search_deadline(self) -> float:
        if self._leader is None:
            return self.extras_deadline()
        one_fit = _job_seconds(self._leader)
        every_fold = one_fit * self._folds / self._slots
        refits = {"folds": 0, "train": 1.4, "all": 1.8}[self._experiment.refit] * one_fit
        untuned = 0 if self._experiment.portfolio else every_fold
        curves = min(CURVE_FITS * every_fold, WINNER_CURVES_SHARE * self._seconds)
        return self.extras_deadline() - refits - untuned - curves - self._for_others

    def extras_deadline(self) -> float:
        """For fits that a study can do without: baselines, curves, the other trials' models."""
        return self.end - min(self._closing, self._seconds / 2)

    def is_short(self) -> bool:
        return monotonic() >= self.extras_deadline()


def _job_seconds(trial: Trial) -> float:
    return trial.fit_time + 3 * trial.predict_time  # training rows are scored too
