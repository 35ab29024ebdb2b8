"""A Session holds a running study and its tools. Callbacks subscribe to it."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from harness.evaluation.trial import Job, Trial
from harness.model.predictions import Stack, Vote
from harness.search.budget import Budget
from harness.search.scheduler import Executor, Scheduler
from harness.search.study import Study
from harness.space.space import Space
from harness.storage.faults import explained
from harness.storage.fits import FitStore
from harness.storage.locking import Holder, hold


class Callback:
    """A subscriber to a study. Subclasses override the events that they need."""

    def on_message(self, text: str) -> None:
        """Receive a line that is meant for the user."""

    def around_study(self, session: "Session") -> AbstractContextManager[object]:
        """Return a context that stays open while the study runs, and sees how it ends."""
        return nullcontext()

    def around_search(self, session: "Session", limit: float) -> AbstractContextManager[object]:
        """Return a context that stays open while new trials run, up to `limit` in all."""
        return nullcontext()

    def on_trial(self, session: "Session", trial: Trial) -> None:
        """Receive each trial in order: the stored ones, the new ones, then the ensembles."""

    def upcoming_jobs(self, session: "Session") -> list[Job]:
        """Name the fits that `on_finish` will want, so that idle workers can start on them."""
        return []

    def on_finish(self, session: "Session") -> None:
        """Receive the study once all its stages have run."""


@dataclass
class Session:
    study: Study
    store: FitStore
    space: Space
    scheduler: Scheduler
    budget: Budget
    callbacks: Sequence[Callback]
    holder: Holder
    hold_file: Path
    combiners: dict[int, Vote | Stack] = field(default_factory=dict)  # by ensemble's number
    ablations: list[tuple[str, ...]] = field(default_factory=list)  # columns to score without

    def publish(self, trial: Trial) -> None:
        """Pass a trial to every callback."""
        for callback in self.callbacks:
            callback.on_trial(self, trial)


@contextmanager
def open_session(
    study: Study, store: FitStore, executor: Executor, callbacks: Sequence[Callback], started: float
) -> Iterator[Session]:
    """Lock the study, and attach the workers and callbacks to it.

    Args:
        study: The study to run.
        store: Its fits.
        executor: The workers that fit.
        callbacks: The subscribers, in order.
        started: When the time budget began, by `time.monotonic`.
    """

    def say(text: str) -> None:
        for callback in callbacks:
            callback.on_message(text)

    experiment, problem, ledger = study.experiment, study.problem, store.ledger
    scheduler = Scheduler(executor, store, problem, experiment)
    budget = Budget(experiment, problem, executor.slots, started)
    holder = Holder.this_process(ledger.id)
    with hold(ledger.folder, study.id, holder, say) as file, ExitStack() as contexts:
        space = Space(experiment)
        session = Session(study, store, space, scheduler, budget, callbacks, holder, file)
        for callback in callbacks:
            contexts.enter_context(callback.around_study(session))
        with closing(scheduler), explained(ledger.folder.parent):
            yield session
    study.fits = scheduler.count
