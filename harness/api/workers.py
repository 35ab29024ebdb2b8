"""Worker processes that stay between calls, since starting them takes seconds."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from threading import Lock
from time import time

from harness.errors import HarnessError
from harness.executors.start import start_executor
from harness.executors.worker import LocalExecutor
from harness.search.scheduler import Executor
from harness.settings.experiment import ExecutorSettings, Experiment
from harness.storage.own_code import named_modules, own_sources, source_files


@dataclass
class _Pool:
    executor: LocalExecutor
    started: float = field(default_factory=time)
    surroundings: object = None  # as the latest call left them

    def is_stale(self, experiment: Experiment, modules: Iterable[str]) -> bool:
        """Tell whether new workers would differ, by their surroundings or by the user's code."""
        sources = own_sources({*named_modules(experiment.model_dump()), *modules})
        edits = [file.stat().st_mtime for source in sources for file in source_files(source)]
        is_edited = max(edits, default=0) > self.started
        return is_edited or self.surroundings != _surroundings(experiment)


_idle: list[_Pool] = []  # at most one
_lock = Lock()
if hasattr(os, "register_at_fork"):  # a copy of this process has none of the pool's threads
    os.register_at_fork(after_in_child=_idle.clear)


@contextmanager
def workers_for(experiment: Experiment, modules: Iterable[str] = ()) -> Iterator[Executor]:
    """Yield the workers that an experiment asks for. Local ones are kept for the next call.

    Args:
        experiment: The settings.
        modules: Top-level modules that the workers will import, besides those that it names.
    """
    if experiment.executor != ExecutorSettings(memory_mb=experiment.executor.memory_mb):
        with start_executor(experiment) as executor:
            yield executor
        return
    pool = _swap(None)
    if pool and pool.is_stale(experiment, modules):
        pool = _close(pool)
    pool = pool or _Pool(LocalExecutor(experiment.workers, experiment.executor.memory_mb))
    try:
        yield pool.executor
    except BaseException as error:
        if not isinstance(error, HarnessError):  # after Ctrl-C, one may still be busy
            pool = _close(pool)
        raise
    finally:
        if pool:
            pool.surroundings = _surroundings(experiment)
            _close(_swap(pool))


def stop_workers() -> None:
    """End the workers that wait for another call, to free their memory. Python's exit does too."""
    _close(_swap(None))


def _swap(pool: _Pool | None) -> _Pool | None:
    with _lock:
        waiting = _idle.pop() if _idle else None
        _idle.extend([pool] if pool else [])
    return waiting


def _close(pool: _Pool | None) -> _Pool | None:
    if pool:
        pool.executor.__exit__()
    return None


def _surroundings(experiment: Experiment) -> object:
    return experiment.workers, experiment.executor, Path.cwd(), dict(os.environ)
