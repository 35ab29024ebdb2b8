"""Fitting one estimator on transformed rows, with resampling, weights and early stopping."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.svm import NuSVC

from harness.data.dataset import Dataset
from harness.data.splits import stopping_split
from harness.errors import ConfigError
from harness.features.components import library_of
from harness.model.estimators import make_estimator
from harness.model.needs import has_auto
from harness.model.resampling import resample
from harness.model.stopping import fit_watching, never_stop, stops_early
from harness.model.weights import apply_weights, class_weight_of, weights_of_watched
from harness.model.wrappers import Renumbered, Rescaled
from harness.settings.base import as_list
from harness.space.recipe import Context, Recipe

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


def fit_rows(
    recipe: Recipe, context: Context, rows: Dataset, resampled: Dataset | None = None
) -> Any:
    """`resampled` saves resampling `rows` again, where the caller already has."""
    estimator = make_estimator(recipe, context)
    if scales_target(recipe, context):
        centre, spread = float(rows.y.mean()), float(rows.y.std()) or 1.0
        _fit(estimator, recipe, context, replace(rows, y=(rows.y - centre) / spread), None)
        return Rescaled(estimator, centre, spread)
    return _fit(estimator, recipe, context, rows, resampled)


def _fit(
    estimator: Any, recipe: Recipe, context: Context, rows: Dataset, resampled: Dataset | None
) -> Any:
    watched = None
    if stops_early(estimator):
        # Split first and resample after, so that no watched row has a copy among the fitted ones.
        to_fit, to_watch = stopping_split(
            rows, bool(context.classes), stopping_share(recipe), context.seed
        )
        if len(to_watch) >= MIN_WATCHED_ROWS:
            rows, watched, resampled = rows.take(to_fit), rows.take(to_watch), None
        else:
            never_stop(estimator)
    rows = resampled or resample(recipe, context, rows)

    weight = class_weight_of(recipe, context, estimator)
    classes = _classes_to_renumber(estimator, context, rows.y)
    rows = _renumbered(replace(rows, weights=apply_weights(estimator, weight, rows.y)), classes)
    _cap_by_rows(estimator, rows.y)
    if watched is not None:
        watched = replace(watched, weights=weights_of_watched(weight, watched.y))
        fit_watching(estimator, rows, _renumbered(watched, classes))
    else:
        weighted = {} if rows.weights is None else {"sample_weight": rows.weights}
        # The rows are cached, and any estimator but XGBoost may write to its input.
        X = rows.X if library_of(estimator) == "xgboost" else rows.X.copy()
        estimator.fit(X, rows.y.copy(), **weighted)
    return estimator if classes is None else Renumbered(estimator, classes)


def _cap_by_rows(estimator: Any, y: np.ndarray) -> None:
    """Lowers what these rows could not support, so that one space suits tables of any size."""
    if isinstance(estimator, KNeighborsClassifier | KNeighborsRegressor):
        estimator.n_neighbors = min(estimator.n_neighbors, len(y))
    elif isinstance(estimator, NuSVC):
        counts = np.unique(y, return_counts=True)[1]
        feasible = 2 * counts.min() / (counts.min() + counts.max())
        if estimator.nu >= feasible:
            estimator.nu = 0.9 * feasible


def _classes_to_renumber(estimator: Any, context: Context, y: np.ndarray) -> np.ndarray | None:
    if context.task == "regression":
        return None
    library = library_of(estimator)
    if library == "catboost" and context.task == "multiclass":  # it predicts a column, not a row
        return np.unique(y)
    if library == "xgboost" and (classes := np.unique(y))[-1] >= len(classes):
        return classes
    return None


def _renumbered(rows: Dataset, classes: np.ndarray | None) -> Dataset:
    return rows if classes is None else replace(rows, y=np.searchsorted(classes, rows.y))
