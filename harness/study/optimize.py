"""`optimize` runs a study and returns it. Whatever records the study subscribes as a callback."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import count
from time import monotonic

from harness.evaluation.problem import Problem
from harness.search.scheduler import Executor
from harness.search.study import Study
from harness.settings.experiment import Experiment
from harness.settings.objects import objects_in
from harness.storage.fits import FitStore
from harness.storage.identity import study_id
from harness.storage.ledger import Ledger
from harness.study.assess import assess, check_data
from harness.study.combine import combine, fit_winner
from harness.study.record import add_record
from harness.study.search import HOPELESS, search
from harness.study.session import Callback, Session, open_session

STAGES = (check_data, search, combine, fit_winner, assess, add_record)


def optimize(
    problem: Problem,
    experiment: Experiment,
    ledger: Ledger,
    executor: Executor,
    callbacks: Sequence[Callback] = (),
    stages: Sequence[Callable[[Session], None]] = STAGES,
    started: float | None = None,
) -> Study:
    """Run a study, or what an earlier call left of it.

    Args:
        problem: The rows, their split and the metric.
        experiment: The models, the search and its budget, as `preflight.prepare` returns them.
        ledger: Where fits and trials are kept, so that none is made twice.
        executor: The workers that fit.
        callbacks: The subscribers, called in order. With none, only the ledger is written.
        stages: What to run, for a caller that needs only part of a study.
        started: When `search.seconds` began, by `time.monotonic`. The default is now.
    """
    objects = objects_in(experiment.model_dump())
    problem = replace(problem, objects=objects) if objects else problem
    store = FitStore.of(ledger, problem, experiment)
    # A study whose every trial failed is not continued: what broke it may have been mended.
    ids = (study_id(store.scope, experiment, attempt) for attempt in count())
    identity = next(id_ for id_ in ids if not ledger.fact(id_, HOPELESS))
    study = Study(identity, experiment, problem, store, notes=list(problem.notes))
    with open_session(study, store, executor, callbacks, started or monotonic()) as session:
        for stage in stages:
            stage(session)
        for callback in callbacks:
            callback.on_finish(session)
    return study
