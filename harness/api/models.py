"""Estimators, pipelines and search spaces, written as the settings that they stand for."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import yaml
from sklearn.base import clone
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.preprocessing import FunctionTransformer

from harness.api.objects import path_of, store
from harness.api.parameters import as_range, some_draws
from harness.config.catalog import PACKAGED
from harness.config.compose import FLOAT
from harness.errors import ConfigError, suggest
from harness.features.components import input_tags, library_of
from harness.model.estimators import FUNCTION_ARGUMENTS, construct, find_factory
from harness.settings.experiment import Experiment
from harness.space.tree import MEANT_AS_RANGE

SEARCHABLE = ("model", "features", "resample")


def family_of(estimator: Any) -> tuple[str, dict[str, Any]]:
    """Return a name and an entry under `model` for an estimator, its class, or a `_target_`."""
    if isinstance(estimator, Mapping):
        params = dict(estimator)
        path = params.pop("_target_")
    elif hasattr(estimator, "fit") or inspect.isfunction(estimator):
        path, params = path_and_params(estimator, "model")
    else:
        raise ConfigError(
            f"model takes a name, an estimator or a list of them, but it is {estimator!r:.80}."
        )
    entry = {"classifier": path, "regressor": path, "params": params}
    inner = _inner_estimators(estimator)
    if any(hasattr(part, "steps") for part in (estimator, *inner)):
        entry["needs"] = _pipeline_needs(inner)
    elif path in _without_needs():
        entry["needs"] = []
    if isinstance(getattr(estimator, "steps", None), list):
        return type(estimator.steps[-1][1]).__name__, entry
    return path.rpartition(".")[2], entry


def with_selected_columns(model: Any, frame: pd.DataFrame) -> Any:
    """Have the pipelines in `model` pick columns by the dtypes that they have in `frame`.

    A pipeline gets numbers as floats and labels as text, where `category` would match nothing.
    """
    if type(model) in (list, tuple):
        return [with_selected_columns(one, frame) for one in model]
    if type(model) is dict:
        return {name: with_selected_columns(one, frame) for name, one in model.items()}
    if not isinstance(_first_step(model), ColumnTransformer):
        return model

    def pinned(columns: Any) -> Any:
        if not isinstance(columns, make_column_selector):
            return columns
        names = set(map(str, columns(frame)))
        return lambda X: [name for name in X if name in names]

    model = clone(model)
    first = _first_step(model)
    first.transformers = [(name, step, pinned(cols)) for name, step, cols in first.transformers]
    return model


def path_and_params(estimator: Any, key: str) -> tuple[str, dict[str, Any]]:
    """Return the path of an estimator's class, and the parameters that differ from its defaults."""
    if inspect.isclass(estimator) or inspect.isfunction(estimator):
        return path_of(estimator, key), {}
    kind = type(estimator)
    try:
        given = (
            clone(estimator).get_params(deep=False) if hasattr(estimator, "get_params") else None
        )
    except (AttributeError, RuntimeError, TypeError) as error:
        raise ConfigError(f"{key}: scikit-learn cannot clone {kind.__name__}: {error}") from error
    if given is None or not _rebuilds(estimator, given):
        return store(_copier(estimator), key, kind.__name__), {}
    defaults = {}
    with suppress(TypeError):  # it may have required arguments
        defaults = kind().get_params(deep=False)
    return path_of(kind, key), {
        name: parameter(value, f"{key}.{name}")
        for name, value in given.items()
        if name not in defaults or repr(value) != repr(defaults[name])
    }


def parameter(value: Any, key: str) -> Any:
    """Write a fixed parameter: as it is if a config could hold it, or else as a stored object."""
    value = value.item() if isinstance(value, np.generic) else value
    name = key.rpartition(".")[2].rpartition("__")[2]
    if name == "class_weight" and isinstance(value, Mapping):  # its labels are coded later
        return {np.asarray(label).item(): float(weight) for label, weight in value.items()}
    if _is_plain(value) and not (isinstance(value, str) and name in FUNCTION_ARGUMENTS):
        return _as_lists(value)
    return store(value, key, name if type(value) in (list, tuple, dict) else "")


def with_space(experiment: Experiment, space: Any) -> Experiment:
    """Add a search space to an experiment's models.

    Args:
        experiment: The settings.
        space: Values by parameter, each of which goes to the models that have it; or such a dict
            by model. A full key, such as `features.pca.n_components`, means that place.
    """
    if not isinstance(space, Mapping):
        raise ConfigError(
            f"space takes a dict such as {{'max_depth': '3..12'}}, but it is {space!r:.80}."
        )
    config = experiment.model_dump(include=set(SEARCHABLE))
    for name, values in space.items():
        if name in experiment.model and isinstance(values, Mapping):
            places = {f"model.{name}.params.{inner}": item for inner, item in values.items()}
        elif str(name).partition(".")[0] in SEARCHABLE and "." in name:
            places = {name: values}
        else:
            places = {f"model.{one}.params.{name}": values for one in _having(name, experiment)}
        for place, item in places.items():
            *parents, last = place.split(".")
            node = config
            for parent in parents:
                if not isinstance(node.get(parent), dict):
                    node[parent] = {"step": node[parent]} if node.get(parent) else {}
                node = node[parent]
            node[last] = _dimension(item, place, experiment.seed)
    return experiment.model_copy(update=config)


def _dimension(values: Any, key: str, seed: int) -> Any:
    """Write scikit-learn's lists and SciPy's distributions in our notation, which stays as is."""
    if isinstance(values, str) or (isinstance(values, Mapping) and "one_of" in values):
        return _notation(values, key)
    if isinstance(values, range) and len(values) > 1 and values.step > 0:
        return f"{values[0]}..{values[-1]}@{values.step}".removesuffix("@1")
    if hasattr(values, "rvs"):
        return as_range(values) or _dimension(some_draws(values, seed), key, seed)
    if isinstance(values, Sequence | np.ndarray):
        return {"one_of": [parameter(value, key) for value in values]}
    if isinstance(values, set | frozenset):
        return _dimension(sorted(values, key=repr), key, seed)
    return parameter(values, key)


def _notation(value: Any, key: str) -> Any:
    if isinstance(value, Mapping):
        return {name: _notation(item, key) for name, item in value.items()}
    if isinstance(value, str):
        return value
    if isinstance(value, Sequence):
        return [_notation(item, key) for item in value]
    return parameter(value, key)


def _having(name: str, experiment: Experiment) -> list[str]:
    """List the models that have the parameter `name`. Alone, one is left to refuse it itself."""
    if len(experiment.model) == 1:
        return list(experiment.model)
    known = {family: _parameter_names(entry) for family, entry in experiment.model.items()}
    families = [family for family, names in known.items() if name in names]
    if not families:
        hint = suggest(name, [*known, *sorted(set().union(*known.values()))])
        raise ConfigError(
            f"space: '{name}' is no chosen model, and none has that parameter. {hint}"
        )
    return families


def _parameter_names(entry: dict[str, Any]) -> set[str]:
    params = entry.get("params") or {}
    fixed = {name: value for name, value in params.items() if not isinstance(value, Mapping)}
    names = set(params)
    for path in filter(None, (entry.get("classifier"), entry.get("regressor"))):
        with suppress(ConfigError, AttributeError):  # the study will name what is wrong with it
            names |= set(construct(find_factory(path, "model"), fixed, "model").get_params())
    return names


def _rebuilds(estimator: Any, params: dict[str, Any]) -> bool:
    """Tell whether the class and its parameters are all that `clone` keeps of an estimator."""
    return vars(type(estimator)(**params)).keys() == vars(clone(estimator)).keys()


def _copier(estimator: Any) -> Callable[..., Any]:
    """Return a function that takes the place of the estimator's class."""
    template = clone(estimator, safe=False)

    def copy(**params: Any) -> Any:
        made = deepcopy(template)
        if hasattr(made, "set_params"):
            return made.set_params(**params)
        vars(made).update(params)
        return made

    return copy


@cache
def _without_needs() -> set[str]:
    """List the classes that the packaged models leave unscaled, such as trees."""
    files = (yaml.safe_load(file.read_bytes()) for file in PACKAGED.glob("conf/model/*.yaml"))
    entries = [entry for file in files for entry in file.values() if isinstance(entry, dict)]
    roles = ("classifier", "regressor")
    return {
        one[role] for one in entries for role in roles if one.get("needs") == [] and role in one
    }


def _first_step(estimator: Any) -> Any:
    while isinstance(getattr(estimator, "steps", None), list):
        estimator = estimator.steps[0][1]
    return estimator


def _inner_estimators(estimator: Any) -> list[Any]:
    if inspect.isclass(estimator) or not hasattr(estimator, "get_params"):
        return []
    return [value for value in estimator.get_params().values() if hasattr(value, "fit")]


def _pipeline_needs(parts: list[Any]) -> list[str]:
    """Give the table to a pipeline that picks or encodes columns, and numbers to any other."""

    def reads_columns(step: Any) -> bool:
        tags = input_tags(step)
        is_own = library_of(step) != "sklearn" and not hasattr(step, "predict")
        encodes = tags.categorical or tags.string
        if type(step).__module__.startswith("sklearn.impute"):  # it only passes labels on
            return False
        return is_own or encodes or isinstance(step, ColumnTransformer | FunctionTransformer)

    if any(reads_columns(part) for part in parts if hasattr(part, "transform")):
        return ["raw"]
    imputes = any(type(part).__module__.startswith("sklearn.impute") for part in parts)
    takes_blanks = imputes or all(input_tags(part).allow_nan for part in parts)
    return ["dense"] if takes_blanks else ["dense", "no_blanks"]


def _is_plain(value: Any) -> bool:
    if type(value) in (list, tuple):
        return all(map(_is_plain, value))
    if type(value) is str:  # unless a config would read more into it
        return not (MEANT_AS_RANGE.match(value.strip()) or FLOAT.fullmatch(value) or "${" in value)
    return type(value) in (type(None), bool, int, float)


def _as_lists(value: Any) -> Any:
    return [_as_lists(item) for item in value] if isinstance(value, list | tuple) else value
