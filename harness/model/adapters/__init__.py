"""What is particular to each model library.

A library is supported by a module here that has its import name. The module's `ADAPTERS` maps
the names of the library's classes to subclasses of `Adapter`. It is imported on first use.
"""

import re
import sys
from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

from harness.features.components import library_of
from harness.model.adapters.base import Adapter

LIBRARIES = frozenset(module.name for module in iter_modules(__path__)) - {"base"}
OPENMP = {
    "darwin": "run `brew install libomp`",
    "linux": "install libgomp, or on a Mac run `brew install libomp`",
    "win32": "install the Microsoft Visual C++ Redistributable",
}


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


@cache
def why_unusable(library: str) -> str:
    """Say why a model `library` cannot be imported here, and how to mend that; "" if it can."""
    try:
        import_module(library)
    except Exception as error:  # a compiled part that does not load raises what the library likes
        if isinstance(error, ModuleNotFoundError) and error.name == library:
            return f"{library} is an optional extra. Install it: pip install {library}"
        return f"{library} cannot be loaded. {loading_advice(error)}"
    return ""


def loading_advice(error: Exception) -> str:
    """Word the `error` from importing a library, with the fix if it lacks the OpenMP runtime."""
    cause = str(error).strip().partition("\n")[0][:200].rstrip(".")
    if re.search("libomp|libgomp|vcomp", str(error)):
        return f"{cause}. It needs OpenMP: {OPENMP.get(sys.platform, OPENMP['linux'])}."
    return f"{cause}. Install it again with pip."
