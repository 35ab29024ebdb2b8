"""Laying the config files out in one folder, in the form that Hydra expects."""

import shutil
from pathlib import Path
from typing import Any

import yaml
from omegaconf import OmegaConf

from harness.config.catalog import PACKAGED, groups
from harness.config.hydra_state import check_hydra_setting, is_hydra_key
from harness.errors import ConfigError


class Stage:
    """A folder of config files for Hydra to compose.

    Hydra merges mappings, which would mix an experiment's `one_of` with the one it replaces. So
    an experiment's choices pass through Hydra as placeholder strings.
    """

    def __init__(self, folder: Path, files: dict[str, Path]) -> None:
        self._folder, self._files = folder, files
        self._choices: dict[str, Any] = {}
        for name, file in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, folder / f"{name}.yaml")

    def prepare_experiment(self, name: str) -> None:
        """Make the experiment `name`, and those it builds on, apply to the whole config."""
        file = self._files.pop(f"experiment/{name}", None)
        if file is None:
            return
        content = read_config(file)
        # `model: rf` means what `override /model: rf` in the defaults list does.
        named = [g for g in groups(self._files) if isinstance(content.get(g), str | list)]
        choices = [{f"override /{group}": content.pop(group)} for group in named]
        content["defaults"] = [*(content.get("defaults") or []), *choices]
        for entry in content["defaults"]:
            if isinstance(entry, str):
                self.prepare_experiment(entry.removeprefix("/experiment/"))
        text = OmegaConf.to_yaml(self._hide_choices(content))
        (self._folder / f"experiment/{name}.yaml").write_text(
            f"# @package _global_\n{text}", "utf-8"
        )

    def restore_choices(self, node: Any) -> Any:
        """Put each `one_of` back in place of its placeholder in the composed `node`."""
        if isinstance(node, dict):
            return {key: self.restore_choices(item) for key, item in node.items()}
        return self._choices.get(node, node) if isinstance(node, str) else node

    def check_own_files(self) -> None:
        """Name the user's file that is not YAML, which Hydra would report by its staged path."""
        for name, file in self._files.items():
            if not (file.is_relative_to(PACKAGED / "conf") or name.startswith("experiment/")):
                read_config(file)

    def _hide_choices(self, node: Any) -> Any:
        if not isinstance(node, dict):
            return node
        if "one_of" not in node:
            return {key: self._hide_choices(item) for key, item in node.items()}
        placeholder = f"<one_of {len(self._choices)}>"
        self._choices[placeholder] = node
        return placeholder


def read_config(file: Path) -> dict[Any, Any]:
    """Read a config `file`, and refuse Hydra's own settings in it."""
    try:
        content = OmegaConf.to_container(OmegaConf.load(file))
    except UnicodeDecodeError as error:
        raise ConfigError(f"{file} is not UTF-8 text. Save it as UTF-8.") from error
    except (yaml.YAMLError, OSError, ValueError) as error:
        raise ConfigError(f"{file} is not valid YAML: {error}") from error
    if not isinstance(content, dict):
        raise ConfigError(f"{file} must hold `key: value` lines, not a list.")
    defaults = [entry for entry in content.get("defaults") or [] if isinstance(entry, dict)]
    for entry in (content, *defaults):
        for key, value in entry.items():
            name = str(key).removeprefix("override ").lstrip("/")
            if is_hydra_key(name):
                check_hydra_setting(name, value)
    return content
