"""Running Hydra: a folder of files in the form that it expects, its state, and its own settings."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import hydra
import yaml
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.utils import JobRuntime, setup_globals
from hydra.version import VersionBase
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from harness.config.catalog import PACKAGED, groups
from harness.errors import ConfigError

# These only turn off what harness never does, so they already hold.
IN_EFFECT: dict[str, tuple[Any, ...]] = {
    "hydra.run.dir": (".", "./"),
    "hydra.output_subdir": (None,),
    "hydra.job.chdir": (False,),
    "hydra.verbose": (False,),
    "hydra.mode": ("RUN",),
    "hydra.job_logging": (None, "none", "disabled"),
    "hydra.hydra_logging": (None, "none", "disabled"),
    "hydra.launcher": ("basic",),
    "hydra.sweeper": ("basic",),
}
INSTEAD = {
    "hydra.sweeper": "To search, write search=tpe and model.rf.params.max_depth=3..8.",
    "hydra.launcher": "To run in parallel, write workers=4 or executor=dask.",
    "hydra.mode": "To run each combination of values, add -m.",
    "hydra.searchpath": "To add a folder of configs, write --config-dir FOLDER.",
    "hydra.job.name": "To name a study, write name=NAME.",
    "hydra.job.env": "Set variables in the shell.",
    "hydra.verbose": "To see the traceback behind an error, set HYDRA_FULL_ERROR=1.",
    "hydra": "Results go to the store, not to Hydra's folders and logs: write store=FOLDER.",
}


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


def is_hydra_key(key: str) -> bool:
    """Tell whether `key` is one of Hydra's own settings or groups."""
    return key == "hydra" or key.startswith(("hydra.", "hydra/"))


def check_hydra_setting(key: str, value: Any) -> None:
    """Refuse Hydra's own setting `key`, unless harness already behaves as `value` asks."""
    key = key.replace("/", ".")
    if isinstance(value, dict):
        for name, inner in value.items():
            check_hydra_setting(f"{key}.{name}", inner)
    elif value not in IN_EFFECT.get(key, ()):
        advice = next(text for start, text in INSTEAD.items() if key.startswith(start))
        raise ConfigError(f"{key} has no effect in harness, so remove it. {advice}")


@contextmanager
def separate_hydra(folder: str) -> Iterator[None]:
    """Point Hydra at `folder`, and then give the user's app its own Hydra back."""
    current, versions, job = GlobalHydra.instance(), VersionBase.instance(), JobRuntime()
    theirs, version_base, job_name = current.hydra, versions.version_base, job.get("name")
    current.clear()
    try:
        hydra.initialize_config_dir(folder, version_base="1.3")
        yield
    finally:
        current.hydra, versions.version_base = theirs, version_base
        job.set("name", job_name)


def app_folders() -> list[Path]:
    """List the config folders of the user's own Hydra app, if one is running."""
    if not GlobalHydra.instance().is_initialized():
        return []
    sources = GlobalHydra.instance().config_loader().get_sources()
    return [Path(source.path).resolve() for source in sources if source.provider == "main"]


def resolve(config: dict[str, Any]) -> dict[str, Any]:
    """Fill in the `${...}` interpolations of `config`, and refuse a `???` that is still open."""
    if "${" not in repr(config) and "'???'" not in repr(config):
        return config
    setup_globals()
    if not HydraConfig.initialized():  # inside an app, `${hydra:...}` means that app's
        OmegaConf.register_new_resolver("hydra", _runtime_value, replace=True)
    try:
        tree = OmegaConf.create(config)
        resolved: Any = OmegaConf.to_container(tree, resolve=True, throw_on_missing=True)
    except OmegaConfBaseException as error:
        cause = str(error).splitlines()[0].rpartition("while resolving interpolation: ")[2]
        raise ConfigError(f"{error.full_key}: {cause}") from error
    finally:
        setup_globals()
    return resolved


def _runtime_value(path: str) -> str:
    if path != "runtime.cwd":
        raise ConfigError(
            f"${{hydra:{path}}} has no value in harness. These do: ${{hydra:runtime.cwd}}, "
            "${now:%Y-%m-%d}, ${oc.env:NAME} and keys such as ${seed}."
        )
    return str(Path.cwd())
