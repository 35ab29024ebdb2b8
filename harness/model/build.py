"""From a recipe to a fitted transformer and estimator. The rest of the package starts here."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

from harness.data.dataset import Dataset
from harness.features.transformer import Features
from harness.model.calibration import calibrate, calibration_method
from harness.model.checks import check
from harness.model.estimators import make_estimator
from harness.model.fitting import fit_rows
from harness.model.needs import input_needs
from harness.model.plan import plan_features
from harness.model.resampling import resample, sampler_name
from harness.space.recipe import Context, Recipe

__all__ = ["Prepared", "check", "fit_estimator", "preparation_key", "prepare", "responses"]


@dataclass(frozen=True)
class Prepared:
    """The work on a fold's training rows that recipes with one preparation key can share."""

    transformer: Features
    rows: Dataset  # transformed, in the order given
    resampled: Dataset  # the same object if the recipe does not resample


def preparation_key(recipe: Recipe, context: Context) -> str:
    """Equal for recipes whose `prepare` gives the same result."""
    steps = {name: entry for name, entry in recipe.features.items() if entry is not None}
    selects_by_model = "'estimator': 'model'" in repr(steps)
    return repr(
        (
            steps,
            sorted(input_needs(recipe, context)),
            recipe.resample if sampler_name(recipe) else None,
            recipe.model if selects_by_model else None,
        )
    )


def prepare(recipe: Recipe, context: Context, data: Dataset) -> Prepared:
    transformer = plan_features(recipe, context)
    matrix = transformer.fit_transform(data.X, data.y.copy())
    categories = defaultdict(list)
    for position, name in enumerate(transformer.names_):
        if name in transformer.indicators_:
            categories[transformer.indicators_[name]].append(position)
    rows = replace(data, X=matrix, one_hot=list(categories.values()))
    return Prepared(transformer, rows, resample(recipe, context, rows))


def fit_estimator(recipe: Recipe, context: Context, prepared: Prepared) -> Any:
    estimator = fit_rows(recipe, context, prepared.rows, prepared.resampled)
    if method := calibration_method(recipe, context):
        return calibrate(estimator, method, recipe, context, prepared.rows)
    return estimator


def responses(recipe: Recipe, context: Context) -> set[str]:
    """Which of predict, predict_proba and decision_function the fitted estimator will have."""
    if context.task == "regression":
        return {"predict"}
    if calibration_method(recipe, context):
        return {"predict", "predict_proba"}
    estimator = make_estimator(recipe, context)
    methods = ("predict", "predict_proba", "decision_function")
    return {method for method in methods if hasattr(estimator, method)}
