"""What is particular to each model library.

A library is supported by a module here that has its import name. The module's `ADAPTERS` maps
the names of the library's classes to subclasses of `Adapter`. It is imported on first use.
"""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

from harness.features.components import library_of
from harness.model.adapters.base import Adapter

LIBRARIES = frozenset(module.name for module in iter_modules(__path__)) - {"base"}


@cache
def adapter_class(factory: Any) -> type[Adapter]:
    """Return the adapter of an estimator's class, or of the nearest of its bases that has one."""
    for base in getattr(factory, "__mro__", ()):
        if library_of(base) in LIBRARIES:
            adapters = import_module(f"{__name__}.{library_of(base)}").ADAPTERS
            if base.__name__ in adapters:
                return adapters[base.__name__]
    return Adapter


def adapt(estimator: Any) -> Adapter:
    """Wrap an estimator, fitted or not, in its adapter."""
    kind: Any = type(estimator)
    return adapter_class(kind)(estimator, is_subclass=library_of(kind) not in LIBRARIES)
