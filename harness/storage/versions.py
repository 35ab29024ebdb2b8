"""The installed versions of the libraries that fits and stored models use."""

import platform
import sys
from collections.abc import Iterable
from functools import cache
from importlib import metadata
from importlib.machinery import PathFinder
from pkgutil import iter_modules

import harness

# Distributions that are not called as their module is.
DISTRIBUTIONS = {
    "PIL": ["pillow"],
    "imblearn": ["imbalanced-learn"],
    "sklearn": ["scikit-learn"],
    "xgboost": ["xgboost", "xgboost-cpu"],
}

# Those of the adapters are read from their files' names, since importing them takes a second.
_ADAPTED = {module.name for module in iter_modules([f"{harness.__path__[0]}/model/adapters"])}
_FITTING = {"formulaic", "imblearn", "numpy", "pandas", "scipy", "skrub"} | _ADAPTED
FITTING_LIBRARIES = tuple(
    name for m in sorted(_FITTING - {"base", "harness"}) for name in DISTRIBUTIONS.get(m, [m])
)
_providers = cache(metadata.packages_distributions)


@cache
def versions(libraries: tuple[str, ...] = FITTING_LIBRARIES) -> dict[str, str]:
    """Return the versions of Python, of harness, and of those `libraries` that are installed."""
    own = {"python": platform.python_version(), "harness": harness.__version__}
    return own | _installed(libraries)


def module_versions(modules: Iterable[str]) -> dict[str, str]:
    """Return the version of each of the top-level `modules` that is an installed library."""
    return {name: version for name in sorted(modules) for version in _providing(name).values()}


def requirements(modules: Iterable[str]) -> list[str]:
    """Pin the distributions that provide the top-level `modules`, as pip reads them."""
    pins = ("==".join(pin) for module in modules for pin in _providing(module).items())
    return sorted({pin.partition("+")[0] for pin in pins})  # no index has torch 2.13.0+cpu


@cache
def _providing(module: str) -> dict[str, str]:
    """Return the version of each distribution that provides a top-level module."""
    if module in ("", "harness") or module in sys.stdlib_module_names:
        return {}
    found = _installed(DISTRIBUTIONS.get(module, [module]))
    libraries = [folder for folder in sys.path if folder.endswith("-packages")]
    if found or not PathFinder.find_spec(module, libraries):
        return found
    return _installed(_providers().get(module, []))  # this reads every distribution, which is slow


def _installed(names: Iterable[str]) -> dict[str, str]:
    found = ((name, next(iter(metadata.distributions(name=name)), None)) for name in names)
    return {name: distribution.version for name, distribution in found if distribution}
