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
from harness.executors.worker import JobContext, Reply, Worker, take_idle
from harness.storage.files import write_atomically
from harness.storage.versions import versions

CANCEL_CHECK_SECONDS = 0.2


@dataclass(frozen=True, eq=False)
class Setup:
    """What a child process starts with. Studies that have one setup use the same processes."""

    code: dict[str, bytes]  # the user's own files, by their path below an import root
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
    """A setup, unpacked, with the processes that hold it."""

    def __init__(self, setup: Setup) -> None:
        self._folder = TemporaryDirectory(prefix="harness-code-")
        for name, content in setup.code.items():
            write_atomically(Path(self._folder.name, name), content, durable=False)
        self.import_path = [self._folder.name, *sys.path]
        self.idle: list[Worker] = []

    def close(self) -> None:
        for worker in self.idle:
            worker.close()
        self._folder.cleanup()


_pools: weakref.WeakKeyDictionary[Setup, _Pool] = weakref.WeakKeyDictionary()
_pools_lock = Lock()


def run_job(setup: Setup, context: JobContext, job: bytes) -> Reply:
    """Do a pickled `job` of the study with this `context`, in a child process with this `setup`."""
    pool, host = _pool_of(setup), get_worker()
    with _pools_lock:
        context.import_path[:] = pool.import_path  # the coordinator cannot know it
        worker = take_idle(pool.idle, context, setup.memory_mb)
    reply = worker.submit(job, context, lambda reply: reply)
    key = host.get_current_task()
    while not wait([reply], CANCEL_CHECK_SECONDS).done:
        task = host.state.tasks.get(key)
        if task is None or task.state == "cancelled":  # abandoned, or the coordinator is gone
            worker.close()
            return reply.result()
    with _pools_lock:
        pool.idle.append(worker)
    return reply.result()


def _pool_of(setup: Setup) -> _Pool:
    with _pools_lock:
        if setup not in _pools:
            pool = _pools[setup] = _Pool(setup)
            # Dask drops the setup when the coordinator leaves, however it leaves.
            weakref.finalize(setup, _close_in_background, pool).atexit = False
        return _pools[setup]


def _close_in_background(pool: _Pool) -> None:
    with suppress(RuntimeError):  # at the Dask worker's own exit, which ends the children too
        Thread(target=pool.close).start()
