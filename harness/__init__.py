"""Tune, track and compare models on tables, with scores you can trust."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from harness import loader  # noqa: F401 (MLflow may ask for it once harness is imported)
from harness.collector import collector_paused
from harness.errors import ConfigError, DataError, HarnessError, InputError, SearchError, StoreError

if TYPE_CHECKING:
    from harness.api.benchmarking import BenchmarkResult, benchmark
    from harness.api.commands import (
        Output,
        audit,
        compare,
        complete,
        duel,
        explore,
        list_studies,
        load,
        load_model,
        promote,
        reproduce,
        rollback,
        ui,
        write_report,
    )
    from harness.api.estimator import Estimator
    from harness.api.result import Result
    from harness.api.running import run
    from harness.api.search_cv import HarnessSearchCV
    from harness.api.using import evaluate, predict, retrain
    from harness.api.workers import stop_workers

__version__ = "0.2.0"
__all__ = [
    "BenchmarkResult",
    "ConfigError",
    "DataError",
    "Estimator",
    "HarnessError",
    "HarnessSearchCV",
    "InputError",
    "Output",
    "Result",
    "SearchError",
    "StoreError",
    "audit",
    "benchmark",
    "compare",
    "complete",
    "duel",
    "evaluate",
    "explore",
    "list_studies",
    "load",
    "load_model",
    "predict",
    "promote",
    "reproduce",
    "retrain",
    "rollback",
    "run",
    "stop_workers",
    "ui",
    "write_report",
]

_HOMES = {"run": "running", "Result": "result", "HarnessSearchCV": "search_cv"}
_HOMES |= {"benchmark": "benchmarking", "BenchmarkResult": "benchmarking"}
_HOMES |= dict.fromkeys(("evaluate", "predict", "retrain"), "using")
_HOMES |= {"Estimator": "estimator", "stop_workers": "workers"}


def __getattr__(name: str) -> Any:
    """Load the API on first use: the libraries behind it take seconds to import."""
    name = "list_studies" if name == "list" else name  # not in __all__, where it would hide `list`
    if name not in __all__:
        raise AttributeError(f"module 'harness' has no attribute '{name}'")
    with collector_paused():
        return getattr(import_module(f"harness.api.{_HOMES.get(name, 'commands')}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
