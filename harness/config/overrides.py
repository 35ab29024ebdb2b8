"""Reading `key=value` words the way Hydra does, without asking users to quote twice."""

import re
from dataclasses import dataclass
from itertools import product
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override as HydraOverride
from hydra.errors import HydraException

from harness.errors import ConfigError

WORD = re.compile(r"(~|\+{0,2})([^=\s][^=]*)(?:=(.*))?", re.DOTALL)
# Paths, names and columns: `007`, `a,b` and `Price (USD)` mean just what they say.
VERBATIM = re.compile(
    r"name|store|input|output|tracking\.\w+|data\.(path|target|id|group|time|positive|query|sep)"
)


@dataclass(frozen=True)
class Override:
    key: str
    value: Any = None
    delete: bool = False


def parse_override(word: str) -> Override:
    prefix, key, text = _split(word)
    if prefix == "~":
        return Override(key, delete=True)
    quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "'\""
    if VERBATIM.fullmatch(key) and not quoted and text != "null":
        return Override(key, text)
    parsed = _by_hydra(text)
    if parsed is None:
        return Override(key, _beyond_hydra(key, text))
    if parsed.is_sweep_override():
        raise ConfigError(
            f"{word} names several values. Write '{key}=[a,b]' for a list, "
            f"'{key}={{one_of:[a,b]}}' or {key}=3..8 to search them, or add -m to run each."
        )
    return Override(key, parsed.value())


def sweep(words: list[str]) -> list[list[str]]:
    """Every combination of the values in Hydra's sweep syntax: `a,b`, `range(1,4)`, ..."""
    return [list(combination) for combination in product(*map(_alternatives, words))]


def _alternatives(word: str) -> list[str]:
    prefix, key, text = _split(word)
    parsed = _by_hydra(text)
    if parsed is None or not parsed.is_sweep_override():
        return [word]
    if not parsed.is_discrete_sweep() or parsed.is_choice_sweep() != (text[:5] != "range"):
        raise ConfigError(
            f"{word}: -m sweeps over a,b and range(); to search, write {key}=0.1..1.0."
        )
    return [f"{prefix}{key}={value}" for value in parsed.sweep_string_iterator()]


def _split(word: str) -> tuple[str, str, str]:
    match = WORD.fullmatch(word)
    if not match or (match[3] is None and match[1] != "~"):
        raise ConfigError(f"'{word}' is not of the form key=value. See --help.")
    return match[1], match[2], match[3] or ""


def _by_hydra(text: str) -> HydraOverride | None:
    try:
        return OverridesParser.create().parse_override(f"key={text}")
    except HydraException:
        return None


def _beyond_hydra(key: str, text: str) -> Any:
    """Lists and mappings with letters or signs that Hydra's grammar lacks are read as YAML."""
    if not text.startswith(("[", "{")):
        return text
    import yaml

    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise ConfigError(f"{key}: cannot read '{text}'. Check its brackets and quotes.") from error
