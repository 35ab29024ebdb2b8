"""Turning an import path and its arguments into a seeded object."""

import inspect
from collections.abc import Callable, Mapping
from functools import cache
from importlib.util import find_spec
from typing import Any

from sklearn.utils import InputTags, get_tags

from harness.errors import ConfigError, suggest
from harness.settings.importing import locate

EXTRAS = ("lightgbm", "catboost")
# Arguments whose value, when it is text, is an import path.
FUNCTION_ARGUMENTS = ("score_func", "func", "inverse_func", "tokenizer", "preprocessor")
# The boosting libraries swallow any keyword, so a misspelt one would pass unnoticed. These are
# the ones they understand beyond those that get_params lists.
UNLISTED_ARGUMENTS = {
    "xgboost": "alpha eta huber_slope lambda max_cached_hist_node min_split_loss normalize_type "
    "one_drop quantile_alpha rate_drop sample_type skip_drop tweedie_variance_power updater",
    "lightgbm": "alpha bagging_fraction bagging_freq cat_l2 cat_smooth data_sample_strategy "
    "deterministic drop_rate early_stopping_rounds extra_trees feature_fraction "
    "feature_fraction_bynode force_col_wise force_row_wise interaction_constraints is_unbalance "
    "lambda_l1 lambda_l2 linear_tree max_bin max_delta_step metric min_data_in_bin "
    "min_data_in_leaf min_gain_to_split min_sum_hessian_in_leaf monotone_constraints path_smooth "
    "scale_pos_weight tweedie_variance_power verbose verbosity",
}


def library_of(thing: Any) -> str:
    """The top-level package that defines a class, a function or an object's class."""
    return str(getattr(thing, "__module__", "")).partition(".")[0]


def input_tags(estimator: Any) -> InputTags:
    """What an estimator says it accepts; the narrowest answer if it says nothing."""
    try:
        return get_tags(estimator).input_tags
    except (AttributeError, TypeError):
        return InputTags()


def find_factory(path: Any, key: str) -> Callable[..., Any]:
    library = str(path).partition(".")[0]
    if library in EXTRAS and find_spec(library) is None:
        raise ConfigError(
            f"{key}: {library} is an optional extra. Install it: pip install {library}"
        )
    factory = locate(str(path), key)
    if not callable(factory):
        raise ConfigError(f"{key}: '{path}' is not a class. Give one such as sklearn.svm.SVC.")
    return factory


@cache
def argument_names(factory: Callable[..., Any]) -> frozenset[str] | None:
    """The keywords that `factory` understands, or None if it takes any."""
    parameters = inspect.signature(factory).parameters.values()
    if all(parameter.kind is not parameter.VAR_KEYWORD for parameter in parameters):
        return frozenset(parameter.name for parameter in parameters)
    if unlisted := UNLISTED_ARGUMENTS.get(library_of(factory)):
        return frozenset([*factory().get_params(), *unlisted.split()])
    return None


def construct(factory: Callable[..., Any], arguments: Mapping[str, Any], key: str) -> Any:
    """Call `factory` with the arguments found under `key`, refusing those it does not know."""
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


def set_seed(estimator: Any, seed: int) -> Any:
    """Give the seed to every `random_state` left unset, those of nested estimators too."""
    if not hasattr(estimator, "get_params"):
        return estimator
    params = estimator.get_params()
    if library_of(estimator) == "catboost" and "random_seed" not in params:
        params.setdefault("random_state", None)  # it lists only the parameters that were set
    unset = [
        name
        for name, value in params.items()
        if value is None and name.rpartition("__")[2] == "random_state"
    ]
    if unset:
        estimator.set_params(**dict.fromkeys(unset, seed))
    return estimator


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
    """YAML has no objects, functions or tuples; this is how a config spells them."""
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
