"""Running the search stage alone, on an EstimatorProblem."""

import math
import warnings
from concurrent.futures import Future
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from harness.errors import SearchError
from harness.evaluation.evaluator import FoldEvaluator
from harness.evaluation.job import Job, Output
from harness.evaluation.problem import Problem
from harness.evaluation.trial import Trial
from harness.executors.start import start_executor
from harness.search.scheduler import Executor
from harness.search.study import Links
from harness.settings.experiment import Experiment
from harness.settings.location import Location
from harness.settings.secrets import redact
from harness.storage.ledger import Ledger
from harness.study.optimize import optimize
from harness.study.progress import Progress
from harness.study.recorder import OptunaRecorder, Recorder
from harness.study.search import search
from harness.study.session import Callback, Session


class InThisProcess:
    """An executor with no workers, for `n_jobs=None`."""

    slots = 1

    def load(self, problem: Problem, fit_seconds: float = math.inf) -> None:
        self._evaluator = FoldEvaluator(problem)

    def submit(self, job: Job) -> Future[list[Output]]:
        future: Future[list[Output]] = Future()
        future.set_result(self._evaluator.run(job))
        return future

    def abandon(self, future: Future[list[Output]]) -> None:
        """Do nothing: every job is over by the time it is submitted."""


class KeepStudy(Callback):
    """Keeps hold of the study, whose trials are wanted even if they all fail."""

    def on_trial(self, session: Session, trial: Trial) -> None:
        self.study = session.study


def executor_for(experiment: Experiment) -> AbstractContextManager[Any]:
    return nullcontext(InThisProcess()) if experiment.workers == 1 else start_executor(experiment)


def tracked_trials(
    problem: Problem, experiment: Experiment, executor: Executor, quiet: bool
) -> tuple[list[Trial], Links]:
    """Run the search stage alone, with MLflow and Optuna. Return its trials and its links."""
    kept, recorder = KeepStudy(), Recorder()
    callbacks = [kept, Progress(quiet), recorder, OptunaRecorder(recorder)]
    with suppress(SearchError):
        ledger = Ledger(Location.of(experiment).private)
        optimize(problem, experiment, ledger, executor, callbacks, stages=[search])
    return kept.study.trials, kept.study.links


def untracked_trials(problem: Problem, experiment: Experiment, executor: Executor) -> list[Trial]:
    """Run the search stage alone, leaving no record. Return its trials."""
    kept = KeepStudy()
    with (
        TemporaryDirectory() as folder,
        closing(Ledger(Path(folder))) as ledger,
        suppress(SearchError),
    ):
        optimize(problem, experiment, ledger, executor, [kept], stages=[search])
    return kept.study.trials


def log_best(experiment: Experiment, run_id: str, estimator: Any) -> str | None:
    """Log the estimator and return its URI. A failure only warns, to save the finished search."""
    from harness.tracking.models import log_estimator

    try:
        return log_estimator(Location.of(experiment), run_id, estimator)
    except Exception as error:
        warnings.warn(redact(f"best_estimator_ could not be logged: {error}"), stacklevel=3)
        return None
