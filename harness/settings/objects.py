"""Python objects in settings.

Settings are plain data. An object that has no import path, such as a notebook's class, stands in
them under a name that is made from its content. Its pickle travels with the problem and the model.
"""

import pickle
import re
from base64 import b64decode
from dataclasses import dataclass
from typing import Any

from harness.errors import ConfigError

NAME = re.compile(r"object_[0-9a-f]{12}\.\w+")


@dataclass(frozen=True)
class StoredObject:
    """A pickled object. Making or loading one is what lets `restore` find it in this process."""

    name: str
    content: str  # in base64
    modules: tuple[str, ...]  # the top-level modules that loading will import

    def __post_init__(self) -> None:
        KNOWN[self.name] = self

    def __reduce__(self) -> tuple[Any, ...]:
        return StoredObject, (self.name, self.content, self.modules)


KNOWN: dict[str, StoredObject] = {}


def is_object_name(value: Any) -> bool:
    """Tell whether a setting's `value` stands for an object."""
    return isinstance(value, str) and bool(NAME.fullmatch(value))


def restore(name: str, key: str) -> Any:
    """Return a new copy of the object called `name`, which the setting `key` holds."""
    if name not in KNOWN:
        raise ConfigError(
            f"{key}: '{name}' stands for a Python object that was given to harness.run. "
            "Pass the object again, or put it in a module and give its import path."
        )
    try:
        return pickle.loads(b64decode(KNOWN[name].content))
    except Exception as error:
        raise ConfigError(
            f"{key}: the stored '{name}' cannot be loaded ({error}). It needs the Python version "
            "and the modules that it was made with."
        ) from error


def objects_in(settings: Any) -> tuple[StoredObject, ...]:
    """Return the known objects that nested `settings` name."""
    names = set(NAME.findall(repr(settings))) if KNOWN else set()
    return tuple(KNOWN[name] for name in sorted(names) if name in KNOWN)
