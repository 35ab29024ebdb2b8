"""Tune, track and compare models on tables, with scores you can trust."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from harness import loader  # noqa: F401 (MLflow may ask for it once harness is imported)
from harness.errors import ConfigError, DataError, HarnessError, InputError, SearchError, StoreError

if TYPE_CHECKING:
    from harness.api.benchmarking import BenchmarkResult, benchmark
    from harness.api.result import Result
    from harness.api.running import run
    from harness.api.search_cv import HarnessSearchCV
    from harness.api.using import evaluate, predict, retrain

__version__ = "0.2.0"
__all__ = [
    "BenchmarkResult",
    "ConfigError",
    "DataError",
    "HarnessError",
    "HarnessSearchCV",
    "InputError",
    "Result",
    "SearchError",
    "StoreError",
    "benchmark",
    "evaluate",
    "predict",
    "retrain",
    "run",
]

_HOMES = {"run": "running", "Result": "result", "HarnessSearchCV": "search_cv"}
_HOMES |= {"benchmark": "benchmarking", "BenchmarkResult": "benchmarking"}
_HOMES |= dict.fromkeys(("evaluate", "predict", "retrain"), "using")


def __getattr__(name: str) -> Any:
    """The API loads on first use: the libraries behind it take seconds to import."""
    if name not in _HOMES:
        raise AttributeError(f"module 'harness' has no attribute '{name}'")
    return getattr(import_module(f"harness.api.{_HOMES[name]}"), name)
