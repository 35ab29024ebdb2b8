"""Fitting one estimator on transformed rows, with resampling, weights and early stopping."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.utils.class_weight import compute_sample_weight

from harness.data.dataset import Dataset
from harness.data.splits import stopping_split
from harness.errors import ConfigError
from harness.features.labels import class_position
from harness.features.matrix import SMALLEST_TARGET_SPREAD, find_scale
from harness.model.adapters import Adapter, adapt
from harness.model.adapters.harness import Renumbered
from harness.model.estimators import make_estimator
from harness.model.plan import has_auto
from harness.model.resampling import resample
from harness.settings.base import as_list
from harness.space.recipe import Context, Recipe

STOPPING_SHARE = 0.15
FEWEST_EVAL_ROWS = 5
ROUNDS = "rounds"  # in a recipe's model: fit this many on every row, in place of stopping early

ClassWeight = str | dict[int, float] | None


def fit_dataset(
    recipe: Recipe, context: Context, data: Dataset, resampled: Dataset | None = None
) -> Any:
    """Fit the recipe's estimator, and return it.

    Args:
        recipe: The model and its resampling.
        context: The task and the seed.
        data: The transformed training rows, which are left unchanged.
        resampled: `data` after resampling, if the caller already has it.
    """
    offset, scale = _target_scale(recipe, context, data.y)
    if (offset, scale) == (0, 1):
        return _fit(recipe, context, data, resampled)
    # Predictions go to double precision before they are scaled back.
    scaler = make_pipeline(StandardScaler(), FunctionTransformer(inverse_func=np.float64))
    scaled = TransformedTargetRegressor(DummyRegressor(), transformer=scaler, check_inverse=False)
    # Its own `fit` could not scale an eval set, so it only learns the scale, from two points.
    scaled.fit(np.zeros((2, 1)), [offset - scale, offset + scale])
    standard = scaled.transformer_[0]
    standard.mean_[0], standard.scale_[0] = offset, scale  # to the last bit
    y = scaled.transformer_.transform(data.y[:, None]).ravel()
    scaled.regressor_ = _fit(recipe, context, replace(data, y=y), None)
    if hasattr(scaled.regressor_, "__sklearn_tags__"):  # which `predict` reads from `regressor`
        scaled.regressor = scaled.regressor_
    return scaled


def _fit(recipe: Recipe, context: Context, data: Dataset, resampled: Dataset | None) -> Any:
    estimator = make_estimator(recipe, context)
    adapter, eval_set = adapt(estimator), None
    if data.categorical:
        adapter.use_categories(data.categorical, data.X.shape[1])
    rounds = recipe.model.get(ROUNDS)
    if adapter.stops_early() and not rounds:
        # Split first and resample after, so that no eval row has a copy among the fitted ones.
        split = stopping_split(data, bool(context.classes), stopping_share(recipe), context.seed)
        if len(split.validation) >= FEWEST_EVAL_ROWS:
            data, eval_set, resampled = data.take(split.train), data.take(split.validation), None
        else:
            adapter.disable_early_stopping()
    data = resampled or resample(recipe, context, data)

    weight = class_weight_of(recipe, context, adapter)
    if weight is not None and adapter.takes_class_weight():
        estimator.set_params(class_weight=_for_classes_in(weight, data.y))
    else:
        data = _class_weighted(data, weight)
    classes = np.unique(data.y) if context.classes else None
    if classes is not None and not adapter.needs_renumbering(classes, context.task == "multiclass"):
        classes = None
    if rounds:
        adapter.fit_rounds(_renumbered(data, classes), rounds)
    elif eval_set is None:
        adapter.fit(_renumbered(data, classes))
    else:
        eval_set = _class_weighted(eval_set, weight)  # to stop by the loss that is minimised
        adapter.fit_with_eval_set(_renumbered(data, classes), _renumbered(eval_set, classes))
    return estimator if classes is None else Renumbered(estimator, classes)


def stopping_share(recipe: Recipe) -> float:
    """Return the share of the training rows that early stopping takes as its eval set."""
    share = recipe.model.get("stopping_share", STOPPING_SHARE)
    if not isinstance(share, float) or not 0 < share < 1:
        raise ConfigError(
            f"model.{recipe.family}.stopping_share must be between 0 and 1, got {share}."
        )
    return share


def _target_scale(recipe: Recipe, context: Context, y: np.ndarray) -> tuple[float, float]:
    """Return the offset and scale that a numeric target loses for fitting, usually 0 and 1."""
    needs = as_list(recipe.model.get("needs"))
    if context.task != "regression" or "raw" in needs:
        return 0, 1
    if "scaled_target" in needs and has_auto(recipe):
        offset, scale = float(y.mean()), float(y.std()) or 1.0
    else:
        offset, scale = find_scale(y, SMALLEST_TARGET_SPREAD)
    if (offset, scale) == (0, 1):
        return 0, 1
    adapter = adapt(make_estimator(recipe, context))
    return 0 if adapter.needs_positive_target() else offset, scale


def class_weight_of(recipe: Recipe, context: Context, adapter: Adapter) -> ClassWeight:
    """Return the recipe's class weights by class position; refuse any that cannot be used.

    Args:
        recipe: The model, its steps and its resampling.
        context: The task, the kind of each column, and the seed.
        adapter: The adapter of the recipe's estimator.
    """
    in_params = recipe.params.get("class_weight") is not None
    weight = (recipe.params if in_params else recipe.model).get("class_weight")
    key = f"model.{recipe.family}.{'params.' if in_params else ''}class_weight"
    if weight in (None, "none"):
        return None
    if context.task == "regression":
        raise ConfigError(f"{key}: the target is numeric, so it has no classes to weigh.")
    native = adapter.takes_class_weight()
    if not native and not adapter.takes_sample_weight():
        name = type(adapter.estimator).__name__
        raise ConfigError(f"{key}: {name} cannot weigh rows. Use resample=over instead.")
    if weight == "balanced" or (native and weight == "balanced_subsample"):
        return str(weight)
    if not isinstance(weight, Mapping) or not all(
        isinstance(value, int | float) and value >= 0 for value in weight.values()
    ):
        raise ConfigError(
            f"{key} must be balanced, or a weight for each label as in "
            f"{{{context.classes[-1]}: 5}}. Got {weight}."
        )
    return {class_position(label, context, key): value for label, value in weight.items()}


def _for_classes_in(weight: ClassWeight, y: np.ndarray) -> ClassWeight:
    """Give a mapping exactly the classes in `y`, as scikit-learn demands."""
    if isinstance(weight, dict):
        return {label: weight.get(label, 1.0) for label in np.unique(y).tolist()}
    return weight


def _class_weighted(data: Dataset, weight: ClassWeight) -> Dataset:
    if weight is None:
        return data
    by_class = compute_sample_weight(_for_classes_in(weight, data.y), data.y)
    return replace(data, weights=by_class if data.weights is None else by_class * data.weights)


def _renumbered(data: Dataset, classes: np.ndarray | None) -> Dataset:
    return data if classes is None else replace(data, y=np.searchsorted(classes, data.y))
