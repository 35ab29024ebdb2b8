"""From a recipe to a fitted transformer and estimator. The rest of the package starts here."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

from harness.data.dataset import Dataset
from harness.model.adapters import adapt
from harness.model.adapters.base import METHODS
from harness.model.calibration import calibrate, calibration_method
from harness.model.estimators import make_estimator
from harness.model.fitting import fit_dataset
from harness.model.plan import NATIVE_CODES, has_auto, input_needs, plan_features
from harness.model.predictions import Floor
from harness.model.resampling import resample, sampler_name
from harness.model.trend import Trend
from harness.space.recipe import Context, Recipe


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
