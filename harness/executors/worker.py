"""Worker processes on this machine. Each does one job at a time, and may die without harm to us."""

import math
import pickle
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Lock
from time import monotonic
from typing import TYPE_CHECKING, Self, TypeVar

import cloudpickle

from harness.executors.limits import free_memory, usable_cores
from harness.executors.process import Process, memory_of, prepare_to_fork

if TYPE_CHECKING:
    from harness.evaluation.trial import Output

T = TypeVar("T")
MEGABYTE = 2**20
WATCH_SECONDS = 0.05
MOST_OF_FREE_MEMORY = 0.75  # counting a worker's own as free, so the largest is stopped first
FROM_OUTSIDE = (-9, -15)  # SIGKILL and SIGTERM: no fit sends itself these

Reply = bytes | str  # the pickled outputs, or why there are none


if TYPE_CHECKING:
    from harness.evaluation.problem import Problem
    from harness.evaluation.trial import Job, Output
    from harness.settings.experiment import Experiment


@dataclass(frozen=True, eq=False)
class JobContext:
    """What the jobs of one study have in common."""

    import_path: list[str]
    problem: bytes
    fit_seconds: float


class Worker:
    def __init__(self, memory_mb: float | None = None, forked: Process | None = None) -> None:
        self._memory_mb, self._process = memory_mb, forked
        self.context: JobContext | None = None  # that the process has
        self._stopped_for = ""  # why we killed the process
        self._busy = False
        self._pid = 0  # of what fits: on Windows, the process that we start only launches it
        self._began = math.inf  # when the fit did: starting a process does not count
        self._closed = threading.Event()
        self._thread = ThreadPoolExecutor(1, "worker")
        self._thread.submit(self._live_process)  # it imports while we read the table
        threading.Thread(target=self._watch, daemon=True).start()

    def submit(self, job: bytes, context: JobContext, read: Callable[[Reply], T]) -> Future[T]:
        """Start a job.

        Args:
            job: The pickled job.
            context: What it shares with the study's other jobs.
            read: Turns the reply into the future's result.
        """
        return self._thread.submit(lambda: read(self._run(job, context)))

    def close(self) -> None:
        """Stop the job, if there is one, and end the process."""
        self._closed.set()
        self._stop("The job was abandoned")
        self._thread.submit(self._reap)
        self._thread.shutdown()

    def _run(self, job: bytes, context: JobContext) -> Reply:
        for _ in range(2):  # a process that someone else killed says nothing about the job
            process = self._live_process()
            if process is None:
                return "The job was abandoned"
            changed = None if context is self.context else (context.import_path, context.problem)
            self.context, self._began, self._busy = context, math.inf, True
            with suppress(EOFError, OSError, pickle.UnpicklingError):
                pickle.dump((changed, job), process.requests)
                process.requests.flush()
                reply = pickle.load(process.replies)
                if isinstance(reply, int):
                    self._pid, self._began = reply, monotonic()
                    reply = pickle.load(process.replies)
                self._busy = False
                return reply
            self._busy = False
            status = self._reap()
            if self._stopped_for or status not in FROM_OUTSIDE:
                break
        return self._stopped_for or _cause_of_death(status)

    def _live_process(self) -> Process | None:
        if self._stopped_for:
            self._reap()
            self._stopped_for = ""
        if self._process is None and not self._closed.is_set():
            self._process = Process.spawn()
        return None if self._closed.is_set() else self._process

    def _reap(self) -> int:
        process, self._process, self.context = self._process, None, None
        self._pid = 0
        return process.reap() if process else 0

    def _stop(self, reason: str) -> None:
        self._stopped_for = reason
        process = self._process
        if process:
            process.kill()

    def _watch(self) -> None:
        while not self._closed.wait(WATCH_SECONDS):
            process, context = self._process, self.context
            if not (self._busy and process and context):
                continue
            if monotonic() - self._began > context.fit_seconds:
                self._stop(f"Timeout: a fit took over search.fit_seconds={context.fit_seconds:g}")
            elif excess := overuse(memory_of(self._pid or process.system.pid), self._memory_mb):
                self._stop(excess)


def take_idle(idle: list[Worker], context: JobContext, memory_mb: float | None) -> Worker:
    """Take a worker out of `idle`, if possible one that holds the `context`; or start a new one.

    Args:
        idle: The workers without a job.
        context: What the job shares with its study's others.
        memory_mb: The limit of a new worker.
    """
    idle.sort(key=lambda worker: worker.context is context)
    return idle.pop() if idle else Worker(memory_mb)


def overuse(used: int, memory_mb: float | None) -> str | None:
    """Say why a worker that holds `used` bytes must stop, given the limit `memory_mb`, if any."""
    if memory_mb and used > memory_mb * MEGABYTE:
        return f"Out of memory: a fit took over executor.memory_mb={memory_mb:g}"
    if not memory_mb and used > MOST_OF_FREE_MEMORY * (used + free_memory()):
        return (
            f"Out of memory: a fit took {used // MEGABYTE} MB, most of what was free. "
            "Use fewer workers, or set the limit with executor.memory_mb"
        )
    return None


def outputs_of(reply: Reply) -> "list[Output]":
    """Read a worker's `reply`: its outputs, or one output that holds the failure."""
    from harness.evaluation.trial import FoldResult, Output

    return [Output(FoldResult(error=reply))] if isinstance(reply, str) else pickle.loads(reply)


def _cause_of_death(status: int) -> str:
    if status >= 0:
        return f"The worker process died: it exited with status {status}"
    hint = ", perhaps by the system for want of memory" * (status == -9)
    return f"The worker process died: it was killed by {signal.Signals(-status).name}{hint}"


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
