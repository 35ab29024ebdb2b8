"""What a recipe's model and resampler ask of their input."""

from harness.errors import ConfigError, suggest
from harness.features.components import input_tags
from harness.features.steps.catalogue import step_arguments
from harness.model.estimators import make_estimator
from harness.model.resampling import invents_rows
from harness.settings.base import as_list
from harness.space.recipe import Context, Recipe

NEEDS = (
    "scaled",
    "dense",
    "no_blanks",
    "non_negative",
    "squashed",
    "topics",
    "blank_zeros",
    "raw",
    "scaled_target",
)


def has_auto(recipe: Recipe) -> bool:
    entries = (step_arguments(entry, f"features.{name}") for name, entry in recipe.features.items())
    return any(entry and entry["step"] == "auto" for entry in entries)


def model_needs(recipe: Recipe, context: Context) -> set[str]:
    """What the entry declares; failing that, what the estimator's tags imply, and scaling."""
    if recipe.model.get("needs") is None:
        tags = input_tags(make_estimator(recipe, context))
        implied = {
            "scaled": True,
            "dense": not tags.sparse,
            "no_blanks": not tags.allow_nan,
            "non_negative": tags.positive_only,
        }
        return {need for need, holds in implied.items() if holds}
    needs = set(as_list(recipe.model["needs"]))
    if need := min(needs.difference(NEEDS), key=str, default=None):
        raise ConfigError(f"model.{recipe.family}.needs has '{need}'. {suggest(need, NEEDS)}")
    return needs


def input_needs(recipe: Recipe, context: Context) -> set[str]:
    """What the feature steps have to deliver. Only `auto` takes it upon itself to scale."""
    needs = model_needs(recipe, context) - {"scaled_target"}
    if "category" not in context.kinds.values():  # so that it shares the other trees' matrix
        needs.discard("blank_zeros")
    if invents_rows(recipe):
        needs |= {"no_blanks", "scaled"}  # it measures distances between rows
    return needs if has_auto(recipe) else needs - {"scaled", "squashed", "blank_zeros"}
