"""Turning a function's keywords into settings, as the command line's words are.

A keyword is a top-level key (`seed=1`), a dict of nested ones (`search={"trials": 20}`), a full key
with double underscores (`search__trials=20`), or a key's last part (`trials=20`).
"""

import inspect
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from os import PathLike, fspath
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import numpy as np
import pandas as pd
from pydantic import BaseModel
from sklearn.base import is_regressor
from sklearn.metrics import get_scorer, get_scorer_names

from harness.api.models import (
    family_of,
    parameter,
    path_and_params,
    with_selected_columns,
    with_space,
)
from harness.api.objects import path_of, store
from harness.config.catalog import config_files, groups
from harness.config.compose import compose_experiment
from harness.config.overrides import Override, parse_override
from harness.config.validate import keys, parse_settings
from harness.errors import ConfigError, InputError, suggest
from harness.settings.experiment import Experiment

S = TypeVar("S", bound=BaseModel)
Source: TypeAlias = pd.DataFrame | str | PathLike[str] | None  # a table, a path, or an experiment
Words = Sequence[str] | str
FILE = re.compile(r".*[.:].*")


def settings_from(kind: type[S], keywords: Mapping[str, Any], overrides: Words = ()) -> S:
    """Read the settings of a command that has no config groups.

    Args:
        kind: The settings class.
        keywords: Its keys. A DataFrame must have been taken out by the caller.
        overrides: Words of the command line, which are applied first.
    """
    given = [
        Override(key, _plain(value, key))
        for key, value in _by_full_key(kind, keywords).items()
        if not (key == "data" and value is None)
    ]
    paths = [Override("data.path", o.value) if _is_data_path(o) else o for o in given]
    return parse_settings(kind, [*_words(overrides), *paths])


def take(kind: type[S], keywords: dict[str, Any]) -> S:
    """Read and remove the `keywords` that are keys of `kind`, leaving those of a study."""
    own = {name: keywords.pop(name) for name in kind.model_fields if name in keywords}
    return settings_from(kind, own)


def split_table(keywords: Mapping[str, Any]) -> tuple[pd.DataFrame | None, dict[str, Any]]:
    """Return the DataFrame that `keywords` give as `data`, if they do, and the other keywords."""
    others = dict(keywords)
    return others.pop("data") if isinstance(others.get("data"), pd.DataFrame) else None, others


def experiment_from(
    source: Source, target: str | None, keywords: Mapping[str, Any], overrides: Words = ()
) -> tuple[Experiment, pd.DataFrame | None]:
    """Compose a study's settings. Return them with its table, if that is a DataFrame.

    Args:
        source: A DataFrame, a table's path, or an experiment's name.
        target: The column to predict.
        keywords: A study's keys, and `space`.
        overrides: Words of the command line. Keywords win over them.
    """
    if not isinstance(source, pd.DataFrame | str | PathLike | None):
        raise InputError("Give an experiment's name or a DataFrame, and name the target column.")
    if not isinstance(target, str | int | None):
        raise InputError("`target` is a column's name. Put the values in the DataFrame.")
    options = groups(config_files())
    given = _by_full_key(Experiment, keywords, also=["space", *options])
    space = given.pop("space", None)
    if isinstance(source, str) and _is_experiment(source, options):
        given["experiment"], source = source, None
    frame, first = _table(source, given, options)
    first += [] if target is None else [Override("data.target", str(target))]
    words = [parse_override(word) for word in _words(overrides)]
    is_chosen = "experiment" in given or any(w.key in ("experiment", "model") for w in words)
    last: list[Override] = []
    for key, value in given.items():
        if value is None and key in ("model", "cv", "search", "executor", "experiment"):
            continue
        if key == "model":
            first += [Override("data.task", "regression")] * _only_regressors(value)
            value = value if frame is None else with_selected_columns(value, frame)
            last += _models(value, options["model"], is_chosen)
        else:
            last.append(_override(key, value))
    experiment = compose_experiment([*first, *words, *last])
    return (experiment if space is None else with_space(experiment, space)), frame


def _words(overrides: Words) -> list[str]:
    return [overrides] if isinstance(overrides, str) else list(overrides)


def _by_full_key(
    kind: type[BaseModel], keywords: Mapping[str, Any], also: Iterable[str] = ()
) -> dict[str, Any]:
    """Spell each keyword as its dotted key. Of two keys that end alike, the first is meant."""
    known = [*keys(kind), *also]
    by_name = {key.rpartition(".")[2]: key for key in reversed(known)}
    by_name |= {key: key for key in known if "." not in key}
    found = {}
    for name, value in keywords.items():
        key = by_name.get(name) or (name if "." in name else _dotted(name))
        if key.partition(".")[0] not in known:
            raise ConfigError(f"There is no key '{name}'. {suggest(name, by_name)}")
        found[key] = value
    # A group is chosen before its keys are set, whatever the order of the keywords.
    return dict(sorted(found.items(), key=lambda item: item[0].count(".")))


def _dotted(name: str) -> str:
    """Turn double underscores into dots, except within the name of a pipeline's parameter."""
    start, params, rest = name.partition("__params__")
    return f"{start}{params}".replace("__", ".") + rest


def _is_experiment(source: str, options: dict[str, list[str]]) -> bool:
    name = re.sub(r"\.ya?ml$", "", source)
    is_table = bool(FILE.fullmatch(name)) or Path(name).is_dir()
    return name in options.get("experiment", ()) or name != source or not is_table


def _is_data_path(override: Override) -> bool:
    return override.key == "data" and isinstance(override.value, str)


def _table(
    source: Source, given: dict[str, Any], options: dict[str, list[str]]
) -> tuple[pd.DataFrame | None, list[Override]]:
    """Take the table out of `given`. Return it if it is a DataFrame, and the keys that name it."""
    data, tables = given.pop("data", None), [source, given.pop("data.path", None)]
    if isinstance(data, Mapping):
        given["data"] = {key: value for key, value in data.items() if key != "path"}
        tables.append(data.get("path"))
        if not given["data"]:
            del given["data"]
    elif isinstance(data, str) and data in options["data"] and not Path(data).exists():
        given["data"] = data
    else:
        tables.append(data)
    tables = [table for table in tables if table is not None]
    if not tables:
        return None, []
    table = tables[0]
    if len(tables) > 1 or not isinstance(table, pd.DataFrame | str | PathLike):
        raise InputError("Give one table, as a DataFrame or a path, and name the target column.")
    frame, path = (table, None) if isinstance(table, pd.DataFrame) else (None, fspath(table))
    return frame, [Override("data.path", path), Override("data.loader", None)]


def _override(key: str, value: Any) -> Override:
    if key == "cv" and isinstance(value, int | np.integer):
        return Override("cv.folds", int(value))
    if key in ("cv", "cv.splitter") and not isinstance(value, str | Mapping | None):
        is_splitter = hasattr(value, "split") or not isinstance(value, Iterable)
        return Override("cv.splitter", store(value if is_splitter else list(value), "cv"))
    if key == "features" and _is_steps(value):
        steps = value if isinstance(value, Sequence) else [value]
        names = _distinct(type(step).__name__.lower() for step in steps)
        value = dict(zip(names, steps, strict=True))
    return Override(key, _plain(value, key))


def _is_steps(value: Any) -> bool:
    steps = value if isinstance(value, list | tuple) else [value]
    return bool(steps) and all(hasattr(step, "transform") for step in steps)


def _models(value: Any, packaged: list[str], is_chosen: bool) -> list[Override]:
    """Choose the named models, and define those that are objects."""
    if isinstance(value, Mapping) and "_target_" not in value:
        names = [n for n, one in value.items() if n in packaged and not _is_estimator(one)]
        entries = {
            str(name): _family(one)[1] if _is_estimator(one) else _plain(one, f"model.{name}")
            for name, one in value.items()
        }
        if is_chosen and len(names) == len(entries):  # only settings for what is already chosen
            return [Override("model", entries)]
    else:
        listed = _listed(value)
        names = [one for one in listed if isinstance(one, str)]
        families = [_family(one) for one in listed if not isinstance(one, str)]
        labels = _distinct(name for name, _ in families)
        entries = {label: entry for label, (_, entry) in zip(labels, families, strict=True)}
    if "auto" in names and entries:
        raise ConfigError(
            "model: auto cannot be listed with others. Name them, as in ['xgb', own]."
        )
    return [Override("model", names), *(Override(f"model.{n}", e) for n, e in entries.items())]


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Sequence) and not isinstance(value, str) else [value]


def _family(estimator: Any) -> tuple[str, dict[str, Any]]:
    return family_of(_plain(estimator, "model") if isinstance(estimator, Mapping) else estimator)


def _is_estimator(value: Any) -> bool:
    return "_target_" in value if isinstance(value, Mapping) else value is not None


def _only_regressors(value: Any) -> bool:
    """Tell whether the models settle that a target of whole numbers is amounts."""
    models = list(value.values()) if isinstance(value, Mapping) else _listed(value)
    with suppress(AttributeError, TypeError):  # names and classes have no tags
        return bool(models) and all(map(is_regressor, models))
    return False


def _distinct(names: Iterable[str]) -> Iterator[str]:
    seen: list[str] = []
    for name in names:
        seen.append(name)
        yield name if seen.count(name) == 1 else f"{name}_{seen.count(name)}"


def _plain(value: Any, key: str) -> Any:
    """Write the `value` of `key` as a config file would."""
    if isinstance(value, np.generic | PathLike):
        return value.item() if isinstance(value, np.generic) else fspath(value)
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, Mapping):
        return {name: _plain(item, f"{key}.{name}") for name, item in value.items()}
    if isinstance(value, Sequence | np.ndarray | pd.Index | set):
        return [_plain(item, key) for item in (sorted(value) if isinstance(value, set) else value)]
    if key in ("metric", "metrics", "threshold") and callable(value):
        return _metric_name(value, key)
    if re.fullmatch(r"resample|features\.[^.]+(\.one_of(\.[^.]+)?)?", key):
        path, params = path_and_params(value, key)
        return {"step": path, **(params if key == "resample" else {"params": params})}
    if key.endswith((".classifier", ".regressor", ".step", ".loader", "._target_", ".splitter")):
        return path_of(value, key)
    if key.startswith(("model.", "features.", "resample.", "search.sampler.")):
        return parameter(value, key)
    raise ConfigError(f"{key} cannot be a {type(value).__name__}. Give a name, a number or a list.")


def _metric_name(metric: Any, key: str) -> str:
    """Name a scorer or a function. One of scikit-learn's own scorers gets its usual name."""
    if inspect.isfunction(metric):
        return path_of(metric, key, "score" if metric.__name__ == "<lambda>" else "")
    made = re.match(r"make_scorer\((\w+)", repr(metric))
    for name in get_scorer_names() if made else ():
        if vars(get_scorer(name)) == vars(metric):
            return name
    sign = "neg_" if "greater_is_better=False" in repr(metric) else ""
    return store(metric, key, sign + made[1] if made else "")
