"""Early stopping on rows of our choosing, in each library's own terms."""

from copy import deepcopy
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.neural_network import MLPClassifier, MLPRegressor

from harness.data.dataset import Dataset
from harness.features.components import library_of

HISTOGRAM = (HistGradientBoostingClassifier, HistGradientBoostingRegressor)
NETWORKS = (MLPClassifier, MLPRegressor)


def _library(estimator: Any) -> str | None:
    """Which booster this is, also when the user has subclassed it."""
    libraries = {library_of(base) for base in type(estimator).__mro__}
    return next(iter(libraries & {"xgboost", "lightgbm", "catboost"}), None)


def stops_early(estimator: Any) -> bool:
    if isinstance(estimator, NETWORKS):
        return bool(estimator.early_stopping) and estimator.solver != "lbfgs"
    if isinstance(estimator, HISTOGRAM):
        return estimator.early_stopping is True
    if _library(estimator) == "xgboost":
        return bool(estimator.early_stopping_rounds)
    return bool(_library(estimator) and estimator.get_params().get("early_stopping_rounds"))


def never_stop(estimator: Any) -> None:
    if isinstance(estimator, HISTOGRAM + NETWORKS):
        estimator.set_params(early_stopping=False)
    elif _library(estimator) != "catboost":  # it ignores the setting when it watches nothing
        estimator.set_params(early_stopping_rounds=None)


def fit_watching(estimator: Any, rows: Dataset, watched: Dataset) -> None:
    """Fits `rows` until the loss on `watched` has stopped falling."""
    if isinstance(estimator, NETWORKS):
        _fit_network(estimator, rows, watched)
    else:
        estimator.fit(rows.X, rows.y, sample_weight=rows.weights, **_watching(estimator, watched))


def _watching(estimator: Any, watched: Dataset) -> dict[str, Any]:
    X, y, weights = watched.X, watched.y, watched.weights
    match _library(estimator):
        case "xgboost":
            return {"eval_set": [(X, y)], "sample_weight_eval_set": [weights], "verbose": False}
        case "lightgbm":
            return {"eval_X": X, "eval_y": y, "eval_sample_weight": [weights]}
        case "catboost":
            from catboost import Pool

            return {"eval_set": Pool(X, y, weight=weights)}
    return {"X_val": X, "y_val": y, "sample_weight_val": weights}


def _fit_network(network: Any, rows: Dataset, watched: Dataset) -> None:
    """scikit-learn's own early stopping watches accuracy, and ignores groups and time."""
    seed = network.random_state
    # A generator, because a number would shuffle every epoch alike.
    network.set_params(early_stopping=False, random_state=np.random.RandomState(seed))
    classes = {"classes": np.unique(rows.y)} if isinstance(network, MLPClassifier) else {}
    # Single precision trains faster; the weights go back to double, so that batches predict alike.
    X, y = rows.X.astype(np.float32), rows.y if classes else rows.y.astype(np.float32)
    least, best, waited = np.inf, None, 0
    for _ in range(network.max_iter):
        network.partial_fit(X, y, sample_weight=rows.weights, **classes)
        loss = _loss(network, watched)
        waited = 0 if loss < least - network.tol else waited + 1
        if loss < least:
            least, best = loss, deepcopy((network.coefs_, network.intercepts_))
        if waited > network.n_iter_no_change:
            break
    if best is not None:
        network.coefs_, network.intercepts_ = ([w.astype(float) for w in part] for part in best)
    network.set_params(random_state=seed)


def _loss(network: Any, rows: Dataset) -> float:
    if isinstance(network, MLPRegressor):
        return float(np.mean((network.predict(rows.X) - rows.y) ** 2))
    columns = np.searchsorted(network.classes_, rows.y)
    of_truth = network.predict_proba(rows.X)[np.arange(len(columns)), columns]
    return float(np.average(-np.log(of_truth + 1e-12), weights=rows.weights))
