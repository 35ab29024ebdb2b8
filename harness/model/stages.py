"""Scoring every smaller tree count from one fit.

With one seed, the first n trees of an ensemble are the ensemble of n trees. The sums here follow
each library's own order of operations, so the answers are equal to the last bit.
"""

from collections.abc import Iterator
from copy import copy
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import ensemble
from sklearn.base import is_classifier

from harness.features.components import library_of
from harness.features.matrix import Matrix
from harness.model.calibration import calibration_method
from harness.model.estimators import make_estimator
from harness.model.fitting import scales_target
from harness.model.stopping import stops_early
from harness.model.wrappers import Renumbered
from harness.space.recipe import Context, Recipe

Responses = dict[str, np.ndarray]

FORESTS = (
    ensemble.RandomForestClassifier,
    ensemble.RandomForestRegressor,
    ensemble.ExtraTreesClassifier,
    ensemble.ExtraTreesRegressor,
)
BAGS = (ensemble.BaggingClassifier, ensemble.BaggingRegressor)
GRADIENT = (ensemble.GradientBoostingClassifier, ensemble.GradientBoostingRegressor)
ADABOOST = (ensemble.AdaBoostClassifier, ensemble.AdaBoostRegressor)
METHODS = ("predict", "predict_proba", "decision_function")


def stage_parameter(recipe: Recipe, context: Context) -> str | None:
    """The parameter whose smaller values one fit can answer for exactly, if there is one."""
    if calibration_method(recipe, context) or scales_target(recipe, context):
        return None
    if "'estimator': 'model'" in repr(recipe.features):  # the count changes the features too
        return None
    return "n_estimators" if has_exact_prefixes(make_estimator(recipe, context)) else None


def has_exact_prefixes(estimator: Any) -> bool:
    kind = type(estimator)  # not isinstance: a subclass may fit or predict in its own way
    if kind in FORESTS or kind in BAGS:
        plain_members = kind in FORESTS or estimator.estimator is None
        return plain_members and not estimator.oob_score and estimator.n_jobs in (None, 1)
    if kind in GRADIENT:
        return estimator.n_iter_no_change is None
    if library_of(kind) == "xgboost" and kind.__name__ in ("XGBClassifier", "XGBRegressor"):
        dropout = {"rate_drop", "one_drop"} & set(getattr(estimator, "kwargs", ()))
        return estimator.booster in (None, "gbtree") and not dropout and not stops_early(estimator)
    return kind in ADABOOST


def staged_responses(estimator: Any, Xt: Matrix, sizes: list[int]) -> list[Responses]:
    """For each size, what the model with that many trees would answer."""
    if isinstance(estimator, Renumbered):
        staged = staged_responses(estimator.estimator, Xt, sizes)
        return [stage | {"predict": estimator.classes_[stage["predict"]]} for stage in staged]
    if library_of(estimator) == "xgboost":
        return [_xgboost_responses(estimator, Xt, size) for size in sizes]
    if isinstance(estimator, ADABOOST):
        return [_adaboost_responses(estimator, Xt, size) for size in sizes]
    if isinstance(estimator, FORESTS + BAGS):
        means = _running_means(_member_outputs(estimator, Xt), set(sizes))
        return [_averaged_responses(estimator, means[size]) for size in sizes]
    answers = {
        method: _at_sizes(getattr(estimator, f"staged_{method}")(Xt), sizes)
        for method in METHODS
        if hasattr(estimator, method)
    }
    if "decision_function" in answers:  # staged, two classes' scores come as a column
        scores = answers["decision_function"]
        answers["decision_function"] = [s.ravel() if s.shape[1:] == (1,) else s for s in scores]
    return [{method: answers[method][i] for method in answers} for i in range(len(sizes))]


def _xgboost_responses(estimator: Any, Xt: Matrix, size: int) -> Responses:
    if not is_classifier(estimator):
        return {"predict": estimator.predict(Xt, iteration_range=(0, size))}
    probabilities = estimator.predict_proba(Xt, iteration_range=(0, size))
    return {"predict": probabilities.argmax(axis=1), "predict_proba": probabilities}


def _member_outputs(estimator: Any, Xt: Matrix) -> Iterator[np.ndarray]:
    """Trees check and convert their input on every call; this does it once for all of them."""
    X = Xt.astype(np.float32).tocsr() if sparse.issparse(Xt) else np.asarray(Xt, dtype=np.float32)
    method = "predict_proba" if is_classifier(estimator) else "predict"
    if isinstance(estimator, FORESTS):
        for tree in estimator.estimators_:
            yield getattr(tree, method)(X, check_input=False)
        return
    for tree, columns in zip(estimator.estimators_, estimator.estimators_features_, strict=True):
        output = getattr(tree, method)(X[:, columns])
        if output.ndim == 2 and output.shape[1] < estimator.n_classes_:  # its bag lacked a class
            widened = np.zeros((len(output), estimator.n_classes_))
            widened[:, tree.classes_] = output
            output = widened
        yield output


def _running_means(outputs: Iterator[np.ndarray], sizes: set[int]) -> dict[int, np.ndarray]:
    total: Any = 0.0
    means = {}
    for count, output in zip(range(1, max(sizes) + 1), outputs, strict=False):
        total += output
        if count in sizes:
            means[count] = total / count
    return means


def _averaged_responses(estimator: Any, mean: np.ndarray) -> Responses:
    if not is_classifier(estimator):
        return {"predict": mean}
    return {"predict": estimator.classes_[mean.argmax(axis=1)], "predict_proba": mean}


def _at_sizes(stages: Iterator[np.ndarray], sizes: list[int]) -> list[np.ndarray]:
    counted = zip(range(1, max(sizes) + 1), stages, strict=False)
    kept = {count: stage.copy() for count, stage in counted if count in sizes}
    return [kept[size] for size in sizes]


def _adaboost_responses(estimator: Any, Xt: Matrix, size: int) -> Responses:
    """Its own staged methods add the weights in another order, which changes the last bit."""
    smaller = copy(estimator)
    smaller.estimators_ = estimator.estimators_[:size]
    smaller.estimator_weights_ = estimator.estimator_weights_[:size]
    return {method: getattr(smaller, method)(Xt) for method in METHODS if hasattr(smaller, method)}
