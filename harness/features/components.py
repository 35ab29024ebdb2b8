"""What an estimator or a transformer says about itself."""

from typing import Any

from sklearn.utils import InputTags, get_tags


def library_of(thing: Any) -> str:
    """Return the top-level package that defines a class, a function or an object's class."""
    return str(getattr(thing, "__module__", "")).partition(".")[0]


def input_tags(estimator: Any) -> InputTags:
    """Return what an estimator says it accepts, or the narrowest answer if it says nothing."""
    try:
        return get_tags(estimator).input_tags
    except (AttributeError, TypeError):
        return InputTags()
