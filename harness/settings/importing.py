"""Finding what an import path in a config names."""

import sys
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from harness.errors import ConfigError
from harness.settings.objects import is_object_name, restore
from harness.stored_names import current_path


def locate(path: str, key: str) -> Any:
    """Import the object that a setting names.

    Args:
        path: Its import path.
        key: The setting, for the error message.
    """
    if is_object_name(path):
        return restore(path, key)
    try:
        return resolve_name(current_path(path))
    except (ImportError, AttributeError, ValueError) as error:
        raise ConfigError(
            f"{key}: cannot import '{path}' ({error}). Give a full import path, such as "
            "sklearn.svm.SVC, of something installed or in the working directory."
        ) from error


def local_source(module: str) -> Path | None:
    """Return the file or folder of a top-level `module`, unless it is an installed one."""
    file = getattr(sys.modules.get(module), "__file__", None)
    search_path = list(getattr(sys.modules.get(module), "__path__", ()))
    if module in ("harness", "__main__", *sys.stdlib_module_names) or not (file or search_path):
        return None
    path = Path(search_path[0] if search_path else str(file)).resolve()
    return None if {"site-packages", "dist-packages"} & set(path.parts) else path
