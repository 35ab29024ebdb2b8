"""Turning config values into a tree whose open places are Dimensions.

Each is a choice, `{one_of: [a, b]}`, or a range: `3..12`, `1e-2..1e3@log`, `1..23@2`.
"""

import math
import re
from dataclasses import dataclass, field
from typing import Any

from harness.errors import ConfigError, suggest

NUMBER = r"[-+]?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?"
RANGE = re.compile(rf"({NUMBER})\s*\.\.(?!\.)\s*({NUMBER})\s*(?:@(log|[1-9]\d*))?")
MEANT_AS_RANGE = re.compile(rf"{NUMBER}\s*\.\.|\.\.\s*{NUMBER}$")


MAX_DEPTH = 32


@dataclass(frozen=True)
class Range:
    low: float
    high: float
    integer: bool
    log: bool = False
    step: int = 1

    @classmethod
    def parse(cls, text: str, key: str) -> "Range | None":
        """Parse a range, or return None for ordinary text.

        Args:
            text: A value from a config, such as `3..12`.
            key: The setting, for error messages.
        """
        if not MEANT_AS_RANGE.match(text.strip()):
            return None
        match = RANGE.fullmatch(text.strip())
        if not match:
            raise ConfigError(
                f"{key}: '{text}' is not a range. Write 3..12 for integers, 0.1..1.0 for "
                "floats, 1e-2..1e3@log for a log scale, or 1..23@2 for every second integer."
            )
        *ends, suffix = match.groups()
        integer = all(end.lstrip("+-").isdigit() for end in ends)
        low, high = map(int if integer else float, ends)
        step = int(suffix) if suffix and suffix != "log" else 1
        if low > high:
            raise ConfigError(f"{key}: '{text}' runs backwards. Write {ends[1]}..{ends[0]}.")
        if not math.isfinite(high - low):
            raise ConfigError(f"{key}: '{text}' is too wide for a float. Narrow it.")
        if suffix == "log" and low <= 0:
            raise ConfigError(f"{key}: '{text}' is on a log scale, so it must start above 0.")
        if step > 1 and not integer:
            raise ConfigError(f"{key}: '{text}' has a step, so its ends must be integers.")
        if integer:
            high -= (high - low) % step  # down to the last value that the step reaches
        return cls(low, high, integer, suffix == "log", step)

    def count(self, resolution: int | None = None) -> float:
        """Count the values that `points` gives at this `resolution`."""
        if resolution is not None:
            return len(self.points(resolution))
        if self.integer or self.low == self.high:
            return (self.high - self.low) // self.step + 1
        return math.inf

    def points(self, resolution: int | None = None) -> list[float]:
        """List `resolution` evenly spread values, both ends among them, or else all values."""
        size = self.count()
        if resolution is None or resolution >= size:
            return [self.low + index * self.step for index in range(int(size))]
        return sorted({self.at(index / (resolution - 1)) for index in range(resolution)})

    def at(self, share: float) -> float:
        """Return the value that lies `share` of the way along the range."""
        if self.log:
            value = self.low * (self.high / self.low) ** share
        else:
            value = self.low + (self.high - self.low) * share
        if self.integer:
            return self.low + round((value - self.low) / self.step) * self.step
        return min(max(float(f"{value:.12g}"), self.low), self.high)

    def __contains__(self, value: object) -> bool:
        if not isinstance(value, int | float) or not self.low <= value <= self.high:
            return False
        return not self.integer or (value - self.low) % self.step == 0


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
