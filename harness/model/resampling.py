"""Evening out the classes of the rows that an estimator is fitted on."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from harness.data.dataset import Dataset
from harness.errors import ConfigError, suggest
from harness.features.components import construct, find_factory, set_seed
from harness.features.labels import class_position
from harness.space.recipe import Context, Recipe

SAMPLERS = {
    "under": "imblearn.under_sampling.RandomUnderSampler",
    "over": "imblearn.over_sampling.RandomOverSampler",
    "smote": "imblearn.over_sampling.SMOTE",
}


def sampler_name(recipe: Recipe) -> str | None:
    name = (recipe.resample or {}).get("step")
    return None if name in (None, "none") else str(name)


def invents_rows(recipe: Recipe) -> bool:
    """Whether the sampler looks at the features, rather than only repeat or leave out rows."""
    return sampler_name(recipe) not in (None, "under", "over")


def make_sampler(recipe: Recipe, context: Context) -> Any:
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
    return set_seed(construct(factory, arguments, "resample"), context.seed)


def resample(recipe: Recipe, context: Context, rows: Dataset) -> Dataset:
    sampler = make_sampler(recipe, context)
    if sampler is None:
        return rows
    if not invents_rows(recipe):
        return _pick(sampler, rows)
    if sampler_name(recipe) == "smote":
        return _smote(sampler, rows)
    return Dataset(*sampler.fit_resample(rows.X, rows.y))


def _pick(sampler: Any, rows: Dataset) -> Dataset:
    positions, _ = sampler.fit_resample(np.arange(len(rows.y))[:, None], rows.y)
    return rows.take(positions.ravel())


def _smote(smote: Any, rows: Dataset) -> Dataset:
    from imblearn.over_sampling import SMOTEN, SMOTENC, RandomOverSampler

    rarest = np.unique(rows.y, return_counts=True)[1].min()
    if rarest == 1 or isinstance(rows.X, pd.DataFrame):  # no neighbour, or no numbers, to mix
        plain = RandomOverSampler(
            sampling_strategy=smote.sampling_strategy, random_state=smote.random_state
        )
        return _pick(plain, rows)
    smote.set_params(k_neighbors=min(smote.k_neighbors, int(rarest) - 1))
    if not rows.one_hot or sparse.issparse(rows.X):
        return Dataset(*smote.fit_resample(rows.X, rows.y))

    # Each category's columns become one code, so that a new row gets a real level, not a mixture.
    levels = [np.unique(rows.X[:, c], axis=0, return_inverse=True) for c in rows.one_hot]
    numeric = np.setdiff1d(np.arange(rows.X.shape[1]), np.concatenate(rows.one_hot))
    coded = np.column_stack([*(codes for _, codes in levels), rows.X[:, numeric]])
    if len(numeric):
        sampler = SMOTENC(list(range(len(levels))), **smote.get_params())
    else:
        sampler = SMOTEN(**smote.get_params())
    coded, y = sampler.fit_resample(coded, rows.y)
    X = np.empty((len(y), rows.X.shape[1]))
    X[:, numeric] = coded[:, len(levels) :]
    for i, (columns, (patterns, _)) in enumerate(zip(rows.one_hot, levels, strict=True)):
        X[:, columns] = patterns[coded[:, i].astype(int)]
    return Dataset(X, y)
