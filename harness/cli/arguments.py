"""A command line, split into flags, `key=value` words and bare names."""

import json
import os
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Any, TypeVar

from harness.errors import ConfigError, suggest
from harness.settings.secrets import redact
from harness.settings.shell import split_words

if TYPE_CHECKING:
    from harness.settings.base import Settings
    from harness.settings.experiment import Experiment

S = TypeVar("S", bound="Settings")
FLAGS = ("--help", "--json", "--cfg", "--multirun", "--config-dir", "--version")
SHORT_FLAGS = {"-h": "--help", "-m": "--multirun", "-c": "--cfg", "-cd": "--config-dir"}
HYDRA_FLAGS = dict.fromkeys(("--config-name", "-cn"), "Choose a config with experiment=NAME.")
HYDRA_FLAGS |= dict.fromkeys(("--config-path", "-cp"), "Add a folder with --config-dir FOLDER.")
HYDRA_FLAGS |= dict.fromkeys(("--info", "--package", "-p"), "--cfg prints the whole config.")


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
            if re.fullmatch(r"'[^']+'", word):  # Windows' cmd passes single quotes on
                word = word[1:-1]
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
                rest[:0] = _from_mlflow_run(word.removeprefix("--"), rest)
            elif word.partition("=")[0] in HYDRA_FLAGS:
                raise ConfigError(f"There is no flag {word}. {HYDRA_FLAGS[word.partition('=')[0]]}")
            else:
                raise ConfigError(
                    f"There is no flag {word}; settings are key=value. {suggest(word, FLAGS)}"
                )
        return arguments

    def one_name(self, usage: str) -> str:
        """Return the one bare name that a command takes, or refuse with `usage`."""
        if len(self.names) != 1:
            raise ConfigError(usage)
        return self.names[0]

    def settings(self, kind: type[S]) -> S:
        """Read all the words as a command's own settings."""
        from harness.config.validate import parse_settings

        return parse_settings(kind, self.words)

    def take(self, kind: type[S]) -> S:
        """Read and remove the words that are keys of `kind`, leaving those of a study."""
        own = [word for word in self.words if word.partition("=")[0] in kind.model_fields]
        self.words = [word for word in self.words if word not in own]
        return Arguments(own).settings(kind)

    def experiments(self) -> list["Experiment"]:
        """Read the words as a study's keys: one experiment, or with -m each combination."""
        from harness.config.compose import compose_experiment
        from harness.config.overrides import sweep

        if self.names:
            raise ConfigError(
                f"'{self.names[0]}' is not of the form key=value, as in experiment=titanic_rf or "
                "data.path=FILE data.target=COLUMN. See --help."
            )
        variants = sweep(self.words) if "--multirun" in self.flags else [self.words]
        return [compose_experiment(words, self.folders) for words in variants]

    def show_config(self, config: dict[str, Any]) -> None:
        """Print settings, as `--cfg` asks."""
        import yaml

        self.show(config, yaml.safe_dump(config, sort_keys=False, allow_unicode=True))

    def show(self, data: Any, text: str) -> None:
        """Print a result: `data`, a dict or dataclass, under --json, and otherwise `text`."""
        from pydantic_core import to_jsonable_python

        if "--json" in self.flags:
            print(json.dumps(redact(to_jsonable_python(data, inf_nan_mode="null", fallback=str))))
        else:
            print(redact(text))


def _from_mlflow_run(key: str, rest: list[str]) -> list[str]:
    """Undo `mlflow run`, which turns `-P key=value` into `--key value`. Take it from `rest`."""
    value = rest.pop(0)
    if sys.platform == "win32" and value.startswith('"'):  # its quotes arrive as plain characters
        while rest and not value[1:].endswith('"'):
            value += f" {rest.pop(0)}"
        value = value[1:].removesuffix('"')
    try:
        return split_words(value) if key == "overrides" else [f"{key}={value}"]
    except ValueError as error:
        raise ConfigError(f"overrides: {error}. Check its quotes.") from error
