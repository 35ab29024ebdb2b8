"""The Scheduler hands jobs to the workers, unless the store already has their results."""

import math
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import chain
from time import monotonic
from typing import Any, Protocol

from cachetools import LRUCache

from harness.evaluation.problem import Problem
from harness.evaluation.trial import Candidate, FoldResult, Job, Output, Trial
from harness.model.model import Packed
from harness.model.predictions import Predictions
from harness.settings.experiment import Experiment

# A worker times its own fits. The coordinator allows this much more, for one that never starts.
STARTING_SECONDS = 300
RESTART_SECONDS = 1.0  # about what a new worker costs, so how long an unwanted job may go on


class Store(Protocol):
    """The finished fits of one problem. `storage.fits.FitStore` keeps them on disk."""

    @property
    def ledger(self) -> Any: ...
    @property
    def scope(self) -> str: ...
    def add(self, outputs: Sequence[tuple[Job, Output]]) -> None: ...
    def result(self, job: Job) -> FoldResult | None: ...
    def predictions(self, candidate: Candidate, fold: int) -> Predictions: ...
    def out_of_fold(self, trial: Trial) -> Predictions: ...
    def has_model(self, job: Job) -> bool: ...
    def model(self, job: Job) -> Packed: ...


WAKE_SECONDS = 0.2


def wait_for_any(futures: Sequence[Future[Any]], until: float = math.inf) -> set[Future[Any]]:
    """Return the `futures` that are done, once one is or the monotonic time `until` has come.

    It waits in short spells, since on Windows Ctrl-C cannot interrupt a wait for a thread's lock.
    """
    while True:
        left = max(0, until - monotonic())
        done = wait(futures, min(left, WAKE_SECONDS), FIRST_COMPLETED).done
        if done or not left:
            return done


class Executor(Protocol):
    """Runs jobs somewhere. A job whose process dies yields an Output with an error.

    `load` returns the context that each of a study's jobs is submitted with, so that several
    studies can use one executor at once, from threads of their own.
    """

    @property
    def slots(self) -> int: ...
    def load(self, problem: Problem, experiment: Experiment) -> Any: ...
    def submit(self, job: Job, context: Any) -> Future[list[Output]]: ...
    def abandon(self, future: Future[list[Output]]) -> None: ...


Starter = Callable[[Experiment], AbstractContextManager[Executor]]


@dataclass
class Running:
    answers: list[Job]
    expires: float
    wanted: bool = True


class Scheduler:
    def __init__(
        self, executor: Executor, store: Store, problem: Problem, experiment: Experiment
    ) -> None:
        self._loaded = executor.load(problem, experiment)
        self.executor, self.store, self.context = executor, store, problem.context
        self.count = 0
        self.alarm: Future[list[Output]] = Future()  # an exception set here ends any wait
        self._fit_seconds = experiment.search.fit_seconds
        self._running: dict[Future[list[Output]], Running] = {}
        self._recent: LRUCache[tuple[str, int], FoldResult] = LRUCache(4096)

    def result(self, job: Job) -> FoldResult | None:
        """Return the job's result, or None if the job is still to do."""
        result = self._recent.get(job.key) or self.store.result(job)
        if result is None:
            return None
        self._recent[job.key] = result
        lacks_model = job.keep_model and not result.error and not self.store.has_model(job)
        return None if lacks_model else result

    def advance(self, wanted: Iterable[Job], deadline: float = math.inf) -> None:
        """Give idle workers the first jobs that are still to do, and wait for any to finish."""
        claimed = {job.key for running in self._running.values() for job in running.answers}
        for job in wanted:
            if len(self._running) >= self.executor.slots:
                break
            if job.key not in claimed and self.result(job) is None:
                answers = job.answers(self.context)
                claimed.update(answer.key for answer in answers)
                future = self.executor.submit(job, self._loaded)
                self._running[future] = Running(
                    answers, monotonic() + self._fit_seconds + STARTING_SECONDS
                )
        if not self._running:
            return
        until = min(deadline, *(running.expires for running in self._running.values()))
        done = wait_for_any([*self._running, self.alarm], until)
        for future in done - {self.alarm}:
            self._keep(self._running.pop(future).answers, future.result())
        if self.alarm.done():
            self.alarm.result()
        self._abandon_overdue()

    def gather(
        self, jobs: Sequence[Job], deadline: float = math.inf, then: Sequence[Job] = ()
    ) -> list[FoldResult | None]:
        """Run the jobs and return their results.

        Args:
            jobs: The fits to wait for.
            deadline: When to stop waiting. An unfinished job's result is None.
            then: Fits for workers that would otherwise be idle.
        """
        missing = list(jobs)[::-1]
        while missing and monotonic() < deadline:
            if self.result(missing[-1]) is None:
                self.advance(chain(reversed(missing), then), deadline)
            else:
                missing.pop()
        return [self.result(job) for job in jobs]

    def release(self) -> None:
        """Mark every running job as unwanted, so that its worker is soon free."""
        for running in self._running.values():
            running.wanted, running.expires = False, monotonic() + RESTART_SECONDS

    def close(self) -> None:
        """Abandon the jobs that are still running."""
        while self._running:
            self.executor.abandon(self._running.popitem()[0])

    def _keep(self, answers: list[Job], outputs: list[Output]) -> None:
        self.count += 1
        pairs = list(zip(answers, outputs, strict=False))
        # A failure may be the machine's fault, so later commands try again.
        self.store.add([(job, output) for job, output in pairs if not output.result.error])
        self._recent.update({job.key: output.result for job, output in pairs})

    def _abandon_overdue(self) -> None:
        for future, running in list(self._running.items()):
            if monotonic() >= running.expires and not future.done():
                self.executor.abandon(future)
                del self._running[future]
                if running.wanted:
                    error = f"Timeout: a fit took over search.fit_seconds={self._fit_seconds:g}"
                    self._keep(running.answers, [Output(FoldResult(error=error))])
