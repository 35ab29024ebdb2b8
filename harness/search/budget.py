"""Sharing `search.seconds` between the search and all that must follow it."""

import math
from time import monotonic

from harness.evaluation.problem import Problem
from harness.evaluation.trial import Trial, family_bests
from harness.settings.experiment import Experiment

CLOSING_SECONDS = 1.3  # to register, report and exit
SECONDS_PER_CELL = 1e-7  # to assess and archive
SECONDS_PER_MODEL_BYTE = 8e-9  # to assemble, log and archive the winner
LOGGING_SECONDS = 0.15  # for one trial's pictures and model
CURVE_FITS = 5  # for one fold of both curves, counted in full-size fits
FINAL_FIT_MARGIN = 1.15  # a fit's time grows a little faster than its rows
GREEDY_MEMBERS = 2  # of a family, that a greedy ensemble usually takes
WINNER_CURVES_SHARE = 0.06  # of the budget, at most


class Budget:
    """Forecasts, from the trials so far, how long the work after the search will take."""

    def __init__(
        self, experiment: Experiment, problem: Problem, slots: int, started: float
    ) -> None:
        self._experiment, self._slots, self._folds = experiment, slots, len(problem.folds)
        self._holdout_folds = len(problem.holdout) / len(problem.folds[0].validation)
        fold_rows = len(problem.folds[-1].train)
        train, every = len(problem.train) / fold_rows, len(problem.y) / fold_rows
        self._refit_share = {"folds": 0, "train": train, "all": train + every}[experiment.refit]
        self._seconds = experiment.search.seconds or math.inf
        self.started, self.end = started, started + self._seconds
        self._closing = CLOSING_SECONDS + SECONDS_PER_CELL * problem.X.size
        self._best: list[Trial] = []  # of each family
        self._members: list[Trial] = []  # that the winner is likely to be made of, best first
        self._for_others = 0.0
        self.ablations = 0  # how often the best trial is to be run again, without some columns

    def observe(self, trial: Trial) -> None:
        """Update the forecast with a closed trial."""
        if trial.state != "complete":
            return
        ensembles = self._experiment.ensemble
        is_greedy = any(ensemble.method == "greedy" for ensemble in ensembles)
        self._best = family_bests([*self._best, trial], GREEDY_MEMBERS if is_greedy else 1)
        self._members = self._best[: None if ensembles else 1]
        if self._experiment.log.trials == "all":
            seconds = LOGGING_SECONDS + (1 + CURVE_FITS) * _job_seconds(trial)
            self._for_others += seconds / self._slots

    def search_deadline(self) -> float:
        """Return when the search must stop, to leave time for what follows it."""
        if not self._best:
            return self.extras_deadline()
        every_fold = _job_seconds(self._members[0]) * self._folds / self._slots
        reruns = every_fold * (self.ablations + (0 if self._experiment.portfolio else 1))
        curves = min(CURVE_FITS * every_fold, WINNER_CURVES_SHARE * self._seconds)
        finals = [self._final_seconds(member) for member in self._members]
        winner = max(sum(finals) / self._slots, 0.6 * max(finals))  # one fit cannot be shared
        return self.extras_deadline() - winner - reruns - curves - self._for_others

    def extras_deadline(self) -> float:
        """Return the deadline for optional fits: baselines, curves, the other trials' models."""
        size = sum(result.model_bytes for trial in self._members for result in trial.results)
        return self.end - min(self._closing + SECONDS_PER_MODEL_BYTE * size, self._seconds / 2)

    def curve_folds(self, trial: Trial) -> int:
        """Count the folds of the trial's curves that there is time for; at least one."""
        left = (self.extras_deadline() - monotonic()) * self._slots
        return int(max(1, min(self._folds, left / (CURVE_FITS * _job_seconds(trial)))))

    def is_short(self) -> bool:
        return monotonic() >= self.extras_deadline()

    def _final_seconds(self, trial: Trial) -> float:
        """Estimate the time to fit the trial's final model and predict the holdout with it."""
        last = trial.results[-1]  # in time order, the fullest fold
        models = self._folds if self._experiment.refit == "folds" else 1
        fitting = FINAL_FIT_MARGIN * self._refit_share * last.fit_time
        return fitting + models * self._holdout_folds * last.predict_time


def _job_seconds(trial: Trial) -> float:
    return trial.fit_time + 2 * trial.predict_time  # training rows are scored too
