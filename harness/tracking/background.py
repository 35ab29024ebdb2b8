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
from harness.settings.location import Location, sqlite_file

LOGGING = "harness.tracking.versions"
SQL_STORES = [f"mlflow.store.{part}.sqlalchemy_store" for part in ("tracking", "model_registry")]
# MLflow logs without these, as mlflow-skinny does, and they take a third of its import.
UNNEEDED = ("numpy", "pandas", "pyarrow", "scipy")


def log_evaluation(*arguments: Any) -> str:
    """Call `tracking.versions.log_evaluation`, importing it only now."""
    return import_module(LOGGING).log_evaluation(*arguments)


@contextmanager
def evaluation_logger(location: Location) -> Iterator[Callable[..., str]]:
    """Yield a function that logs an evaluation at `location`. Enter this before heavy imports."""
    # A model on a server is loaded through MLflow, so this process imports it in any case.
    if "mlflow" in sys.modules or not sqlite_file(location.mlflow):
        yield log_evaluation
        return
    with multiprocessing.Pool(1, _listen_to_parent_only) as pool:
        pool.apply_async(_import_mlflow)
        yield lambda *arguments: pool.apply(log_evaluation, arguments)


def _listen_to_parent_only() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _import_mlflow() -> None:
    for name in UNNEEDED:
        sys.modules.setdefault(name, None)  # type: ignore[arg-type]  # importing it now fails
    with without_collecting():
        for name in (LOGGING, *SQL_STORES):
            import_module(name)
        import_module("sqlalchemy.orm").configure_mappers()  # or the first query would
