"""The copy of a study that Optuna and its dashboard read."""

import warnings
from datetime import datetime
from itertools import accumulate

import optuna
from filelock import FileLock
from optuna.trial import TrialState

from harness.engine.study import Study
from harness.evaluation.trial import Trial
from harness.search.distributions import directions, frozen, objectives
from harness.settings.location import SQLITE, Location
from harness.space.space import Space

STATES = {"complete": TrialState.COMPLETE, "stopped": TrialState.PRUNED, "failed": TrialState.FAIL}


class OptunaCopy:
    """Only closed trials are added, each in one transaction, so none is ever left running."""

    def __init__(self, location: Location, study: Study, space: Space) -> None:
        self._space, self._search = space, study.experiment.search
        waits = {"connect_args": {"timeout": 60}} if location.optuna.startswith(SQLITE) else None
        with FileLock(location.private / "optuna.lock"):  # creating the tables twice crashes
            storage = optuna.storages.RDBStorage(location.optuna, waits)
        self._study = optuna.create_study(
            storage=storage,
            study_name=study.optuna_name,
            directions=directions(self._search),
            load_if_exists=True,
        )
        self._count = storage.get_n_trials(storage.get_study_id_from_name(study.optuna_name))
        if not self._count:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
                names = [study.problem.metric.name, self._search.objective]
                self._study.set_metric_names([name for name in names if name])

    def add(self, trial: Trial, run_id: str) -> None:
        if trial.number < self._count:
            return
        sums = enumerate(accumulate(trial.folds), 1)
        copy = frozen(
            trial,
            self._space,
            STATES[trial.state],
            objectives(trial, self._search) if trial.state == "complete" else None,
            # The running mean by fold shows where a raced trial was stopped.
            intermediate_values={n: total / n for n, total in sums if self._search.race},
            user_attrs={"mlflow_run_id": run_id}
            | ({"reason": trial.reason} if trial.reason else {}),
        )
        copy.datetime_start = datetime.fromtimestamp(trial.started)
        copy.datetime_complete = datetime.fromtimestamp(trial.ended)
        self._study.add_trial(copy)
        self._count += 1
