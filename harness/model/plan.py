"""Putting a recipe's feature steps in the order in which they run."""

from typing import Any

from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer
from sklearn.preprocessing import PolynomialFeatures

from harness.features.components import input_tags, library_of
from harness.features.steps.adapters import OnColumns, OnMatrix, needs_non_negative, takes_sparse
from harness.features.steps.auto import MAX_LEVELS, Auto
from harness.features.steps.base import TableStep
from harness.features.steps.catalogue import make_transformer, step_arguments
from harness.features.steps.encoding import TargetEncode, Vectorize
from harness.features.transformer import Features
from harness.model.needs import has_auto, input_needs
from harness.space.recipe import Context, Recipe


def plan_features(recipe: Recipe, context: Context) -> Features:
    """Steps on columns run first, then the table becomes a matrix, then steps on the matrix.

    A step that a user adds lands after `auto`, so its place alone cannot say which it is.
    """
    text = [name for name, kind in context.kinds.items() if kind == "text"]
    on_table: dict[str, TableStep] = {}
    on_matrix: dict[str, OnMatrix] = {}
    auto: Auto | None = None
    for name, entry in recipe.features.items():
        if (arguments := step_arguments(entry, f"features.{name}")) is None:
            continue
        transformer, columns = make_transformer(name, arguments, recipe, context)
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
        return Features(tabular, None, {}, text)
    encoder = auto or Auto(max_levels=MAX_LEVELS, flag_blanks=False)
    transformers = [step.transformer for step in on_matrix.values()]
    encoder.set_problem(context, _needs_before(transformers, needs, has_auto(recipe)))
    return Features(on_table, encoder, on_matrix, text, dense="dense" in needs)


def _needs_before(transformers: list[Any], needs: set[str], may_scale: bool) -> set[str]:
    """What the matrix must be like for these transformers, and after them the model, to work."""
    needs = needs - {"blank_zeros"} if transformers else set(needs)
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
