"""Composing a config with Hydra: groups first, then single values."""

import re
from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import hydra
import yaml
from cachetools import LRUCache
from hydra.errors import HydraException, MissingConfigException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from harness.config.catalog import config_files, groups, model_called
from harness.config.overrides import Override, parse_overrides
from harness.config.staging import Stage, app_folders, read_config, resolve, separate_hydra
from harness.errors import ConfigError, suggest

if TYPE_CHECKING:
    from harness.settings.experiment import Experiment

Config = dict[str, Any]
Selection = dict[str, list[str]]  # the options chosen from each group

FLOAT = re.compile(r"[-+]?(\d*\.\d+([eE][-+]?\d+)?|\d+[eE][-+]?\d+)")
_composed: LRUCache[object, Config] = LRUCache(256)


def compose_experiment(
    words: Sequence[str | Override], folders: Sequence[Path] = ()
) -> "Experiment":
    """Compose and validate the Experiment that a command line describes.

    Args:
        words: Overrides such as `model=rf` and `cv.folds=3`.
        folders: More folders of config groups.
    """
    files = config_files(folders, app_folders())
    options = groups(files)
    selection, changes = _split_groups_from_values(list(parse_overrides(words)), options)
    config = _compose(files, selection, changes)
    in_portfolio = _portfolio_models(config)
    if in_portfolio and set(_defined_models(config)) - in_portfolio:
        # A model defined on the spot is meant to run instead of the default, not beside it.
        config = _compose(files, selection | {"model": []}, changes)
    config["model"] = _chosen_models(config, changes, options["model"])
    for entry in config["model"].values():
        if isinstance(entry.get("params"), dict):
            entry["params"] = {name: _unquoted(value) for name, value in entry["params"].items()}
    experiment = selection.get("experiment")
    if experiment and not config.get("name"):
        config["name"] = experiment[0].rpartition("/")[2]
    from harness.config.validate import validate
    from harness.settings.experiment import Experiment

    return validate(Experiment, config)


def _split_groups_from_values(
    overrides: list[Override], options: dict[str, list[str]]
) -> tuple[Selection, list[Override]]:
    selection: Selection = {}
    changes = []
    for override in overrides:
        key, value = override.key, override.value
        _refuse_other_group_syntax(override, options)
        if key not in options or isinstance(value, dict):
            changes.append(override)
            continue
        selection[key] = []
        if not isinstance(value, list):
            value = [value] if value else []
        for name in map(str, value):
            option = re.sub(r"\.ya?ml$", "", name)
            if option in options[key]:
                selection[key].append(option)
            elif key == "model" and "." in name:
                entry = {"classifier": name, "regressor": name}
                changes.insert(0, Override(f"model.{name.rpartition('.')[2]}", entry))
            else:
                meant = model_called(name) if key == "model" else name
                raise ConfigError(f"There is no {key} '{name}'. {suggest(meant, options[key])}")
        if key != "model" and len(selection[key]) > 1:
            raise ConfigError(f"{key} takes one option. To run each, write -m {key}=a,b.")
    return selection, changes


def _refuse_other_group_syntax(override: Override, options: dict[str, list[str]]) -> None:
    """Refuse Hydra's ways of adding to, taking from or moving a group's choice."""
    key, value = override.key, override.value
    group = re.split("[@/]", key)[0]
    if group not in options or isinstance(value, dict):
        return
    if key != group:
        raise ConfigError(f"{key}: a group takes no @ or /. Write {group}=NAME.")
    if override.prefix == "~" and value is not None:
        raise ConfigError(
            f"~{key}={value}: write {key}=NAME to choose what stays, or ~{key} to choose nothing."
        )
    if override.prefix == "+" and key == "model":
        raise ConfigError(
            "+model= cannot add to the chosen models. Name them all, as in 'model=[rf,svm]', "
            "or drop the + to run this one alone."
        )


def _compose(files: dict[str, Path], selection: Selection, changes: list[Override]) -> Config:
    # Hydra is slow, and a sweep or a benchmark asks for the same groups many times.
    key = repr(selection), *((name, file.read_bytes()) for name, file in files.items())
    if key not in _composed:
        _composed[key] = _compose_groups(files, selection)
    config = deepcopy(_composed[key])
    for change in changes:
        change.apply(config)
    return resolve(config)


def _compose_groups(files: dict[str, Path], selection: Selection) -> Config:
    standard = read_config(files["config"]).get("defaults", [])
    listed = {group for entry in standard if isinstance(entry, dict) for group in entry}
    words = [
        f"{'' if group in listed else '+'}{group}=[{','.join(map(repr, names))}]"
        for group, names in selection.items()
    ]
    with TemporaryDirectory() as folder:
        stage = Stage(Path(folder), dict(files))
        for name in selection.get("experiment", ()):
            stage.prepare_experiment(name)
        try:
            with separate_hydra(folder):
                composed = hydra.compose("config", words)
        except MissingConfigException as error:
            missing = str(error.missing_cfg_file)
            raise ConfigError(
                f"There is no config '{missing}'. {suggest(missing, files)}"
            ) from error
        except (HydraException, OmegaConfBaseException, yaml.YAMLError, ValueError) as error:
            stage.check_own_files()
            raise ConfigError(
                f"The config cannot be composed: {error} {error.__cause__ or ''}"
            ) from error
    return stage.restore_choices(OmegaConf.to_container(composed))


def _portfolio_models(config: Config) -> set[str]:
    """List the portfolio's models. A malformed one is left for validation to explain."""
    entries = config.get("portfolio")
    if not isinstance(entries, list):
        return set()
    return {str(entry.get("model")) for entry in entries if isinstance(entry, dict)}


def _defined_models(config: Config) -> Config:
    return {
        name: entry
        for name, entry in (config.get("model") or {}).items()
        if isinstance(entry, dict) and (entry.get("classifier") or entry.get("regressor"))
    }


def _chosen_models(config: Config, changes: list[Override], known: list[str]) -> Config:
    """Drop an experiment's settings for families that were not chosen; refuse the user's."""
    chosen = _defined_models(config)
    typed = {change.key.split(".")[1] for change in changes if change.key.startswith("model.")}
    for name, entry in (config.get("model") or {}).items():
        if name in chosen or entry is None:
            continue
        if name not in known:
            hint = suggest(model_called(name), [*chosen, *known])
            raise ConfigError(
                f"model.{name}: there is no such model. {hint} "
                "Parameters go under model.NAME.params, and a new model needs a classifier."
            )
        if name in typed:
            raise ConfigError(
                f"model.{name} is set, but that model is not chosen. Add model={name}."
            )
    if not chosen:
        raise ConfigError(f"No model is chosen. {suggest('', known)}")
    return chosen


def _unquoted(value: Any) -> Any:
    """Read '0.001' as a number. Quoted whole numbers stay text: they may be names or codes."""
    match value:
        case str() if FLOAT.fullmatch(value):
            return float(value)
        case {"one_of": list(options)}:
            return value | {"one_of": [_unquoted(option) for option in options]}
    return value
