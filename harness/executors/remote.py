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
from harness.executors.worker import Reply, Setting, Worker
from harness.storage.versions import versions

CANCEL_CHECK_SECONDS = 0.2


@dataclass(frozen=True, eq=False)
class Cargo:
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
    affinity: list[int] = getattr(psutil.Process(), "cpu_affinity", list)()  # macOS has none
    machine = socket.gethostname(), tuple(affinity)
    return Capacity(machine, usable_cores(), threads, versions())


class _Site:
    """A cargo, unpacked, with the processes that hold it."""

    def __init__(self, cargo: Cargo) -> None:
        self._folder = TemporaryDirectory(prefix="harness-code-")
        for name, content in cargo.code.items():
            (file := Path(self._folder.name, name)).parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
        self.setting = Setting([self._folder.name, *sys.path], cargo.problem, cargo.fit_seconds)
        self.idle: list[Worker] = []

    def close(self) -> None:
        for worker in self.idle:
            worker.close()
        self._folder.cleanup()


_sites: weakref.WeakKeyDictionary[Cargo, _Site] = weakref.WeakKeyDictionary()
_sites_lock = Lock()


def run_job(cargo: Cargo, job: bytes) -> Reply:
    site, host = _site_of(cargo), get_worker()
    try:
        worker = site.idle.pop()
    except IndexError:
        worker = Worker(cargo.memory_mb)
    reply = worker.submit(job, site.setting, lambda reply: reply)
    key = host.get_current_task()
    while not wait([reply], CANCEL_CHECK_SECONDS).done:
        task = host.state.tasks.get(key)
        if task is None or task.state == "cancelled":  # abandoned, or the coordinator is gone
            worker.close()
            return reply.result()
    site.idle.append(worker)
    return reply.result()


def _site_of(cargo: Cargo) -> _Site:
    with _sites_lock:
        if cargo not in _sites:
            site = _sites[cargo] = _Site(cargo)
            # Dask drops the cargo when the coordinator leaves, however it leaves.
            weakref.finalize(cargo, _close_aside, site).atexit = False
        return _sites[cargo]


def _close_aside(site: _Site) -> None:
    with suppress(RuntimeError):  # at the Dask worker's own exit, which ends the children too
        Thread(target=site.close).start()
