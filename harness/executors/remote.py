"""What runs on a Dask worker.

Dask can neither stop a running task nor survive its crash, so each job goes to a child process,
as it does locally. The Dask worker itself only passes bytes along.
"""

import socket
import sys
import weakref
from concurrent.futures import wait
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock, Thread

import psutil
from distributed import get_worker

from harness.executors.limits import usable_cores
from harness.executors.worker import JobContext, Reply, Worker
from harness.storage.files import write_atomically
from harness.storage.versions import versions

CANCEL_CHECK_SECONDS = 0.2


@dataclass(frozen=True, eq=False)
class Payload:
    """All that a study's jobs have in common; it travels to each Dask worker once."""

    problem: bytes
    code: dict[str, bytes]  # the user's own files, by their path below an import root
    fit_seconds: float
    memory_mb: float | None


@dataclass(frozen=True)
class Capacity:
    machine: tuple[str, tuple[int, ...]]  # equal for Dask workers that share their cores
    cores: int
    threads: int
    versions: dict[str, str]


def capacity(threads: int) -> Capacity:
    """Describe this Dask worker, which has this many `threads`."""
    affinity: list[int] = getattr(psutil.Process(), "cpu_affinity", list)()  # macOS has none
    machine = socket.gethostname(), tuple(affinity)
    return Capacity(machine, usable_cores(), threads, versions())


class _Pool:
    """A payload, unpacked, with the processes that hold it."""

    def __init__(self, payload: Payload) -> None:
        self._folder = TemporaryDirectory(prefix="harness-code-")
        for name, content in payload.code.items():
            write_atomically(Path(self._folder.name, name), content, durable=False)
        self.context = JobContext(
            [self._folder.name, *sys.path], payload.problem, payload.fit_seconds
        )
        self.idle: list[Worker] = []

    def close(self) -> None:
        for worker in self.idle:
            worker.close()
        self._folder.cleanup()


_pools: weakref.WeakKeyDictionary[Payload, _Pool] = weakref.WeakKeyDictionary()
_pools_lock = Lock()


def run_job(payload: Payload, job: bytes) -> Reply:
    """Do a pickled `job` in a child process that holds the `payload`."""
    pool, host = _pool_of(payload), get_worker()
    try:
        worker = pool.idle.pop()
    except IndexError:
        worker = Worker(payload.memory_mb)
    reply = worker.submit(job, pool.context, lambda reply: reply)
    key = host.get_current_task()
    while not wait([reply], CANCEL_CHECK_SECONDS).done:
        task = host.state.tasks.get(key)
        if task is None or task.state == "cancelled":  # abandoned, or the coordinator is gone
            worker.close()
            return reply.result()
    pool.idle.append(worker)
    return reply.result()


def _pool_of(payload: Payload) -> _Pool:
    with _pools_lock:
        if payload not in _pools:
            pool = _pools[payload] = _Pool(payload)
            # Dask drops the payload when the coordinator leaves, however it leaves.
            weakref.finalize(payload, _close_in_background, pool).atexit = False
        return _pools[payload]


def _close_in_background(pool: _Pool) -> None:
    with suppress(RuntimeError):  # at the Dask worker's own exit, which ends the children too
        Thread(target=pool.close).start()
