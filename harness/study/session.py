"""A Session: one command's hold on a study, with the tools that every stage needs."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from itertools import count

from harness.evaluation.problem import Problem
from harness.model.predictors import Stack, Vote
from harness.search.budget import Budget
from harness.search.scheduler import Executor, Scheduler
from harness.search.study import Study
from harness.settings.experiment import Experiment
from harness.settings.location import Location
from harness.space.space import Space
from harness.storage.faults import explained
from harness.storage.fits import FitStore
from harness.storage.identity import fit_scope, study_id
from harness.storage.ledger import Ledger
from harness.storage.locking import Holder, hold
from harness.study.progress import Progress
from harness.study.recorder import Recorder


@dataclass
class Session:
    study: Study
    space: Space
    fits: Scheduler
    budget: Budget
    recorder: Recorder
    progress: Progress
    location: Location
    combiners: dict[int, Vote | Stack] = field(default_factory=dict)  # by ensemble's number


@contextmanager
def open_session(
    experiment: Experiment, space: Space, problem: Problem, executor: Executor, progress: Progress
) -> Iterator[Session]:
    location = Location.of(experiment)
    kept = FitStore(Ledger(location.private), fit_scope(problem, experiment))
    # A study whose every trial failed is not continued: what broke it may have been mended.
    ids = (study_id(kept.scope, experiment, attempt) for attempt in count())
    identity = next(id_ for id_ in ids if not kept.ledger.fact(id_, "hopeless"))
    study = Study(identity, experiment, problem, kept, notes=list(problem.notes))
    holder = Holder.this_process(kept.ledger.id)
    fits = Scheduler(executor, kept, problem, experiment.search.fit_seconds)
    budget = Budget(experiment, problem, executor.slots, progress.started)
    with hold(location.private, identity, holder, progress.say) as hold_file:
        recorder = Recorder(location, study, space, holder, hold_file, fits.alarm)
        status = "FAILED"
        try:
            with closing(fits), explained(location.folder):
                yield Session(study, space, fits, budget, recorder, progress, location)
            recorder.flush()
            status = "FINISHED"
        except KeyboardInterrupt:
            status = "KILLED"
            raise
        finally:
            study.fits = fits.count
            recorder.close(status)
