"""Worker processes on this machine."""

import math
import sys
from concurrent.futures import Future
from pathlib import Path
from typing import TYPE_CHECKING, Self

import cloudpickle

from harness.executors.limits import usable_cores
from harness.executors.process import Process, prepare_to_fork
from harness.executors.worker import JobContext, Worker, outputs_of

if TYPE_CHECKING:
    from harness.evaluation.job import Job, Output
    from harness.evaluation.problem import Problem


class LocalExecutor:
    """Runs jobs in worker processes.

    Args:
        workers: How many; by default one for each usable core.
        memory_mb: The most that one may hold; by default most of what is free.
    """

    def __init__(self, workers: int | None, memory_mb: float | None = None) -> None:
        self.slots = min(workers or usable_cores(), usable_cores())
        self._memory_mb = memory_mb
        forking = prepare_to_fork()
        # All forks come before the first Worker, which starts threads.
        processes = [Process.fork() if forking else None for _ in range(self.slots)]
        self._idle = [Worker(memory_mb, process) for process in processes]
        self._busy: dict[Future[list[Output]], Worker] = {}

    def load(self, problem: "Problem", fit_seconds: float = math.inf) -> None:
        import_path = [str(Path(folder).absolute()) for folder in sys.path]
        self._context = JobContext(import_path, cloudpickle.dumps(problem), fit_seconds)

    def submit(self, job: "Job") -> "Future[list[Output]]":
        self._idle += [self._busy.pop(future) for future in list(self._busy) if future.done()]
        pickled = cloudpickle.dumps(job)
        if not self._idle:
            self._idle.append(Worker(self._memory_mb))
        future = self._idle[-1].submit(pickled, self._context, outputs_of)
        self._busy[future] = self._idle.pop()
        return future

    def abandon(self, future: "Future[list[Output]]") -> None:
        if not future.done():
            self._busy.pop(future).close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for worker in {*self._idle, *self._busy.values()}:
            worker.close()
