"""The copy of a study that Optuna and its dashboard read."""

import warnings
from bisect import bisect_left
from datetime import datetime
from itertools import accumulate
from time import sleep

import optuna
from filelock import FileLock
from optuna.exceptions import ExperimentalWarning
from optuna.storages import RDBStorage
from optuna.trial import FrozenTrial, TrialState
from sqlalchemy.exc import SQLAlchemyError

from harness.evaluation.trial import Trial
from harness.samplers.sampling import directions, frozen, objectives
from harness.search.study import Study
from harness.settings.location import Location, sqlite_file
from harness.settings.secrets import redact
from harness.space.space import Space
from harness.storage.faults import explained
from harness.storage.files import drafted, prepare_sqlite, reach

MOST_TRIALS = 2**24
STATES = {"complete": TrialState.COMPLETE, "stopped": TrialState.PRUNED, "failed": TrialState.FAIL}


class OptunaCopy:
    """Only closed trials are added, each in one transaction, so none is ever left running."""

    def __init__(self, location: Location, study: Study, space: Space) -> None:
        self._space, self._search = space, study.experiment.search
        self._url, self._name = location.optuna, study.optuna_name
        self._metrics = list(filter(None, [study.problem.metric.name, self._search.objective]))
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        with explained(self._url, (Exception,)):
            self._storage = _open_storage(location)
            self._open_study()
            # Optuna counts trials by reading them all, which takes seconds in a long study.
            self._count = bisect_left(range(MOST_TRIALS), True, key=self._lacks)

    def add(self, trial: Trial, run_id: str) -> None:
        """Copy a closed `trial`, with the id of its MLflow run, unless Optuna has it."""
        if trial.number >= self._count:
            with explained(self._url, (Exception,)):
                # A Study would keep each trial in memory.
                self._storage.create_new_trial(self._id, self._frozen(trial, run_id))
            self._count += 1

    def replace(self, trial: Trial, run_id: str) -> None:
        """Replace the `trial`'s copy. Optuna changes no closed trial, so all are rewritten."""
        with explained(self._url, (Exception,)):
            old = optuna.load_study(study_name=self._name, storage=self._storage)
            trials, attributes = old.get_trials(), old.user_attrs
            if trials[trial.number].state == STATES[trial.state]:
                return
            trials[trial.number] = self._frozen(trial, run_id)
            optuna.delete_study(study_name=self._name, storage=self._storage)
            new = self._open_study()
            new.add_trials(trials)
            for key, value in attributes.items():
                new.set_user_attr(key, value)

    def _open_study(self) -> optuna.Study:
        copy = optuna.create_study(
            storage=self._storage,
            study_name=self._name,
            directions=directions(self._search),
            load_if_exists=True,
        )
        self._id = self._storage.get_study_id_from_name(self._name)
        if not copy.metric_names:
            with warnings.catch_warnings(action="ignore", category=ExperimentalWarning):
                copy.set_metric_names(self._metrics)
        return copy

    def _frozen(self, trial: Trial, run_id: str) -> FrozenTrial:
        sums = enumerate(accumulate(trial.folds), 1)
        by_fold = self._search.race or self._search.method == "halving"
        # Without the scores of its lower rungs, the dashboard of a halving study is blank.
        on_rung = trial.state == "stopped" and trial.candidate.provisional
        scored = trial.state == "complete" or on_rung
        copy = frozen(
            trial,
            self._space,
            STATES[trial.state],
            objectives(trial, self._search) if scored else None,
            # The running mean by fold shows where a raced trial was stopped.
            intermediate_values={n: total / n for n, total in sums if by_fold},
            user_attrs={"mlflow_run_id": run_id}
            | ({"reason": redact(trial.reason)} if trial.reason else {}),
        )
        copy.datetime_start = datetime.fromtimestamp(trial.started)
        copy.datetime_complete = datetime.fromtimestamp(trial.ended)
        return copy

    def _lacks(self, number: int) -> bool:
        try:
            self._storage.get_trial_id_from_study_id_trial_number(self._id, number)
        except KeyError:
            return True
        return False


def _open_storage(location: Location) -> RDBStorage:
    with FileLock(location.private / "optuna.lock"):  # creating the tables twice crashes
        file = sqlite_file(location.optuna)
        if file:
            prepare_sqlite(file, lambda: drafted(RDBStorage))
        url, options = reach(location.optuna), {"pool_pre_ping": not file}  # a laptop may sleep
        try:
            return RDBStorage(url, options)
        except SQLAlchemyError:  # a teammate, whom our lock does not stop, is creating the tables
            sleep(2)
            return RDBStorage(url, options)
