"""Checking a config against its settings class, with errors that suggest the fix."""

from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import BaseModel, ValidationError

from harness.errors import ConfigError, suggest

if TYPE_CHECKING:
    from harness.config.overrides import Override

S = TypeVar("S", bound=BaseModel)


def validate(kind: type[S], config: dict[str, Any]) -> S:
    """Check a config against its settings class, or raise ConfigError.

    Args:
        kind: The settings class.
        config: Nested keys and values.
    """
    try:
        return kind.model_validate(config)
    except ValidationError as error:
        problems = error.errors()
        unknown = [problem for problem in problems if problem["type"] == "extra_forbidden"]
        raise ConfigError(_explain((unknown or problems)[0], list(keys(kind)))) from None


def parse_settings(kind: type[S], words: Sequence["str | Override"]) -> S:
    """Read the settings of a command that has no config groups.

    Args:
        kind: The settings class.
        words: The command's `key=value` words.
    """
    from harness.config.overrides import parse_overrides
    from harness.config.staging import resolve

    config: dict[str, Any] = {}
    for override in parse_overrides(words):
        override.apply(config)
    return validate(kind, resolve(config))


def keys(kind: type[BaseModel]) -> Iterator[str]:
    """List every dotted key of the settings class `kind`."""
    for name, field in kind.model_fields.items():
        yield name
        if isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel):
            yield from (f"{name}.{inner}" for inner in keys(field.annotation))


def _explain(problem: Any, known: list[str]) -> str:
    key, given = ".".join(map(str, problem["loc"])), problem["input"]
    match problem["type"]:
        case "extra_forbidden":
            while isinstance(given, dict) and len(given) == 1:
                ((inner, given),) = given.items()
                key += f".{inner}"
            return f"There is no key '{key}'. {_nearest_key(key, known)}"
        case "missing":
            return f"{key}= is needed. See --help."
        case "literal_error":
            allowed = problem["ctx"]["expected"].replace(" or ", ", ").replace("'", "").split(", ")
            return f"{key}: '{given}' is not an option. {suggest(given, allowed)}"
        case "model_type" | "dict_type":
            return f"{key} takes `key: value` settings, but it is {given!r}."
    return f"{key}: {problem['msg'].removeprefix('Value error, ')}, but it is {given!r}."


def _nearest_key(key: str, known: list[str]) -> str:
    parent, _, last = key.rpartition(".")
    siblings = {k.rpartition(".")[2]: k for k in known if k.rpartition(".")[0] == parent}
    close = get_close_matches(last, siblings, n=1, cutoff=0.7)
    if close:
        return suggest(siblings[close[0]], known)
    by_last_part = {name.rpartition(".")[2]: name for name in reversed(known)}
    if last in by_last_part:
        return suggest(by_last_part[last], known)
    return suggest(key, [*known, "experiment"])
