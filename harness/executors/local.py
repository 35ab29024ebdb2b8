"""Worker processes on this machine."""

import os
import signal
import threading
import time
from concurrent.futures import Future
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self

import loky

if TYPE_CHECKING:
    from harness.evaluation.job import Job, Output
    from harness.evaluation.problem import Problem

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")

_workbench: Any = None  # inside a worker


class LocalExecutor:
    """Each worker is a pool of its own, so that one can be killed without harm to the others."""

    def __init__(self, workers: int | None) -> None:
        self.slots = min(workers or loky.cpu_count(), loky.cpu_count())
        self._idle = [_Worker() for _ in range(self.slots)]  # they import while we read the table
        self._busy: dict[Future[list[Output]], _Worker] = {}

    def load(self, problem: "Problem") -> None:
        self._problem = problem

    def submit(self, job: "Job") -> "Future[list[Output]]":
        for done in [future for future in self._busy if future.done()]:
            worker = self._busy.pop(done)
            if worker.alive:
                self._idle.append(worker)
        worker = self._idle.pop() if self._idle else _Worker()
        future = worker.submit(job, self._problem)
        self._busy[future] = worker
        return future

    def abandon(self, future: "Future[list[Output]]") -> None:
        self._busy.pop(future).kill()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: type[BaseException] | BaseException | TracebackType | None) -> None:
        for worker in (*self._idle, *self._busy.values()):
            worker.kill()


class _Worker:
    def __init__(self) -> None:
        self.alive = True
        self._problem: Problem | None = None
        self._pool = loky.ProcessPoolExecutor(1, env=ONE_THREAD)
        self._pool.submit(_start, os.getpid())

    def submit(self, job: "Job", problem: "Problem") -> "Future[list[Output]]":
        outcome: Future[list[Output]] = Future()
        news, self._problem = None if problem is self._problem else problem, problem
        self._pool.submit(_run, job, news).add_done_callback(lambda f: self._settle(f, outcome))
        return outcome

    def kill(self) -> None:
        self._pool.shutdown(kill_workers=True)

    def _settle(self, work: "Future[list[Output]]", outcome: "Future[list[Output]]") -> None:
        from harness.evaluation.job import FoldResult, Output

        if error := work.exception():
            self.alive = False
            outcome.set_result([Output(FoldResult(error=f"The worker process died: {error}"))])
        else:
            outcome.set_result(work.result())


def _start(coordinator: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the coordinator decides what Ctrl-C means
    os.dup2(2, 1)  # a chatty estimator must not spoil --json
    threading.Thread(target=_exit_with, args=[coordinator], daemon=True).start()
    import harness.evaluation.workbench  # noqa: F401


def _exit_with(coordinator: int) -> None:
    while os.getppid() == coordinator:
        time.sleep(0.2)
    os._exit(1)


def _run(job: "Job", problem: "Problem | None") -> "list[Output]":
    from harness.evaluation.workbench import Workbench

    global _workbench
    if problem is not None:
        _workbench = Workbench(problem)
    return _workbench.run(job)
