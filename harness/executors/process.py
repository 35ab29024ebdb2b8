"""Starting and ending a worker process.

multiprocessing would not do: it runs a script's main module again, and it refuses to start
anything from inside a Dask worker.
"""

import os
import subprocess
import sys
import traceback
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import IO, Self

import psutil

import harness
from harness.collector import without_collecting
from harness.executors import ONE_THREAD


@dataclass(frozen=True)
class Process:
    system: psutil.Process
    requests: IO[bytes]
    replies: IO[bytes]

    @classmethod
    def spawn(cls) -> Self:
        """Start a new interpreter. On Linux it ends with the thread that calls this."""
        path = [os.environ.get("PYTHONPATH"), str(Path(harness.__file__).parents[1])]
        if Path(path[1] or "").name.endswith("-packages"):  # installed, so found unaided
            path.pop()
        started = psutil.Popen(
            [sys.executable, "-P", "-m", "harness.executors.child", str(os.getpid())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | ONE_THREAD | {"PYTHONPATH": os.pathsep.join(filter(None, path))},
            # Out of Ctrl-C's reach.
            process_group=0 if os.name == "posix" else None,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        return cls(started, started.stdin, started.stdout)

    @classmethod
    def fork(cls) -> Self:
        """Copy this process, with the libraries that it has imported."""
        from harness.executors.child import serve

        (job_pipe, requests), (replies, reply_pipe), parent = os.pipe(), os.pipe(), os.getpid()
        sys.stdout.flush()
        pid = os.fork()
        if pid == 0:
            try:
                os.setpgid(0, 0)
                serve(os.fdopen(job_pipe, "rb"), os.fdopen(reply_pipe, "wb"), parent)
            except Exception:
                traceback.print_exc()
            finally:
                os._exit(1)
        os.close(job_pipe)
        os.close(reply_pipe)
        return cls(psutil.Process(pid), os.fdopen(requests, "wb"), os.fdopen(replies, "rb"))

    def kill(self) -> None:
        """Kill the process, with whatever an estimator started."""
        with suppress(psutil.Error, OSError):
            if os.name == "posix" and self.system.is_running():
                with suppress(ProcessLookupError):  # just forked, and in no group of its own yet
                    os.killpg(self.system.pid, 9)
            elif self.system.is_running():
                for child in self.system.children(recursive=True):
                    with suppress(psutil.Error):
                        child.kill()
            self.system.kill()

    def reap(self) -> int:
        """End the process and return its exit status; for a signal, minus its number."""
        self.kill()
        for pipe in (self.requests, self.replies):
            with suppress(OSError):
                pipe.close()
        return int(self.system.wait() or 0)


def memory_of(pid: int) -> int:
    """Return the bytes that the process `pid` holds."""
    with suppress(psutil.Error):
        return psutil.Process(pid).memory_info().rss
    return 0


def prepare_to_fork() -> bool:
    """Import what workers need, once for all, if this process is then safe to copy."""
    single_threaded = all(os.environ.get(name) == "1" for name in ONE_THREAD)
    if sys.platform != "linux" or "numpy" in sys.modules or not single_threaded:
        return False
    os.environ.setdefault("JE_ARROW_MALLOC_CONF", "background_thread:false")
    with without_collecting():  # later collections would also copy the pages that forks share
        import_module("harness.evaluation.evaluator")
    return psutil.Process().num_threads() == 1
