"""Worker processes on this machine."""

import sys
from concurrent.futures import Future
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Self

import cloudpickle

from harness.executors.limits import usable_cores
from harness.executors.process import Process, prepare_to_fork
from harness.executors.worker import JobContext, Worker, outputs_of, take_idle

if TYPE_CHECKING:
    from harness.evaluation.job import Job, Output
    from harness.evaluation.problem import Problem
    from harness.settings.experiment import Experiment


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
        self._lock = Lock()

    def load(self, problem: "Problem", experiment: "Experiment") -> JobContext:
        import_path = [str(Path(folder).absolute()) for folder in sys.path]
        return JobContext(import_path, cloudpickle.dumps(problem), experiment.search.fit_seconds)

    def submit(self, job: "Job", context: JobContext) -> "Future[list[Output]]":
        pickled = cloudpickle.dumps(job)
        with self._lock:
            self._idle += [self._busy.pop(future) for future in list(self._busy) if future.done()]
            worker = take_idle(self._idle, context, self._memory_mb)
            try:
                future = worker.submit(pickled, context, outputs_of)
                self._busy[future] = worker
            except BaseException:  # such as Ctrl-C: the worker must still be ended on exit
                self._idle.append(worker)
                raise
        return future

    def abandon(self, future: "Future[list[Output]]") -> None:
        with self._lock:
            worker = None if future.done() else self._busy.pop(future)
        if worker:
            worker.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for worker in {*self._idle, *self._busy.values()}:
            worker.close()
