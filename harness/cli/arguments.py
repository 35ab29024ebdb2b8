"""A command line, split into flags, `key=value` words and bare names."""

import json
import math
import os
import shlex
from dataclasses import dataclass, field
from pathlib import Path
from time import monotonic
from typing import Any

from harness.errors import ConfigError, suggest
from harness.settings.secrets import redact

FLAGS = ("--help", "--json", "--cfg", "--multirun", "--config-dir", "--version")
SHORT_FLAGS = {"-h": "--help", "-m": "--multirun", "-c": "--cfg", "-cd": "--config-dir"}


@dataclass
class Arguments:
    words: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    folders: list[Path] = field(default_factory=list)
    flags: set[str] = field(default_factory=set)
    started: float = field(default_factory=monotonic)

    @classmethod
    def parse(cls, argv: list[str]) -> "Arguments":
        arguments, rest = cls(), list(argv)
        while rest:
            word = rest.pop(0)
            word = SHORT_FLAGS.get(word, word)
            if not word.startswith("-"):
                is_setting = "=" in word or word.startswith("~")
                (arguments.words if is_setting else arguments.names).append(word)
            elif "=" in word and word.partition("=")[0] in FLAGS:
                rest[:0] = word.split("=", 1)
            elif word == "--config-dir" and rest:
                arguments.folders.append(Path(rest.pop(0)))
            elif word in FLAGS or word == "--resolve":  # configs are always shown resolved
                arguments.flags.add(word)
                if word == "--cfg" and rest[:1] in (["job"], ["all"]):
                    rest.pop(0)
            elif "MLFLOW_RUN_ID" in os.environ and rest:
                rest[:0] = _from_mlflow_run(word.removeprefix("--"), rest.pop(0))
            else:
                raise ConfigError(
                    f"There is no flag {word}; settings are key=value. {suggest(word, FLAGS)}"
                )
        return arguments

    def show(self, data: dict[str, Any], text: str) -> None:
        """Print a command's result: one JSON object under --json, otherwise the text."""
        if "--json" in self.flags:
            print(json.dumps(_without_nan(redact(data)), default=str))
        else:
            print(redact(text))


def _from_mlflow_run(key: str, value: str) -> list[str]:
    """`mlflow run` turns `-P key=value` into `--key value`."""
    return shlex.split(value) if key == "overrides" else [f"{key}={value}"]


def _without_nan(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nan(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_nan(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
