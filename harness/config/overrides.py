"""Reading `key=value` words the way Hydra does, without asking users to quote twice."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import yaml
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import ChoiceSweep, RangeSweep
from hydra.core.override_parser.types import Override as HydraOverride
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from harness.config.staging import check_hydra_setting, is_hydra_key
from harness.errors import ConfigError, suggest

WORD = re.compile(r"(~|\+{0,2})([^=\s][^=]*)(?:=(.*))?", re.DOTALL)
# Paths, names and columns: `007`, `a,b` and `Price (USD)` mean just what they say.
VERBATIM = re.compile(
    r"name|store|input|output|tracking\.\w+|data\.(path|target|id|group|time|positive|query|sep)"
)
WINDOWS_PATH = re.compile(r"([A-Za-z]:|\.\.?|\\)\\")  # Hydra would take its backslashes for escapes
SWEEP_FUNCTIONS = ("choice(", "range(", "glob(", "interval(", "sort(", "shuffle(", "tag(")


@dataclass(frozen=True)
class Override:
    key: str
    value: Any = None
    prefix: str = ""  # Hydra's +, ++ or ~

    def apply(self, config: dict[str, Any]) -> None:
        """Set or delete the key in `config`. Hydra's `+` is needless: validation checks keys."""
        *parents, name = self.key.split(".")
        node: Any = config
        for parent in parents:
            place = self._place(node, parent)
            if not isinstance(_item(node, place), dict | list):
                node[place] = {}
            node = node[place]
        place = self._place(node, name)
        if self.prefix != "~":
            node[place] = _merged(_item(node, place), self.value)
        elif isinstance(node, dict) and name not in node:
            raise ConfigError(f"~{self.key}: there is no such key. {suggest(name, node)}")
        elif self.value is not None and self.value != node[place]:
            raise ConfigError(
                f"~{self.key}: it is {node[place]!r}, not {self.value!r}. "
                f"Write ~{self.key} to remove it whatever it is."
            )
        else:
            del node[place]

    def _place(self, node: dict[str, Any] | list[Any], name: str) -> Any:
        """Return `name` as a mapping's key, or as a list's index."""
        if isinstance(node, dict):
            return name
        if not (name.isdecimal() and int(name) < len(node)):
            raise ConfigError(
                f"{self.key}: '{name}' is no place in a list of {len(node)}. "
                "Count from 0, or give the whole list."
            )
        return int(name)


def _item(node: Any, place: Any) -> Any:
    return node.get(place) if isinstance(node, dict) else node[place]


def _merged(old: Any, new: Any) -> Any:
    """Merge two mappings. A choice, an empty mapping or any other value replaces the old one."""
    if not (isinstance(old, dict) and isinstance(new, dict) and new) or "one_of" in {*old, *new}:
        return new
    return old | {key: _merged(old.get(key), item) for key, item in new.items()}


def parse_overrides(words: Sequence[str | Override]) -> Iterator[Override]:
    """Parse command-line `words`. Hydra's own settings are checked, and left out."""
    for override in map(parse_override, words):
        if is_hydra_key(override.key):
            check_hydra_setting(override.key, override.value)
        else:
            yield override


def parse_override(word: str | Override) -> Override:
    """Parse a command-line `word` such as `cv.folds=3` or `~features.scale`."""
    if isinstance(word, Override):
        return word
    prefix, key, text = _split(word)
    if prefix == "~" and not text:
        return Override(key, None, prefix)
    quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "'\""
    if (VERBATIM.fullmatch(key) or WINDOWS_PATH.match(text)) and not quoted and text != "null":
        return Override(key, text, prefix)
    parsed = _parse_with_hydra(text)
    if parsed is None:
        return Override(key, _parse_as_yaml(key, text), prefix)
    if parsed.is_sweep_override():
        raise ConfigError(
            f"{word} names several values. Write '{key}=[a,b]' for a list, "
            f"'{key}={{one_of:[a,b]}}' or {key}=3..8 to search them, or add -m to run each."
        )
    return Override(key, parsed.value(), prefix)


def sweep(words: list[str]) -> list[list[str]]:
    """List every combination that `words` give in Hydra's sweep syntax: `a,b`, `range(1,4)`."""
    return [list(combination) for combination in product(*map(_alternatives, words))]


def _alternatives(word: str) -> list[str]:
    prefix, key, text = _split(word)
    if VERBATIM.fullmatch(key) and not text.startswith(SWEEP_FUNCTIONS):
        return [f"{prefix}{key}={value}" for value in _split_at_commas(key, text)]
    parsed = _parse_with_hydra(text)
    if parsed is None or not parsed.is_sweep_override():
        return [word]
    if not isinstance(parsed.value(), ChoiceSweep | RangeSweep):
        raise ConfigError(
            f"{word}: -m sweeps over a,b and range(); to search, write {key}=0.1..1.0."
        )
    values = parsed.sweep_iterator() if VERBATIM.fullmatch(key) else parsed.sweep_string_iterator()
    return [f"{prefix}{key}={value}" for value in values]


def _split_at_commas(key: str, text: str) -> list[str]:
    """Split paths and names as they are written. Commas in quotes or brackets do not count."""
    values = re.findall(r"""'[^']*'(?=,|$)|"[^"]*"(?=,|$)|(?:\([^()]*\)|[^,])+""", text)
    is_one = key == "data.query" or (key == "data.path" and os.path.isfile(text))  # noqa: PTH113
    return [text] if is_one or not values else values


def _split(word: str) -> tuple[str, str, str]:
    match = WORD.fullmatch(word)
    if not match or (match[3] is None and match[1] != "~"):
        raise ConfigError(f"'{word}' is not of the form key=value. See --help.")
    return match[1], match[2], match[3] or ""


def _parse_with_hydra(text: str) -> HydraOverride | None:
    try:
        return OverridesParser.create().parse_override(f"key={text}")
    except HydraException:
        return None


def _parse_as_yaml(key: str, text: str) -> Any:
    """Read as YAML a list or mapping with letters or signs that Hydra's grammar lacks."""
    if not text.startswith(("[", "{")):
        return text
    try:
        return OmegaConf.to_container(OmegaConf.create(text))  # PyYAML alone takes 1e-3 for text
    except (yaml.YAMLError, OmegaConfBaseException) as error:
        raise ConfigError(f"{key}: cannot read '{text}'. Check its brackets and quotes.") from error
