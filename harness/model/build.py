"""From a recipe to a fitted transformer and estimator, after refusing one that cannot work."""

import warnings
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier, is_regressor

from harness.data.dataset import Dataset
from harness.errors import ConfigError, suggest
from harness.features.components import library_of
from harness.features.steps.adapters import refuse_negative
from harness.features.transformer import Features, blaming
from harness.model.adapters import adapt
from harness.model.adapters.base import METHODS
from harness.model.calibration import calibrate, calibration_method
from harness.model.estimators import make_estimator, role_of
from harness.model.fitting import class_weight_of, fit_dataset, stopping_share
from harness.model.plan import NATIVE_CODES, has_auto, input_needs, model_needs, plan_features
from harness.model.predictions import Floor
from harness.model.resampling import make_sampler, resample, sampler_name
from harness.model.trend import Trend
from harness.space.recipe import Context, Recipe

ENTRY_KEYS = (
    "classifier",
    "regressor",
    "params",
    "classifier_params",
    "regressor_params",
    "needs",
    "curve",
    "class_weight",
    "calibrate",
    "stopping_share",
)
SAMPLE_ROWS = 300


@dataclass(frozen=True)
class Prepared:
    """The work on a fold's training rows that recipes with one preparation key can share."""

    transformer: Any
    data: Dataset  # transformed, in the order given
    resampled: Dataset | None = None
    trend: Trend | None = None  # that was taken off the target
    floor: Floor | None = None  # of the predictions


def preparation_key(recipe: Recipe, context: Context) -> str:
    """Return a key that is equal for recipes whose `prepare` gives the same result."""
    return repr(
        (
            {name: entry for name, entry in recipe.features.items() if entry is not None},
            sorted(input_needs(recipe, context)),
            recipe.resample if sampler_name(recipe) else None,
            recipe.model if _selects_by_model(recipe) else None,
        )
    )


def prepare(recipe: Recipe, context: Context, data: Dataset) -> Prepared:
    """Fit the recipe's feature steps and its resampler.

    Args:
        recipe: The steps, the resampler, and the model whose needs they meet.
        context: The task, the kind of each column, and the seed.
        data: The training rows, as a table.
    """
    transformer = plan_features(recipe, context)
    matrix = transformer.fit_transform(data.X, data.y.copy(), data)
    one_hot = defaultdict(list)
    for position, name in enumerate(transformer.names_):
        if name in transformer.indicators_:
            one_hot[transformer.indicators_[name]].append(position)
    coded = getattr(transformer.on_table.get(NATIVE_CODES), "columns_", ())
    categorical = [position for position, name in enumerate(transformer.names_) if name in coded]
    data = replace(data, X=matrix, one_hot=list(one_hot.values()), categorical=categorical)
    return Prepared(transformer, data, resample(recipe, context, data))


def fit_estimator(recipe: Recipe, context: Context, prepared: Prepared) -> Any:
    """Fit the recipe's estimator, and calibrate it if the recipe says so.

    Args:
        recipe: The model.
        context: The task and the seed.
        prepared: What `prepare` returned for a recipe with the same preparation key.
    """
    estimator = fit_dataset(recipe, context, prepared.data, prepared.resampled)
    method = calibration_method(recipe, context)
    return calibrate(estimator, method, recipe, context, prepared.data) if method else estimator


def may_detrend(recipe: Recipe, context: Context) -> bool:
    """Tell whether harness encodes the recipe's table, and so may handle its time as well."""
    return has_auto(recipe) and "raw" not in input_needs(recipe, context)


def responses(recipe: Recipe, context: Context) -> set[str]:
    """Return which of predict, predict_proba and decision_function the fitted model will have."""
    if context.task == "regression":
        return {"predict"}
    if calibration_method(recipe, context):
        return {"predict", "predict_proba"}
    estimator = make_estimator(recipe, context)
    return {method for method in METHODS if hasattr(estimator, method)}


def takes_weights(recipe: Recipe, context: Context) -> bool:
    """Tell whether the recipe's estimator can be fitted to weighted rows."""
    return adapt(make_estimator(recipe, context)).takes_sample_weight()


def stage_parameter(recipe: Recipe, context: Context) -> str | None:
    """Return the parameter whose smaller values one fit can answer for exactly, if any."""
    if calibration_method(recipe, context) or _selects_by_model(recipe):
        return None
    return "n_estimators" if adapt(make_estimator(recipe, context)).has_exact_stages() else None


def _selects_by_model(recipe: Recipe) -> bool:
    return "'estimator': 'model'" in repr(recipe.features)


def check(recipes: Iterable[Recipe], context: Context, X: pd.DataFrame, y: Any) -> None:
    """Raise ConfigError for whatever can be known to be wrong without fitting a model.

    Args:
        recipes: The models, steps and resamplers to check.
        context: The task, the kind of each column, and the seed.
        X: The training rows, on a sample of which the quick steps are tried.
        y: Their target.
    """
    y, sample, tried = np.asarray(y), _sample_rows(X), set()
    with warnings.catch_warnings(action="ignore"):  # the real fits will repeat any that matter
        for recipe in recipes:
            estimator = _check_model(recipe, context)
            adapt(make_sampler(recipe, context)).check_params("resample")
            # The same steps work for any model, unless it has demands of its own.
            demands = model_needs(recipe, context) & {"raw", "categories", "non_negative"}
            own = _selects_by_model(recipe) or hasattr(estimator, "check_columns")
            steps = repr((recipe.features, sorted(demands), recipe.model if own else None))
            if steps in tried:
                continue
            tried.add(steps)
            try:
                _try_steps(recipe, context, estimator, X.iloc[sample], y[sample])
            except ConfigError:
                if len(sample) == len(X):
                    raise
                _try_steps(recipe, context, estimator, X, y)  # the sample may have been to blame


def _check_model(recipe: Recipe, context: Context) -> Any:
    key = f"model.{recipe.family}"
    for name in recipe.model:
        if name not in ENTRY_KEYS:
            raise ConfigError(
                f"{key}.{name} is not a setting. {suggest(name, ENTRY_KEYS)} "
                f"The estimator's own parameters go under {key}.params."
            )
    estimator, role = make_estimator(recipe, context), role_of(context)
    name = type(estimator).__name__
    if not (hasattr(estimator, "fit") and hasattr(estimator, "predict")):
        raise ConfigError(f"{key}.{role}: {name} needs fit and predict methods to be a model.")
    is_other = is_classifier if role == "regressor" else is_regressor
    with suppress(AttributeError):  # a class of the user's own need not have tags
        if is_other(estimator):
            raise ConfigError(
                f"{key}: {name} is not a {role}, which a {context.task} target needs. Choose "
                "another model, or set data.task if the task was guessed wrongly."
            )
    adapt(estimator).check_params(f"{key}.params")
    class_weight_of(recipe, context, adapt(estimator))
    stopping_share(recipe)
    if "categories" in model_needs(recipe, context) and not adapt(estimator).takes_categories:
        raise ConfigError(f"{key}.needs: {name} cannot take categories as codes. Leave it out.")
    scores = hasattr(estimator, "predict_proba") or hasattr(estimator, "decision_function")
    if calibration_method(recipe, context) and not scores:
        raise ConfigError(f"{key}.calibrate: {name} gives only labels, no scores to calibrate.")
    return estimator


def _sample_rows(X: pd.DataFrame) -> np.ndarray:
    """Pick rows from all over the table, with those that hold each column's lowest value."""
    spread = np.linspace(0, len(X) - 1, min(len(X), SAMPLE_ROWS)).astype(int)
    columns = (
        cells.to_numpy(float, na_value=np.inf) for _, cells in X.select_dtypes("number").items()
    )
    lowest = [cells.argmin() for cells in columns]
    return np.union1d(spread, np.array(lowest, dtype=int))


def _try_steps(
    recipe: Recipe, context: Context, estimator: Any, X: pd.DataFrame, y: np.ndarray
) -> None:
    """Run the feature steps, as far as the first that is slow or the user's own code."""
    features = plan_features(recipe, context)
    for name, step in (features.on_table | features.on_matrix).items():
        inner = getattr(step, "transformer", getattr(step, "vectorizer", None))
        adapt(inner).check_params(f"features.{name}")
    on_table, on_matrix = _while_quick(features.on_table), _while_quick(features.on_matrix)
    if len(on_table) < len(features.on_table):
        table = Features(on_table, None, {}, features.text).fit_transform(X, y)
        name, step = list(features.on_table.items())[len(on_table)]
        with blaming(f"features.{name}"):
            step.choose_columns(table)
        return
    quick = Features(on_table, features.encoder, on_matrix, features.text)
    matrix = quick.fit_transform(X, y)
    if hasattr(estimator, "check_columns"):
        estimator.check_columns(matrix)
    if "non_negative" in model_needs(recipe, context) and on_matrix == features.on_matrix:
        refuse_negative(matrix, quick.names_, f"model.{recipe.family}")


def _while_quick(steps: Mapping[str, Any]) -> dict[str, Any]:
    def is_quick(item: tuple[str, Any]) -> bool:
        inner = getattr(item[1], "transformer", None)
        slow = hasattr(inner, "estimator") or type(inner).__module__.startswith("sklearn.manifold")
        return inner is None or (library_of(inner) == "sklearn" and not slow)

    return dict(takewhile(is_quick, steps.items()))
