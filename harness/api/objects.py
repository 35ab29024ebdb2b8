"""Naming a user's Python objects: by import path, or else by their content."""

import dis
import io
import logging
import pickle
import re
import sys
from base64 import b64encode
from contextlib import ExitStack
from functools import partial
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import joblib
import numpy as np
import pandas as pd

from harness.data.fingerprint import fingerprint
from harness.errors import ConfigError
from harness.features.components import library_of
from harness.model.model import pickled
from harness.settings.objects import StoredObject

MOST_MEGABYTES = 200
# What Python adds to a class, or fills in on first use, and so says nothing of its behaviour.
INCIDENTAL = {"_abc_impl", "__annotations__", "__dict__", "__firstlineno__", "__slotnames__"}
INCIDENTAL |= {"__static_attributes__", "__weakref__"}


def path_of(value: Any, key: str, label: str = "") -> str:
    """Return what a setting calls `value`: its import path, or its name as a stored object.

    Args:
        value: A class, a function or any other object.
        key: The setting, for error messages.
        label: How a stored object's name ends; by default with its own name or its class's.
    """
    return _import_path(value) or store(value, key, label)


def store(value: Any, key: str, label: str = "") -> str:
    """Pickle `value` as it is now, and return its name. The arguments are those of `path_of`."""
    named = value.func if isinstance(value, partial) else value
    label = label or getattr(named, "__name__", type(named).__name__)
    try:
        content = _Content()
        digest = fingerprint(content.of(value))
        with ExitStack() as undo:
            for module in content.modules_without_files:
                cloudpickle.register_pickle_by_value(module)
                undo.callback(cloudpickle.unregister_pickle_by_value, module)
            file = io.BytesIO()
            _CopyingPickler(file).dump(value)
            modules = pickled(value)[1]
    except (pickle.PicklingError, TypeError, ValueError, RecursionError) as error:
        raise ConfigError(
            f"{key}: {label} cannot be sent to the workers ({error}). Have it open files, "
            "connections and locks where it uses them, not in an attribute or a global variable."
        ) from error
    if file.tell() > MOST_MEGABYTES * 2**20:
        raise ConfigError(
            f"{key}: {label} holds over {MOST_MEGABYTES} MB, with the global variables that it "
            "uses. Have it read its data from a file."
        )
    name = f"object_{digest[:12]}." + (re.sub(r"\W", "", label, flags=re.ASCII) or "object")
    return StoredObject(name, b64encode(file.getvalue()).decode(), modules).name


def _import_path(value: Any) -> str | None:
    """Return the shortest path by which another process can import `value`, if there is one."""
    module, name = getattr(value, "__module__", None), getattr(value, "__qualname__", None)
    if not (module and name and _has_file(module)):
        return None
    parts = module.split(".")
    for end in range(1, len(parts) + 1):
        package = ".".join(parts[:end])
        if getattr(sys.modules.get(package), name, None) is value:
            return f"{package}.{name}"
    return None


def _has_file(module: str) -> bool:
    """Tell whether importing would find `module` again, unlike a notebook or a script."""
    top = module.partition(".")[0]
    return top != "__main__" and any(finder.find_spec(top, None) for finder in sys.meta_path)


class _Content:
    """Describes what an object does, alike in every process.

    A pickle would not do: it holds file names, line numbers and a random id for each class.
    """

    def __init__(self) -> None:
        self.modules_without_files: set[ModuleType] = set()
        self._open: list[int] = []  # the objects being described, which may refer to themselves

    def of(self, value: Any) -> Any:
        """Describe `value` as plain data."""
        if type(value) in (type(None), bool, int, float, complex, str, bytes, type(...)):
            return repr(value)
        if isinstance(value, ModuleType | logging.Logger):
            return getattr(value, "__name__", None) or value.name
        if isinstance(value, pd.DataFrame | pd.Series):
            labels = pd.DataFrame(value).columns.tolist()
            return self.of([labels, value.index.to_numpy(), value.to_numpy()])
        if isinstance(value, np.ndarray):
            return self.of(value.tolist()) if value.dtype == object else joblib.hash(value)
        if id(value) in self._open:
            return self._open.index(id(value))
        self._open.append(id(value))
        described = _import_path(value) or fingerprint(self._parts(value))
        self._open.pop()
        return described

    def _parts(self, value: Any) -> list[Any]:
        if type(value) in (set, frozenset):
            return sorted(str(self.of(item)) for item in value)
        return [type(value).__name__, *map(self.of, self._members(value))]

    def _members(self, value: Any) -> Any:
        if type(value) in (list, tuple):
            return value
        if type(value) is dict:
            return [part for pair in value.items() for part in pair]
        if isinstance(value, CodeType):
            arguments = value.co_argcount, value.co_kwonlyargcount, value.co_varnames
            return value.co_code, value.co_consts, value.co_names, arguments
        if isinstance(value, type) and library_of(value) == "builtins":
            return [value.__qualname__]
        if isinstance(value, type | FunctionType):
            module = sys.modules.get(value.__module__)
            if module and module.__name__ != "__main__" and not _has_file(module.__name__):
                self.modules_without_files.add(module)
        if isinstance(value, type):
            own = [pair for pair in sorted(vars(value).items()) if pair[0] not in INCIDENTAL]
            return value.__qualname__, value.__bases__, own
        if isinstance(value, FunctionType):
            used = [(name, value.__globals__.get(name)) for name in _global_names(value.__code__)]
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            return value.__code__, value.__defaults__, value.__kwdefaults__, cells, used
        reducer = cloudpickle.Pickler.dispatch_table.get(type(value))
        reduced = reducer(value) if reducer else value.__reduce_ex__(4)
        if isinstance(reduced, str):
            return [reduced]
        return [*reduced[:3], *(list(items or ()) for items in reduced[3:5])]


def _global_names(code: CodeType) -> list[str]:
    steps = dis.get_instructions(code)
    names = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    inner = (_global_names(item) for item in code.co_consts if isinstance(item, CodeType))
    return sorted(names.union(*inner))


class _CopyingPickler(cloudpickle.Pickler):
    """Makes a notebook's class load as a copy.

    cloudpickle would know the class by its id, and overwrite its methods with ones that no longer
    see the notebook's variables.
    """

    def reducer_override(self, obj: Any) -> Any:
        reduced = super().reducer_override(obj)
        if reduced is NotImplemented or not isinstance(obj, type):
            return reduced
        build, arguments, *rest = reduced
        copy = _Content().of(obj)
        return build, tuple(copy if _is_class_id(item) else item for item in arguments), *rest


def _is_class_id(value: Any) -> bool:
    return isinstance(value, str) and bool(re.fullmatch("[0-9a-f]{32}", value))
