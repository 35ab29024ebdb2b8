"""The versions of the libraries that decide a fit's numbers."""

import platform
from functools import cache
from importlib import metadata

import harness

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
