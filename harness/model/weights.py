"""Class weights, written in the user's labels, for any estimator that can weigh rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.validation import has_fit_parameter

from harness.errors import ConfigError
from harness.features.components import library_of
from harness.features.labels import class_position
from harness.space.recipe import Context, Recipe

ClassWeight = str | dict[int, float] | None


def class_weight_of(recipe: Recipe, context: Context, estimator: Any) -> ClassWeight:
    """The recipe's class weights by class position, refused if they cannot be honoured."""
    in_params = recipe.params.get("class_weight") is not None
    weight = (recipe.params if in_params else recipe.model).get("class_weight")
    key = f"model.{recipe.family}.{'params.' if in_params else ''}class_weight"
    if weight in (None, "none"):
        return None
    if context.task == "regression":
        raise ConfigError(f"{key}: the target is numeric, so it has no classes to weigh.")
    native = _takes_class_weight(estimator)
    if not native and not has_fit_parameter(estimator, "sample_weight"):
        raise ConfigError(
            f"{key}: {type(estimator).__name__} cannot weigh rows. Use resample=over instead."
        )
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


def apply_weights(estimator: Any, weight: ClassWeight, y: np.ndarray) -> np.ndarray | None:
    """Sets the estimator's own class_weight if it has one; else gives weights for the rows."""
    if weight is None:
        return None
    if isinstance(weight, dict):
        weight = {int(label): weight.get(label, 1.0) for label in np.unique(y)}
    if _takes_class_weight(estimator):
        estimator.set_params(class_weight=weight)
        return None
    return compute_sample_weight(weight, y)


def weights_of_watched(weight: ClassWeight, y: np.ndarray) -> np.ndarray | None:
    """Early stopping should watch the same weighted loss that is being minimised."""
    if isinstance(weight, dict):
        return np.array([weight.get(label, 1.0) for label in y.tolist()])
    return None if weight is None else compute_sample_weight("balanced", y)


def _takes_class_weight(estimator: Any) -> bool:
    if library_of(estimator) == "lightgbm":  # it misreads a mapping when a class is absent
        return False
    return hasattr(estimator, "class_weight")
