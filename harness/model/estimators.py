"""Turning import paths and their arguments into seeded estimators and transformers."""

import inspect
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

from sklearn.linear_model import ElasticNet, Ridge

from harness.errors import ConfigError, suggest
from harness.features.components import library_of
from harness.features.labels import class_position
from harness.model.adapters import LIBRARIES, adapt, adapter_class, why_unusable
from harness.settings.importing import locate
from harness.settings.objects import is_object_name, restore
from harness.space.recipe import Context, Recipe

# Arguments whose value, when it is text, is an import path.
FUNCTION_ARGUMENTS = ("score_func", "func", "inverse_func", "tokenizer", "preprocessor")


def role_of(context: Context) -> str:
    """Return the key of a family's YAML that names its estimator for this task."""
    return "regressor" if context.task == "regression" else "classifier"


def make_estimator(recipe: Recipe, context: Context) -> Any:
    """Build the recipe's estimator, without class weights, which depend on the rows to fit.

    Args:
        recipe: The family and its parameters.
        context: The task and the seed.
    """
    role, key = role_of(context), f"model.{recipe.family}"
    if not recipe.model.get(role):
        raise ConfigError(
            f"{key} has no {role}, which a {context.task} target needs. Choose "
            "another model, or set data.task if the task was guessed wrongly."
        )
    factory = find_factory(recipe.model[role], f"{key}.{role}")
    defaults = adapter_class(factory).defaults if library_of(factory) in LIBRARIES else {}
    params = {**defaults, **(recipe.model.get(f"{role}_params") or {}), **recipe.params}
    params.pop("class_weight", None)
    estimator = construct(factory, params, f"{key}.params")
    if hasattr(estimator, "set_problem"):
        estimator.set_problem(context, key=f"{key}.params")
    if any(map(is_object_name, params.values())):
        _code_inner_class_weights(estimator, context, key)
    adapt(estimator).set_seed(context.seed)
    return estimator


def _code_inner_class_weights(estimator: Any, context: Context, key: str) -> None:
    """Turn the labels in the class weights of a pipeline's steps into the positions they see."""
    for name, weights in getattr(estimator, "get_params", dict)().items():
        if name.endswith("__class_weight") and isinstance(weights, Mapping):
            place = f"{key}.params.{name}"
            coded = {class_position(label, context, place): w for label, w in weights.items()}
            estimator.set_params(**{name: coded})


def find_factory(path: Any, key: str) -> Callable[..., Any]:
    """Import the class or function at `path`, which the setting `key` holds."""
    library = str(path).partition(".")[0]
    if library in LIBRARIES and why_unusable(library):
        raise ConfigError(f"{key}: {why_unusable(library)}")
    factory = locate(str(path), key)
    if not callable(factory):
        raise ConfigError(f"{key}: '{path}' is not a class. Give one such as sklearn.svm.SVC.")
    return factory


@lru_cache(256)
def argument_names(factory: Callable[..., Any]) -> frozenset[str] | None:
    """Return the keywords that `factory` understands, or None if it takes any."""
    parameters = inspect.signature(factory).parameters.values()
    if all(parameter.kind is not parameter.VAR_KEYWORD for parameter in parameters):
        return frozenset(parameter.name for parameter in parameters)
    # Boosting libraries swallow any keyword, so a misspelt one would pass unnoticed.
    unlisted = adapter_class(factory).unlisted_parameters
    if unlisted and library_of(factory) in LIBRARIES:
        return frozenset([*factory().get_params(), *unlisted.split()])
    return None


def construct(factory: Callable[..., Any], arguments: Mapping[str, Any], key: str) -> Any:
    """Call `factory` with the arguments found under `key`, refusing those it does not know.

    Args:
        factory: A class or a function.
        arguments: Its keyword arguments, as a config spells them.
        key: The setting that holds them.
    """
    values = {name: _resolve(name, value, f"{key}.{name}") for name, value in arguments.items()}
    nested = {name: values.pop(name) for name in list(values) if "__" in name}
    _refuse_unknown(values, argument_names(factory), factory, key)
    try:
        built = factory(**values)
    except TypeError as error:
        raise ConfigError(f"{key}: {error}.") from error
    if nested:
        _refuse_unknown(nested, frozenset(built.get_params()), factory, key)
        built.set_params(**nested)
    return built


def _refuse_unknown(
    given: Mapping[str, Any], known: frozenset[str] | None, factory: Any, key: str
) -> None:
    for name in given:
        if known is not None and name not in known:
            raise ConfigError(
                f"{key}.{name}: {factory.__name__} has no such parameter. "
                f"{suggest(name, sorted(known))}"
            )


def _resolve(name: str, value: Any, key: str) -> Any:
    """Turn a config's spelling of an object, a function or a tuple into the thing itself."""
    if is_object_name(value):
        return restore(value, key)
    if isinstance(value, Mapping) and "_target_" in value:
        arguments = {inner: item for inner, item in value.items() if inner != "_target_"}
        return construct(find_factory(value["_target_"], key), arguments, key)
    if isinstance(value, str) and name == "estimator":
        return construct(find_factory(value, key), {}, key)
    if isinstance(value, str) and name in FUNCTION_ARGUMENTS:
        return find_factory(value, key)
    if isinstance(value, list | tuple):
        items = [_resolve("", item, key) for item in value]
        return tuple(items) if name.endswith("_range") or name == "degree" else items
    return value


def penalised_regression(
    C: float = 1.0, l1_ratio: float = 0.0, fit_intercept: bool = True, max_iter: int = 1000
) -> Ridge | ElasticNet:
    """Build least squares with logistic regression's parameters, so that one space serves both.

    Args:
        C: The inverse of the penalty's strength.
        l1_ratio: The share of the penalty that is L1.
        fit_intercept: Whether to fit an intercept.
        max_iter: The most iterations, where there is an L1 part.
    """
    if not C > 0:
        raise TypeError(f"C must be above 0, got {C}")
    if l1_ratio == 0:
        return Ridge(alpha=1 / C, fit_intercept=fit_intercept)
    return ElasticNet(1 / C, l1_ratio=l1_ratio, fit_intercept=fit_intercept, max_iter=max_iter)
