"""Turning config values into a tree whose open places are Dimensions."""

from dataclasses import dataclass, field
from typing import Any

from harness.errors import ConfigError, suggest
from harness.space.range import Range

MAX_DEPTH = 32


@dataclass(frozen=True)
class Option:
    value: Any
    shown: Any  # what stands for it among a trial's parameters
    brings: dict[str, Any] = field(default_factory=dict)  # settings that apply only with it


@dataclass(frozen=True)
class Choice:
    options: dict[str, Option]  # by label, because Optuna cannot tell 1 from 1.0 or True

    def __contains__(self, label: object) -> bool:
        return label in self.options


@dataclass(frozen=True)
class Dimension:
    key: str  # where the value goes, such as model.svm.params.gamma
    name: str  # the key and its conditions: two branches may search one key differently
    domain: Range | Choice


def parse(node: Any, path: tuple[str, ...], when: tuple[str, ...] = ()) -> Any:
    """Replace each range and `one_of` in a config by a Dimension.

    Args:
        node: A part of the config.
        path: The keys that lead to it.
        when: The labels of the options that it lies within.
    """
    key = ".".join(path)
    if len(path) + len(when) > MAX_DEPTH:
        raise ConfigError(f"{key}: a space may be nested {MAX_DEPTH} levels deep. Flatten it.")
    domain: Range | Choice | None = None
    if isinstance(node, Range):
        domain = node
    elif isinstance(node, str):
        domain = Range.parse(node, key)
    elif isinstance(node, list):
        return [parse(item, (*path, str(index)), when) for index, item in enumerate(node)]
    elif isinstance(node, dict):
        if "one_of" not in node:
            _refuse_misspelt_choice(node, key)
            return {name: parse(item, (*path, str(name)), when) for name, item in node.items()}
        domain = _choice(node, path, when)
    if domain is None:
        return node
    return Dimension(key, f"{key} ({', '.join(when)})" if when else key, domain)


def _choice(node: dict[Any, Any], path: tuple[str, ...], when: tuple[str, ...]) -> Choice:
    key, written = ".".join(path), node["one_of"]
    if len(node) > 1 or not isinstance(written, list | dict) or not written:
        raise ConfigError(
            f"{key}: one_of stands alone and lists at least one option, "
            "as in {one_of: [sqrt, 0.5]}."
        )
    pairs = written.items() if isinstance(written, dict) else ((item, item) for item in written)
    options: dict[str, Option] = {}
    for shown, body in pairs:
        label = str(shown)
        if label in options and options[label].shown != shown:
            label = repr(shown)
        inner = (*when, label)
        if isinstance(written, list) or _holds_a_step(path):
            options[label] = Option(parse(body, path, inner), shown)
        elif isinstance(body, dict | None):
            options[label] = Option(shown, shown, parse(body or {}, path[:-1], inner))
        else:
            raise ConfigError(
                f"{key}: the option '{label}' must map to the settings that go with it, or to {{}}."
            )
    return Choice(options)


def _holds_a_step(path: tuple[str, ...]) -> bool:
    """Tell whether a label here only names its option; elsewhere the label is the value."""
    return path == ("resample",) or (path[0] == "features" and len(path) == 2)


def _refuse_misspelt_choice(node: dict[Any, Any], key: str) -> None:
    for name, item in node.items():
        spelling = str(name).casefold().replace("_", "").replace("-", "")
        if spelling == "oneof" and isinstance(item, list | dict):
            raise ConfigError(f"{key}: unknown key '{name}'. {suggest(name, ['one_of'])}")
