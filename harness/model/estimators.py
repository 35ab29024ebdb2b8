"""The unfitted estimator that a recipe describes."""

from collections.abc import Callable
from typing import Any

from sklearn.linear_model import ElasticNet, Ridge

from harness.errors import ConfigError
from harness.features.components import construct, find_factory, library_of, set_seed
from harness.space.recipe import Context, Recipe

# Left alone, these would start a thread on every core in every worker, print, or write files.
LIBRARY_DEFAULTS: dict[str, dict[str, Any]] = {
    "xgboost": {"n_jobs": 1},
    "lightgbm": {"n_jobs": 1, "verbose": -1},
    "catboost": {"thread_count": 1, "verbose": False, "allow_writing_files": False},
}


def role_of(context: Context) -> str:
    return "regressor" if context.task == "regression" else "classifier"


def estimator_factory(recipe: Recipe, context: Context) -> Callable[..., Any]:
    role = role_of(context)
    if not recipe.model.get(role):
        raise ConfigError(
            f"model.{recipe.family} has no {role}, which a {context.task} target needs. Choose "
            "another model, or set data.task if the task was guessed wrongly."
        )
    return find_factory(recipe.model[role], f"model.{recipe.family}.{role}")


def estimator_params(recipe: Recipe, context: Context) -> dict[str, Any]:
    """The recipe's parameters, over those its entry fixes for this kind of task."""
    return {**(recipe.model.get(f"{role_of(context)}_params") or {}), **recipe.params}


def make_estimator(recipe: Recipe, context: Context) -> Any:
    """A seeded estimator without class weights, which depend on the rows it is fitted on."""
    factory = estimator_factory(recipe, context)
    params = LIBRARY_DEFAULTS.get(library_of(factory), {}) | estimator_params(recipe, context)
    params.pop("class_weight", None)
    estimator = construct(factory, params, f"model.{recipe.family}.params")
    if hasattr(estimator, "set_problem"):
        estimator.set_problem(context, key=f"model.{recipe.family}.params")
    return set_seed(estimator, context.seed)


def penalised_regression(
    C: float = 1.0, l1_ratio: float = 0.0, fit_intercept: bool = True, max_iter: int = 1000
) -> Ridge | ElasticNet:
    """Least squares with logistic regression's parameters, so that one space serves both."""
    if not C > 0:
        raise TypeError(f"C must be above 0, got {C}")
    if l1_ratio == 0:
        return Ridge(alpha=1 / C, fit_intercept=fit_intercept)
    return ElasticNet(1 / C, l1_ratio=l1_ratio, fit_intercept=fit_intercept, max_iter=max_iter)
