"""Fitting one estimator on transformed rows, with resampling, weights and early stopping."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.preprocessing import StandardScaler

from harness.errors import ConfigError
from harness.pipeline.components import library_of
from harness.pipeline.estimators import make_estimator
from harness.pipeline.needs import has_auto
from harness.pipeline.recipe import Context, Recipe
from harness.pipeline.resampling import resample
from harness.pipeline.rows import Rows, stopping_split
from harness.pipeline.stopping import never_stop, stops_early, watching
from harness.pipeline.weights import apply_weights, class_weight_of, weights_of_watched
from harness.pipeline.wrappers import Renumbered
from harness.settings.base import as_list

STOPPING_SHARE = 0.15
MIN_WATCHED_ROWS = 5


def stopping_share(recipe: Recipe) -> float:
    share = recipe.model.get("stopping_share", STOPPING_SHARE)
    if not isinstance(share, float) or not 0 < share < 1:
        raise ConfigError(
            f"model.{recipe.family}.stopping_share must be between 0 and 1, got {share}."
        )
    return share


def scales_target(recipe: Recipe, context: Context) -> bool:
    asked = "scaled_target" in as_list(recipe.model.get("needs"))
    return asked and context.task == "regression" and has_auto(recipe)


def fit_rows(recipe: Recipe, context: Context, rows: Rows, resampled: Rows | None = None) -> Any:
    """`resampled` saves resampling `rows` again, where the caller already has."""
    estimator = make_estimator(recipe, context)
    weight = class_weight_of(recipe, context, estimator)
    watched = None
    if stops_early(estimator):
        # Split first and resample after, so that no watched row has a copy among the fitted ones.
        to_fit, to_watch = stopping_split(rows, context, stopping_share(recipe))
        if len(to_watch) >= MIN_WATCHED_ROWS:
            rows, watched, resampled = rows.take(to_fit), rows.take(to_watch), None
        else:
            never_stop(estimator)
    rows = resampled or resample(recipe, context, rows)

    arguments = {}
    if (weights := apply_weights(estimator, weight, rows.y)) is not None:
        arguments["sample_weight"] = weights
    classes = _classes_to_renumber(estimator, context, rows.y)
    if watched is not None:
        arguments |= watching(
            estimator,
            watched.X,
            _renumbered(watched, classes).y,
            weights_of_watched(weight, watched.y),
        )
    if isinstance(estimator, KNeighborsClassifier | KNeighborsRegressor):
        estimator.n_neighbors = min(estimator.n_neighbors, len(rows.y))
    if scales_target(recipe, context):
        estimator = TransformedTargetRegressor(
            estimator, transformer=StandardScaler(), check_inverse=False
        )
    # Copies, because the rows are cached and an estimator may write to its input.
    estimator.fit(rows.X.copy(), _renumbered(rows, classes).y.copy(), **arguments)
    return estimator if classes is None else Renumbered(estimator, classes)


def _classes_to_renumber(estimator: Any, context: Context, y: np.ndarray) -> np.ndarray | None:
    if context.task == "regression":
        return None
    library = library_of(estimator)
    if library == "catboost" and context.task == "multiclass":  # it predicts a column, not a row
        return np.unique(y)
    if library == "xgboost" and (classes := np.unique(y))[-1] >= len(classes):
        return classes
    return None


def _renumbered(rows: Rows, classes: np.ndarray | None) -> Rows:
    return rows if classes is None else replace(rows, y=np.searchsorted(classes, rows.y))
