"""Reading a benchmark's plan, and composing an experiment for each table and method."""

from collections.abc import Mapping, Sequence
from operator import attrgetter
from os import PathLike
from pathlib import Path
from typing import Any

import yaml

from harness.config.catalog import PACKAGED
from harness.config.compose import compose_experiment
from harness.config.overrides import parse_override
from harness.config.validate import validate
from harness.errors import ConfigError, suggest
from harness.settings.benchmark import Plan
from harness.settings.experiment import Experiment

MOST_CELLS, MOST_METHODS = 20_000, 50
# These say what is scored, so every method on a table has the same.
PER_TABLE = ("metric", "cv", "data.path", "data.loader", "data.target", "data.holdout")
PER_PLAN = ("store", "tracking", "workers", "executor")


class _PlanLoader(yaml.BaseLoader):
    """Reads every value as text, so that a table may be called `no`, and refuses a repeated key."""

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        keys = [key.value for key, _ in node.value]
        for key in keys:
            if keys.count(key) > 1:
                raise ConfigError(f"The plan names '{key}' twice. Give each entry its own name.")
        return super().construct_mapping(node, deep)


def read_plan(source: str | PathLike[str] | Mapping[str, Any]) -> tuple[Plan, Path]:
    """Read a plan, and return it with the folder that it is in.

    Args:
        source: A YAML file, the name of a shipped plan, or the plan as a dict.
    """
    if isinstance(source, Mapping):
        return validate(Plan, dict(source)), Path.cwd()
    shipped = {file.stem: file for file in (PACKAGED / "plans").glob("*.yaml")}
    file = Path(source).expanduser()
    if not file.is_file() and str(source) in shipped:
        file = shipped[str(source)]
    if not file.is_file():
        known = [*shipped, *(found.name for found in Path.cwd().glob("*.y*ml"))]
        raise ConfigError(f"There is no plan '{source}'. {suggest(source, known)}")
    try:
        content = yaml.load(file.read_bytes(), _PlanLoader)
    except yaml.YAMLError as error:
        raise ConfigError(
            f"{file} is not valid YAML: {error}\n"
            "Put quotes around a word that holds [, { or a comma."
        ) from error
    if not isinstance(content, dict):
        raise ConfigError(f"{file} should hold tables:, methods: and seeds:. See benchmark --help.")
    return validate(Plan, {"name": file.stem} | content), file.parent


def compose_plan(
    plan: Plan, home: Path, words: Sequence[str] = (), folders: Sequence[Path] = ()
) -> dict[tuple[str, str], Experiment]:
    """Compose the experiment of each table and method, and refuse an unfair comparison.

    Args:
        plan: The plan.
        home: Where to look for a table that is not in the working directory.
        words: More words for every cell. They come after `common`, and before a cell's own.
        folders: More folders of config groups.
    """
    cells = len(plan.tables) * len(plan.methods) * len(plan.seeds)
    if cells > MOST_CELLS or len(plan.methods) > MOST_METHODS:
        raise ConfigError(
            f"The plan has {cells:,} cells and {len(plan.methods)} methods; the limits are "
            f"{MOST_CELLS:,} and {MOST_METHODS}. Split it into several plans."
        )
    experiments: dict[tuple[str, str], Experiment] = {}
    for table, table_words in plan.tables.items():
        for method, method_words in plan.methods.items():
            try:
                experiment = _compose([*plan.common, *words, *table_words, *method_words], folders)
                experiment = experiments[table, method] = _found_in(home, experiment)
                first = experiments[table, next(iter(plan.methods))]
                _check_equal(PER_TABLE, experiment, first, "tables: or common:")
                _check_equal(PER_PLAN, experiment, next(iter(experiments.values())), "common:")
            except ConfigError as error:
                raise ConfigError(f"Table '{table}', method '{method}': {error}") from error
    return experiments


def _compose(words: list[str], folders: Sequence[Path]) -> Experiment:
    if "seed" in [parse_override(word).key for word in words]:
        raise ConfigError("seed= would make every seed the same. List them as seeds: [0, 1, 2].")
    experiment = compose_experiment(words, folders)
    if not experiment.data.holdout:
        raise ConfigError("A cell is scored on its holdout, so set data.holdout above 0.")
    return experiment


def _found_in(home: Path, experiment: Experiment) -> Experiment:
    path = experiment.data.path
    if not path or ":" in path or Path(path).exists() or not (home / path).exists():
        return experiment
    data = experiment.data.model_copy(update={"path": str(home / path)})
    return experiment.model_copy(update={"data": data})


def _check_equal(keys: Sequence[str], one: Experiment, other: Experiment, place: str) -> None:
    for key in keys:
        if attrgetter(key)(one) != attrgetter(key)(other):
            raise ConfigError(f"{key} must be the same for every method. Set it under {place}")
