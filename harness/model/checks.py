"""Refusing a recipe that cannot work, before any model is fitted."""

import re
import warnings
from collections.abc import Mapping
from contextlib import suppress
from itertools import takewhile
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier, is_regressor

from harness.errors import ConfigError, suggest
from harness.features.components import library_of
from harness.features.steps.adapters import refuse_negative
from harness.features.transformer import Features, blaming
from harness.model.calibration import calibration_method
from harness.model.estimators import make_estimator, role_of
from harness.model.fitting import stopping_share
from harness.model.needs import model_needs
from harness.model.plan import plan_features
from harness.model.resampling import make_sampler
from harness.model.weights import class_weight_of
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
REHEARSAL_ROWS = 300


def check(recipe: Recipe, context: Context, X: pd.DataFrame, y: Any) -> None:
    """Raises ConfigError for whatever can be known to be wrong without fitting the model."""
    with warnings.catch_warnings(action="ignore"):  # the real fits will repeat any that matter
        estimator = _check_model(recipe, context)
        _check_values(make_sampler(recipe, context), "resample")
        y = np.asarray(y)
        sample = _telling_rows(X)
        try:
            _rehearse(recipe, context, estimator, X.iloc[sample], y[sample])
        except ConfigError:
            if len(sample) == len(X):
                raise
            _rehearse(recipe, context, estimator, X, y)  # the sample may have been to blame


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
    _check_values(estimator, f"{key}.params")
    class_weight_of(recipe, context, estimator)
    stopping_share(recipe)
    scores = hasattr(estimator, "predict_proba") or hasattr(estimator, "decision_function")
    if calibration_method(recipe, context) and not scores:
        raise ConfigError(f"{key}.calibrate: {name} gives only labels, no scores to calibrate.")
    return estimator


def _check_values(estimator: Any, key: str) -> None:
    """scikit-learn checks parameters before it looks at the data, so fitting nothing tells."""
    if library_of(estimator) == "xgboost":
        _check_xgboost_values(estimator, key)
    elif library_of(estimator) in ("sklearn", "imblearn"):
        try:
            clone(estimator).fit(None, None)
        except Exception as error:
            if type(error).__name__ == "InvalidParameterError":
                parameter = str(error).split("'")[1]
                raise ConfigError(f"{key}.{parameter}: {error}") from error


def _check_xgboost_values(estimator: Any, key: str) -> None:
    import xgboost

    for name in ("n_estimators", "early_stopping_rounds"):
        value = getattr(estimator, name)
        if value is not None and (not isinstance(value, int) or value < 0):
            raise ConfigError(f"{key}.{name} must be a whole number of 0 or more, got {value!r}.")
    # What depends on the data's shape or classes cannot be tried on a stand-in.
    skipped = ("eval_metric", "monotone_constraints", "interaction_constraints")
    params = {k: v for k, v in estimator.get_xgb_params().items() if k not in skipped}
    if str(params["objective"]).startswith("multi:"):
        params["num_class"] = 2
    stand_in = xgboost.DMatrix(np.zeros((1, 1)), nthread=1)  # the booster only refers to it
    try:
        xgboost.Booster(params, [stand_in]).save_config()
    except xgboost.core.XGBoostError as error:
        reason = re.sub(r"^\[[\d:]+\] \S+: ", "", str(error).splitlines()[0])  # time and file
        raise ConfigError(f"{key}: {reason}") from error


def _telling_rows(X: pd.DataFrame) -> np.ndarray:
    """Rows from all over the table, with those that hold each column's lowest value."""
    spread = np.linspace(0, len(X) - 1, min(len(X), REHEARSAL_ROWS)).astype(int)
    lowest = [X[name].fillna(np.inf).argmin() for name in X.select_dtypes("number")]
    return np.union1d(spread, np.array(lowest, dtype=int))


def _rehearse(
    recipe: Recipe, context: Context, estimator: Any, X: pd.DataFrame, y: np.ndarray
) -> None:
    """Runs the feature steps, as far as the first that is slow or the user's own code."""
    features = plan_features(recipe, context)
    for name, step in (features.on_table | features.on_matrix).items():
        _check_values(
            getattr(step, "transformer", getattr(step, "vectorizer", None)), f"features.{name}"
        )
    on_table, on_matrix = _while_quick(features.on_table), _while_quick(features.on_matrix)
    if len(on_table) < len(features.on_table):
        table = Features(on_table, None, {}, features.text).fit_transform(X, y)
        name, step = list(features.on_table.items())[len(on_table)]
        with blaming(f"features.{name}"):
            step.choose_columns(table)
        return
    rehearsal = Features(on_table, features.encoder, on_matrix, features.text)
    matrix = rehearsal.fit_transform(X, y)
    if hasattr(estimator, "check_columns"):
        estimator.check_columns(matrix)
    if "non_negative" in model_needs(recipe, context) and on_matrix == features.on_matrix:
        refuse_negative(matrix, rehearsal.names_, f"model.{recipe.family}")


def _while_quick(steps: Mapping[str, Any]) -> dict[str, Any]:
    def is_quick(item: tuple[str, Any]) -> bool:
        inner = getattr(item[1], "transformer", None)
        slow = hasattr(inner, "estimator") or type(inner).__module__.startswith("sklearn.manifold")
        return inner is None or (library_of(inner) == "sklearn" and not slow)

    return dict(takewhile(is_quick, steps.items()))
