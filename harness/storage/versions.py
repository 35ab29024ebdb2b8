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
}

# Those of the adapters are read from their files' names, since importing them takes a second.
_ADAPTED = {module.name for module in iter_modules([f"{harness.__path__[0]}/model/adapters"])}
_FITTING = {"formulaic", "imblearn", "numpy", "pandas", "scipy", "skrub"} | _ADAPTED
FITTING_LIBRARIES = tuple(
    name for m in sorted(_FITTING - {"base", "harness"}) for name in DISTRIBUTIONS.get(m, [m])
)
CPU_BUILD = "-cpu"  # ends the name of a model library's smaller build, which no Mac has
_providers = cache(metadata.packages_distributions)


@cache
def versions(libraries: tuple[str, ...] = FITTING_LIBRARIES) -> dict[str, str]:
    """Return the versions of Python, of harness, and of those `libraries` that are installed."""
    own = {"python": platform.python_version(), "harness": harness.__version__}
    return own | {name.removesuffix(CPU_BUILD): one for name, one in _installed(libraries).items()}


def module_versions(modules: Iterable[str]) -> dict[str, str]:
    """Return the version of each of the top-level `modules` that is an installed library."""
    return {name: version for name in sorted(modules) for version in _providing(name).values()}


def requirements(modules: Iterable[str]) -> list[str]:
    """Pin the distributions that provide the top-level `modules`, as pip reads them."""
    pins = set()
    for module in modules:
        for name, whole_version in _providing(module).items():
            version = whole_version.partition("+")[0]  # no index has torch 2.13.0+cpu
            if name == module + CPU_BUILD and module in _ADAPTED:
                pins.add(f"{name}=={version}; sys_platform != 'darwin'")
                pins.add(f"{module}=={version}; sys_platform == 'darwin'")
            else:
                pins.add(f"{name}=={version}")
    return sorted(pins)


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
    names = list(names)
    names += [name + CPU_BUILD for name in names if name in _ADAPTED]
    found = ((name, next(iter(metadata.distributions(name=name)), None)) for name in names)
    return {name: distribution.version for name, distribution in found if distribution}
