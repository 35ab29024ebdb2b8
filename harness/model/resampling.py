"""Evening out the classes of the rows that an estimator is fitted on."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from harness.data.dataset import Dataset
from harness.errors import ConfigError, suggest
from harness.features.labels import class_position
from harness.model.adapters import adapt
from harness.model.estimators import construct, find_factory
from harness.space.recipe import Context, Recipe

SAMPLERS = {
    "under": "imblearn.under_sampling.RandomUnderSampler",
    "over": "imblearn.over_sampling.RandomOverSampler",
    "smote": "imblearn.over_sampling.SMOTE",
}


def sampler_name(recipe: Recipe) -> str | None:
    """Return the short name or import path of the recipe's sampler, if it has one."""
    name = (recipe.resample or {}).get("step")
    return None if name in (None, "none") else str(name)


def invents_rows(recipe: Recipe) -> bool:
    """Tell whether the sampler looks at the features, and does not only repeat or drop rows."""
    return sampler_name(recipe) not in (None, "under", "over")


def make_sampler(recipe: Recipe, context: Context) -> Any:
    """Build the recipe's sampler, or return None if it has none."""
    name = sampler_name(recipe)
    if name is None:
        return None
    if name not in SAMPLERS and "." not in name:
        raise ConfigError(f"resample.step cannot be '{name}'. {suggest(name, ['none', *SAMPLERS])}")
    if context.task == "regression":
        raise ConfigError(
            f"resample: '{name}' evens out classes, but the target is numeric. Use resample=none, "
            "or data.task=classification if its values are classes."
        )
    arguments = {k: v for k, v in (recipe.resample or {}).items() if k != "step" and v is not None}
    strategy = arguments.get("sampling_strategy")
    if isinstance(strategy, dict):
        arguments["sampling_strategy"] = {
            class_position(label, context, "resample.sampling_strategy"): count
            for label, count in strategy.items()
        }
    elif isinstance(strategy, float) and context.task != "binary":
        raise ConfigError(
            "resample.sampling_strategy: a ratio needs two classes. Give rows for each class, "
            "as in {a: 100, b: 100}, or leave it out."
        )
    factory = find_factory(SAMPLERS.get(name, name), "resample.step")
    sampler = construct(factory, arguments, "resample")
    adapt(sampler).set_seed(context.seed)
    return sampler


def resample(recipe: Recipe, context: Context, data: Dataset) -> Dataset:
    """Return `data` as the recipe's sampler changes it.

    Args:
        recipe: The model, its steps and its resampling.
        context: The task, the kind of each column, and the seed.
        data: The transformed training rows.
    """
    sampler = make_sampler(recipe, context)
    if sampler is None:
        return data
    if not invents_rows(recipe):
        return _pick(sampler, data)
    if sampler_name(recipe) == "smote":
        return _smote(sampler, data)
    return _with_new_rows(data, *sampler.fit_resample(data.X, data.y))


def _pick(sampler: Any, data: Dataset) -> Dataset:
    positions, _ = sampler.fit_resample(np.arange(len(data.y))[:, None], data.y)
    return data.take(positions.ravel())


def _smote(smote: Any, data: Dataset) -> Dataset:
    from imblearn.over_sampling import SMOTEN, SMOTENC, RandomOverSampler

    rarest = np.unique(data.y, return_counts=True)[1].min()
    if rarest == 1 or isinstance(data.X, pd.DataFrame):  # no neighbour, or no numbers, to mix
        plain = RandomOverSampler(
            sampling_strategy=smote.sampling_strategy, random_state=smote.random_state
        )
        return _pick(plain, data)
    smote.set_params(k_neighbors=min(smote.k_neighbors, int(rarest) - 1))
    if not data.one_hot or sparse.issparse(data.X):
        return _with_new_rows(data, *smote.fit_resample(data.X, data.y))

    # Each category's columns become one code, so that a new row gets a real level, not a mixture.
    levels = [np.unique(data.X[:, c], axis=0, return_inverse=True) for c in data.one_hot]
    numeric = np.setdiff1d(np.arange(data.X.shape[1]), np.concatenate(data.one_hot))
    coded = np.column_stack([*(codes for _, codes in levels), data.X[:, numeric]])
    if len(numeric):
        sampler = SMOTENC(list(range(len(levels))), **smote.get_params())
    else:
        sampler = SMOTEN(**smote.get_params())
    coded, y = sampler.fit_resample(coded, data.y)
    X = np.empty((len(y), data.X.shape[1]))
    X[:, numeric] = coded[:, len(levels) :]
    for i, (columns, (patterns, _)) in enumerate(zip(data.one_hot, levels, strict=True)):
        X[:, columns] = patterns[coded[:, i].astype(int)]
    return _with_new_rows(data, X, y)


def _with_new_rows(data: Dataset, X: Any, y: np.ndarray) -> Dataset:
    """Weigh a sampler's output: rows it left in place as before, others by their class's mean."""
    if data.weights is None:
        return Dataset(X, y)
    weights = pd.Series(data.weights).groupby(data.y).mean()[y].to_numpy(copy=True)
    if np.array_equal(y[: len(data)], data.y):
        weights[: len(data)] = data.weights
    return Dataset(X, y, weights)
