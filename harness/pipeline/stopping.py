"""How each boosting library is told which rows to watch for early stopping."""

from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from harness.pipeline.components import library_of
from harness.pipeline.matrix import Matrix

HISTOGRAM = (HistGradientBoostingClassifier, HistGradientBoostingRegressor)


def _library(estimator: Any) -> str | None:
    """Which booster this is, also when the user has subclassed it."""
    libraries = {library_of(base) for base in type(estimator).__mro__}
    return next(iter(libraries & {"xgboost", "lightgbm", "catboost"}), None)


def stops_early(estimator: Any) -> bool:
    if isinstance(estimator, HISTOGRAM):
        return estimator.early_stopping is True
    if _library(estimator) == "xgboost":
        return bool(estimator.early_stopping_rounds)
    return bool(_library(estimator) and estimator.get_params().get("early_stopping_rounds"))


def never_stop(estimator: Any) -> None:
    if isinstance(estimator, HISTOGRAM):
        estimator.set_params(early_stopping=False)
    elif _library(estimator) != "catboost":  # it ignores the setting when it watches nothing
        estimator.set_params(early_stopping_rounds=None)


def watching(
    estimator: Any, X: Matrix, y: np.ndarray, weights: np.ndarray | None
) -> dict[str, Any]:
    """The arguments of `fit` that make it watch these rows."""
    match _library(estimator):
        case "xgboost":
            weighted = {} if weights is None else {"sample_weight_eval_set": [weights]}
            return {"eval_set": [(X, y)], "verbose": False, **weighted}
        case "lightgbm":
            weighted = {} if weights is None else {"eval_sample_weight": [weights]}
            return {"eval_X": X, "eval_y": y, **weighted}
        case "catboost":
            from catboost import Pool

            return {"eval_set": Pool(X, y, weight=weights)}
    return {"X_val": X, "y_val": y, "sample_weight_val": weights}
