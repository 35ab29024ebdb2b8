"""What runs inside a worker process: read a job, do it, write its outputs."""

import ctypes
import io
import os
import pickle
import signal
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NoReturn

from harness.collector import without_collecting

PR_SET_PDEATHSIG = 1


def serve(requests: BinaryIO, replies: BinaryIO, parent: int) -> NoReturn:
    """Do jobs until the coordinator goes away.

    Args:
        requests: Pickled jobs, each after the import path and the pickled problem if those are new.
        replies: Takes our process id when a fit starts, and then its pickled outputs.
        parent: The coordinator's process id.
    """
    _end_with(parent)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the coordinator decides what Ctrl-C means
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    os.dup2(2, 1)  # a chatty estimator must not spoil --json
    if isinstance(sys.stdout, io.TextIOWrapper):  # nor fail over what a code page cannot spell
        sys.stdout.reconfigure(errors="backslashreplace")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    with suppress(OSError):  # if the kernel must kill for memory, let it take a worker
        Path("/proc/self/oom_score_adj").write_text("1000")

    with without_collecting():
        import cloudpickle
        from joblib import parallel_config

        from harness.evaluation.evaluator import FoldEvaluator
        from harness.evaluation.trial import FoldResult, Output

    with parallel_config("sequential"), suppress(EOFError, BrokenPipeError):
        while True:
            context, job = pickle.load(requests)
            if context:
                (sys.path[:], problem), evaluator = context, None
            try:
                if evaluator is None:
                    evaluator, problem = FoldEvaluator(pickle.loads(problem)), b""
                    context = None
                _send(os.getpid(), replies)  # the fit's clock starts now
                reply = cloudpickle.dumps(evaluator.run(pickle.loads(job)))
            except (Exception, SystemExit) as error:
                failure = FoldResult(error=f"{type(error).__name__}: {error}")
                reply = pickle.dumps([Output(failure)])
            _send(reply, replies)
    os._exit(0)


def _send(message: bytes | int, replies: BinaryIO) -> None:
    pickle.dump(message, replies)
    replies.flush()


def _end_with(parent: int) -> None:
    if sys.platform == "linux":
        # The kernel does it, so it works even while C code holds the GIL.
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
        if os.getppid() != parent:
            os._exit(1)
    else:
        threading.Thread(target=_watch, args=[parent], daemon=True).start()


def _watch(parent: int) -> None:
    import psutil

    with suppress(psutil.Error):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.2)
    os._exit(1)


if __name__ == "__main__":
    serve(os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb"), parent=int(sys.argv[1]))
