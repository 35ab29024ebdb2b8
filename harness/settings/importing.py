"""Finding what an import path in a config names."""

from pkgutil import resolve_name
from typing import Any

from harness.errors import ConfigError


def locate(path: str, key: str) -> Any:
    """The object at `path`, which the user gave as the setting `key`."""
    try:
        return resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise ConfigError(
            f"{key}: cannot import '{path}' ({error}). Give a full import path, such as "
            "sklearn.svm.SVC, of something installed or in the working directory."
        ) from error
