"""What makes two fits, or two studies, the same one."""

import platform
import sys
from collections.abc import Iterator
from functools import cache
from importlib import metadata
from typing import Any

import harness
from harness.data.fingerprint import fingerprint
from harness.evaluation.problem import Problem
from harness.settings.experiment import Experiment
from harness.settings.importing import local_source

FITTING_LIBRARIES = (
    "catboost",
    "formulaic",
    "imbalanced-learn",
    "lightgbm",
    "numpy",
    "pandas",
    "scikit-learn",
    "scipy",
    "skrub",
    "xgboost",
    "xgboost-cpu",
)


@cache
def versions(libraries: tuple[str, ...] = FITTING_LIBRARIES) -> dict[str, str]:
    """Of Python, of harness, and of those `libraries` that are installed."""
    found = {"python": platform.python_version(), "harness": harness.__version__}
    for library in libraries:
        for distribution in metadata.distributions(name=library):
            found.setdefault(library, distribution.version)
    return found


def fit_scope(problem: Problem, experiment: Experiment) -> str:
    """Within one scope, a candidate's fit on a fold can be reused by any study."""
    names = [metric.name for metric in problem.metrics]
    return fingerprint(
        problem.fingerprint,
        (names, problem.seed, problem.target.transform, problem.ordered, problem.id_column),
        versions(),
        _own_code([experiment.model, experiment.features, experiment.resample, names]),
    )


def study_id(scope: str, experiment: Experiment, attempt: int) -> str:
    """Budgets, workers and logging are left out: changing them continues the study."""
    decisive = {"features", "resample", "model", "portfolio", "threshold", "ensemble", "refit"}
    settings = experiment.model_dump(include=decisive)
    return fingerprint(experiment.title, scope, settings, experiment.search.identity(), attempt)


def _own_code(settings: Any) -> list[str]:
    """The source of the user's own modules that the settings name: editing one changes its fits."""
    sources = []
    for module in sorted({text.split(".")[0] for text in _strings(settings) if "." in text}):
        if module in sys.modules and (path := local_source(module)):
            files = sorted(path.rglob("*.py")) if path.is_dir() else [path]
            sources += [file.read_bytes().hex() for file in files]
    return sources


def _strings(node: Any) -> Iterator[str]:
    if isinstance(node, str):
        yield node
    elif isinstance(node, dict | list):
        for item in node.values() if isinstance(node, dict) else node:
            yield from _strings(item)
