"""Building a recipe's feature steps, in the order in which they run, to suit its model."""

from difflib import get_close_matches
from functools import partial
from typing import Any

from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer
from sklearn.feature_selection import VarianceThreshold
from sklearn.preprocessing import Binarizer, FunctionTransformer, PolynomialFeatures

from harness.errors import ConfigError, suggest
from harness.features.columns.category import MAX_LEVELS
from harness.features.components import input_tags, library_of
from harness.features.steps.adapters import OnColumns, OnMatrix, needs_non_negative, takes_sparse
from harness.features.steps.auto import Auto
from harness.features.steps.base import TableStep, require_choice
from harness.features.steps.catalogue import OURS, STEPS, step_arguments
from harness.features.steps.encoding import TargetEncode, Vectorize
from harness.features.steps.levels import Ordinal
from harness.features.transformer import Features
from harness.model.adapters import adapt
from harness.model.estimators import argument_names, construct, find_factory, make_estimator
from harness.model.resampling import invents_rows
from harness.settings.base import as_list
from harness.space.recipe import Context, Recipe

NEEDS = (
    "scaled",
    "dense",
    "no_blanks",
    "unflagged",
    "non_negative",
    "squashed",
    "splines",
    "topics",
    "blank_zeros",
    "raw",
    "categories",
    "scaled_target",
)
NATIVE_CODES = "(codes)"  # the step that numbers levels for a model that needs `categories`
# A score's function for classes, and for a numeric target.
SCORES = {
    "f_test": ("f_classif", "f_regression"),
    "f_classif": ("f_classif", None),
    "f_regression": ("f_regression", "f_regression"),
    "chi2": ("chi2", None),
}


def has_auto(recipe: Recipe) -> bool:
    """Tell whether `auto` is among the recipe's steps."""
    entries = (step_arguments(entry, f"features.{name}") for name, entry in recipe.features.items())
    return any(entry and entry["step"] == "auto" for entry in entries)


def model_needs(recipe: Recipe, context: Context) -> set[str]:
    """Return the needs that the family's YAML lists, or failing that its adapter's."""
    if recipe.model.get("needs") is None:
        return adapt(make_estimator(recipe, context)).needs()
    needs = as_list(recipe.model["needs"])
    for need in needs:
        if need not in NEEDS:
            raise ConfigError(f"model.{recipe.family}.needs has '{need}'. {suggest(need, NEEDS)}")
    return set(needs)


def input_needs(recipe: Recipe, context: Context) -> set[str]:
    """Return what the feature steps have to deliver. Only `auto` takes it upon itself to scale."""
    needs = model_needs(recipe, context) - {"scaled_target"}
    if "category" not in context.kinds.values():  # so that it shares the other trees' matrix
        needs.discard("blank_zeros")
    if context.encoders and "scaled" in needs:
        needs.add("unreduced")
    if invents_rows(recipe):
        needs |= {"no_blanks", "scaled"}  # it measures distances between rows
    return needs if has_auto(recipe) else needs - {"scaled", "squashed", "splines", "blank_zeros"}


def plan_features(recipe: Recipe, context: Context) -> Features:
    """Build the unfitted steps: those on columns, then the encoder, then those on the matrix.

    A step that a user adds lands after `auto`, so its place alone cannot say which it is.

    Args:
        recipe: The steps, and the model whose needs they must meet.
        context: The task, the kind of each column, and the seed.
    """
    text = [name for name, kind in context.kinds.items() if kind == "text"]
    # Like text, files are no categories to the steps that pick their own columns.
    opaque = list(dict.fromkeys([*text, *context.encoders]))
    on_table: dict[str, TableStep] = {}
    on_matrix: dict[str, OnMatrix] = {}
    auto: Auto | None = None
    for name, entry in recipe.features.items():
        arguments = step_arguments(entry, f"features.{name}")
        if arguments is None:
            continue
        transformer, columns = _make_transformer(name, arguments, recipe, context)
        if isinstance(transformer, TargetEncode):
            transformer.context = context
        # The user's own transformer may well expect raw columns, unless it follows the encoding.
        is_own = library_of(transformer) != "sklearn"
        raw = arguments.get("on_table", is_own and auto is None and not on_matrix)
        if isinstance(transformer, Auto):
            auto = transformer
        elif isinstance(transformer, TableStep):
            on_table[name] = transformer
        elif isinstance(transformer, CountVectorizer | HashingVectorizer):
            on_table[name] = Vectorize(transformer, columns or text)
        elif columns is not None or raw:
            on_table[name] = OnColumns(transformer, columns)
        else:
            on_matrix[name] = OnMatrix(transformer)

    needs = input_needs(recipe, context)
    if "raw" in needs:  # the steps that make or change a matrix are for the other families
        tabular = {name: s for name, s in on_table.items() if not isinstance(s, Vectorize)}
        return Features(tabular, None, {}, opaque)
    if "categories" in needs:
        on_table[NATIVE_CODES] = Ordinal()
    encoder = auto or Auto(max_levels=MAX_LEVELS, flag_blanks=False)
    transformers = [step.transformer for step in on_matrix.values()]
    encoder.set_problem(context, _needs_before(transformers, needs, has_auto(recipe)))
    rescale_at = None
    if "scaled" not in encoder.needs:
        rescale_at = len(transformers) if any(map(_reads_units, transformers)) else 0
    return Features(on_table, encoder, on_matrix, opaque, "dense" in needs, rescale_at)


def _reads_units(transformer: Any) -> bool:
    """Tell whether a step may rely on the columns' own units and names."""
    in_units = Binarizer | FunctionTransformer | VarianceThreshold
    return isinstance(transformer, in_units) or library_of(transformer) != "sklearn"


def _needs_before(transformers: list[Any], needs: set[str], may_scale: bool) -> set[str]:
    """Return what the matrix must be like for these transformers, and then the model, to work."""
    needs = needs - {"blank_zeros", "splines"} | {"unreduced"} if transformers else set(needs)
    for transformer in reversed(transformers):
        module = type(transformer).__module__
        if module.startswith("sklearn.impute"):
            needs.discard("no_blanks")
        elif not input_tags(transformer).allow_nan:
            needs.add("no_blanks")
        if not takes_sparse(transformer) or isinstance(transformer, PolynomialFeatures):
            needs.add("topics")
        if needs_non_negative(transformer):
            needs.add("non_negative")
        by_distance = module.startswith(("sklearn.decomposition", "sklearn.manifold"))
        if may_scale and (by_distance or isinstance(transformer, KMeans)):
            needs.add("scaled")
    return needs


def _make_transformer(
    name: str, entry: dict[str, Any], recipe: Recipe, context: Context
) -> tuple[Any, list[str] | None]:
    """Build the transformer of the step called `name`; return it with the columns named for it."""
    key, step = f"features.{name}", str(entry["step"])
    if step not in STEPS and "." not in step:
        raise ConfigError(
            f"{key}.step: there is no step '{step}'. {suggest(step, STEPS)} "
            "An import path works too."
        )
    path, defaults = STEPS.get(step, (step, {}))
    factory = find_factory(path, f"{key}.step")
    known = argument_names(factory) or frozenset()

    given = {k: v for k, v in entry.items() if k not in ("step", "columns", "params", "on_table")}
    for argument in set(given) - known:
        if get_close_matches(argument, ["columns"], cutoff=0.8):
            raise ConfigError(f"{key}.{argument}: no such argument. Did you mean 'columns'?")
    arguments = defaults | given | (entry.get("params") or {})
    columns = entry.get("columns")
    columns = None if columns is None else [str(column) for column in as_list(columns)]
    if path.startswith(OURS):
        if "into" in known:
            arguments.setdefault("into", name)
        if columns is not None:
            arguments["columns"] = columns
    elif path.startswith("sklearn.feature_selection"):
        arguments |= _selection_arguments(arguments, known, recipe, context, key)

    transformer = construct(factory, arguments, key)
    if not hasattr(transformer, "transform"):
        raise ConfigError(f"{key}.step: '{step}' has no transform method, so it cannot be a step.")
    adapt(transformer).set_seed(context.seed)
    return transformer, columns


def _selection_arguments(
    arguments: dict[str, Any], known: frozenset[str], recipe: Recipe, context: Context, key: str
) -> dict[str, Any]:
    """Choose a selector's score or estimator to suit the task."""
    regression = context.task == "regression"
    score = str(arguments.get("score_func", "f_test")).removeprefix("sklearn.feature_selection.")
    if "score_func" in known and "." not in score:
        if score.startswith("mutual_info"):
            kind = "regression" if regression else "classif"
            function = f"sklearn.feature_selection.mutual_info_{kind}"
            return {"score_func": partial(find_factory(function, key), random_state=context.seed)}
        require_choice(f"{key}.score_func", score, [*SCORES, "mutual_info"])
        for_classes, for_numbers = SCORES[score]
        chosen = for_numbers if regression else for_classes
        if chosen is None:
            raise ConfigError(
                f"{key}.score_func: {score} compares classes, but the target is numeric. "
                "Use f_test or mutual_info."
            )
        return {"score_func": f"sklearn.feature_selection.{chosen}"}
    if arguments.get("estimator") == "model":
        return {"estimator": make_estimator(recipe, context)}
    if "estimator" in known and "estimator" not in arguments:
        forest = "RandomForestRegressor" if regression else "RandomForestClassifier"
        return {"estimator": {"_target_": f"sklearn.ensemble.{forest}", "n_estimators": 30}}
    return {}
