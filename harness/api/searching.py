"""Running the search stage alone, on an EstimatorProblem."""

import warnings
from concurrent.futures import Future
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from harness.api.problem import EstimatorProblem
from harness.api.workers import workers_for
from harness.errors import SearchError
from harness.evaluation.evaluator import FoldEvaluator
from harness.evaluation.problem import Problem
from harness.evaluation.trial import Job, Output, Trial
from harness.model.model import pickled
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

    def load(self, problem: Problem, experiment: Experiment) -> FoldEvaluator:
        return FoldEvaluator(problem)

    def submit(self, job: Job, context: FoldEvaluator) -> Future[list[Output]]:
        future: Future[list[Output]] = Future()
        future.set_result(context.run(job))
        return future

    def abandon(self, future: Future[list[Output]]) -> None:
        """Do nothing: every job is over by the time it is submitted."""


class StudyHolder(Callback):
    """Keeps hold of the study, whose trials are wanted even if they all fail."""

    def on_trial(self, session: Session, trial: Trial) -> None:
        self.study = session.study


def search_trials(
    problem: EstimatorProblem, experiment: Experiment, tracked: bool, quiet: bool
) -> tuple[list[Trial], Links | None]:
    """Run the search stage alone. Return its trials, and its links if it is tracked.

    Args:
        problem: What to search.
        experiment: The space, the sampler, the workers and the store.
        tracked: Whether to write to MLflow, Optuna and the store's ledger.
        quiet: Whether to hide the progress.
    """
    holder, recorder = StudyHolder(), Recorder()
    callbacks = [
        holder,
        Progress(quiet),
        *([recorder, OptunaRecorder(recorder)] if tracked else []),
    ]
    with _executor(problem, experiment) as executor, TemporaryDirectory() as scratch:
        ledger = Ledger(Location.of(experiment).private if tracked else Path(scratch))
        with closing(ledger), suppress(SearchError):
            optimize(problem, experiment, ledger, executor, callbacks, stages=[search])
    return holder.study.trials, holder.study.links if tracked else None


def _executor(
    problem: EstimatorProblem, experiment: Experiment
) -> AbstractContextManager[Executor]:
    if experiment.workers == 1:
        return nullcontext(InThisProcess())
    call = problem.call
    _, modules = pickled((call.estimator, call.parameters, [s.scorer for s in call.scorings]))
    return workers_for(experiment, modules)


def log_best(experiment: Experiment, run_id: str, estimator: Any) -> str | None:
    """Log the estimator and return its URI. A failure only warns, to save the finished search.

    Args:
        experiment: The settings.
        run_id: The run of the best trial.
        estimator: The refitted estimator.
    """
    from harness.tracking.models import log_estimator

    try:
        return log_estimator(Location.of(experiment), run_id, estimator)
    except Exception as error:
        warnings.warn(redact(f"best_estimator_ could not be logged: {error}"), stacklevel=3)
        return None
