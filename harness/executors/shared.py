"""One executor's workers, shared among studies that each run on a thread of their own."""

from concurrent.futures import Future
from threading import Condition
from typing import Any, Self

from harness.evaluation.problem import Problem
from harness.evaluation.trial import Job, Output
from harness.search.scheduler import Executor
from harness.settings.experiment import Experiment

RECHECK_SECONDS = 1  # a cluster may have gained a worker


class SharedPool:
    """Divides the workers evenly among the studies that have loaded their problem."""

    def __init__(self, executor: Executor) -> None:
        self.executor = executor
        self.shares: list[Share] = []
        self.running: set[Future[list[Output]]] = set()
        self.changed = Condition()

    def free(self, future: Future[list[Output]]) -> None:
        """Give the slot of a job that has ended to a study that waits for one."""
        with self.changed:
            self.running.discard(future)
            self.changed.notify_all()


class Share:
    """The executor that one study sees, for the length of a `with` block."""

    def __init__(self, pool: SharedPool) -> None:
        self._pool = pool

    @property
    def slots(self) -> int:
        pool = self._pool
        with pool.changed:
            each, spare = divmod(pool.executor.slots, len(pool.shares))
            return max(1, each + (pool.shares.index(self) < spare))

    def load(self, problem: Problem, experiment: Experiment) -> Any:
        context = self._pool.executor.load(problem, experiment)
        with self._pool.changed:
            self._pool.shares.append(self)
        return context

    def submit(self, job: Job, context: Any) -> Future[list[Output]]:
        pool = self._pool
        with pool.changed:
            while len(pool.running) >= pool.executor.slots:
                pool.changed.wait(RECHECK_SECONDS)
            future = pool.executor.submit(job, context)
            pool.running.add(future)
        future.add_done_callback(pool.free)
        return future

    def abandon(self, future: Future[list[Output]]) -> None:
        self._pool.executor.abandon(future)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._pool.changed:
            if self in self._pool.shares:
                self._pool.shares.remove(self)
