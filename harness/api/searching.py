"""Running the search stage alone, on an EstimatorProblem."""

import math
import warnings
from concurrent.futures import Future
from contextlib import AbstractContextManager, closing, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from harness.errors import SearchError
from harness.evaluation.evaluator import FoldEvaluator
from harness.evaluation.job import Job, Output
from harness.evaluation.problem import Problem
from harness.evaluation.trial import Trial, ranked
from harness.executors.start import start_executor
from harness.samplers.proposers import make_proposer, trial_limit
from harness.search.loop import Search
from harness.search.scheduler import Executor, Scheduler
from harness.search.study import Links
from harness.settings.experiment import Experiment
from harness.settings.location import Location
from harness.settings.secrets import redact
from harness.space.space import Space
from harness.storage.fits import FitStore
from harness.storage.ledger import Ledger
from harness.study.optimize import search
from harness.study.progress import Progress
from harness.study.session import open_session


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
        """Every job is over by the time it is submitted."""


def executor_for(experiment: Experiment) -> AbstractContextManager[Any]:
    return nullcontext(InThisProcess()) if experiment.workers == 1 else start_executor(experiment)


def tracked_trials(
    problem: Problem, experiment: Experiment, executor: Executor, quiet: bool
) -> tuple[list[Trial], Links]:
    space = Space(experiment)
    proposer = make_proposer(experiment, space, problem)
    try:
        with open_session(experiment, space, problem, executor, Progress(quiet)) as session:
            search(session, proposer)
            session.recorder.later(lambda runs: runs.log_outcome())
    except SearchError:
        if ranked(session.study.trials):
            raise
    return session.study.trials, session.study.links


def log_best(experiment: Experiment, run_id: str, estimator: Any) -> str | None:
    """The model's URI. A failure must not cost the user a finished search."""
    from harness.tracking.models import log_estimator

    try:
        return log_estimator(Location.of(experiment), run_id, estimator)
    except Exception as error:
        warnings.warn(redact(f"best_estimator_ could not be logged: {error}"), stacklevel=3)
        return None


def untracked_trials(problem: Problem, experiment: Experiment, executor: Executor) -> list[Trial]:
    space, settings = Space(experiment), experiment.search
    proposer = make_proposer(experiment, space, problem)
    with TemporaryDirectory() as folder, closing(Ledger(Path(folder))) as ledger:
        fits = Scheduler(executor, FitStore(ledger, "only"), problem, settings.fit_seconds)
        loop = Search.of(proposer, fits, problem, experiment)
        return list(loop.run([], trial_limit(settings, space), lambda: math.inf))
