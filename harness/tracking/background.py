"""Logging an evaluation from a second process, which imports MLflow while the first predicts.

That import takes as long as all the rest of a short table's evaluation.
"""

import multiprocessing
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from harness.collector import without_collecting

LOGGING, SQL_STORE = "harness.tracking.versions", "mlflow.store.tracking.sqlalchemy_store"


def log_evaluation(*arguments: Any) -> str:
    """Call `tracking.versions.log_evaluation`, importing it only now."""
    return import_module(LOGGING).log_evaluation(*arguments)


@contextmanager
def evaluation_logger() -> Iterator[Callable[..., str]]:
    """Yield a function that does as `log_evaluation` does. Enter this before any heavy import."""
    if "mlflow" in sys.modules:
        yield log_evaluation
        return
    with multiprocessing.Pool(1, _listen_to_parent_only) as pool:
        pool.apply_async(_import_mlflow)
        yield lambda *arguments: pool.apply(log_evaluation, arguments)


def _listen_to_parent_only() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _import_mlflow() -> None:
    with without_collecting():
        import_module(LOGGING)
        import_module(SQL_STORE)
