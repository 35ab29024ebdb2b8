"""Refusing, before any fit, what could only fail."""

import math
import re
from collections.abc import Collection

import numpy as np

from harness.errors import ConfigError, DataError, counted, suggest
from harness.evaluation.metric import Metric
from harness.evaluation.problem import Problem
from harness.evaluation.trial import Candidate, short_key
from harness.model import build
from harness.model.adapters import LIBRARIES, why_unusable
from harness.model.build import check
from harness.model.estimators import role_of
from harness.model.predictions import Predictions
from harness.samplers.portfolio import suited_to
from harness.samplers.proposers import make_proposer, untuned
from harness.settings.experiment import Experiment
from harness.space.space import Space
from harness.stats.checks import listed
from harness.stats.thresholds import check_rule


def prepare(problem: Problem, experiment: Experiment) -> Experiment:
    """Adapt the settings to the problem, and refuse those that could only fail."""
    experiment = _without(experiment, unusable_families(experiment, problem))
    experiment = suited_to(problem, _with_linear_family(experiment, problem))
    experiment = _without_unweighted_families(experiment, problem)
    experiment = _with_probabilities(experiment, problem)
    if problem.ordered and experiment.refit == "folds":  # early folds know only the early rows
        experiment = experiment.model_copy(update={"refit": "all"})
    space = Space(experiment)
    preflight(experiment, space, problem)
    make_proposer(experiment, space, problem)  # refuses a wrong sampler, or too large a grid
    return experiment


def _with_linear_family(experiment: Experiment, problem: Problem) -> Experiment:
    """Rename a portfolio's `logistic` to `linear` for a numeric target, where it fits a ridge."""
    if problem.target.classes or not experiment.portfolio or "linear" in experiment.model:
        return experiment

    def renamed(family: str) -> str:
        return "linear" if family == "logistic" else family

    config = experiment.model_dump()
    config["model"] = {renamed(family): entry for family, entry in config["model"].items()}
    for point in config["portfolio"]:
        point["model"] = renamed(point["model"])
    for ensemble in config["ensemble"]:
        ensemble["weights"] = {renamed(key): share for key, share in ensemble["weights"].items()}
    return Experiment.model_validate(config)


def unusable_families(experiment: Experiment, problem: Problem) -> dict[str, str]:
    """Say, for each of a portfolio's families whose library cannot be imported, why not."""
    found = {}
    for family in dict.fromkeys(entry.model for entry in experiment.portfolio):
        path = experiment.model.get(family, {}).get(role_of(problem.context))
        library = str(path).partition(".")[0]
        if library in LIBRARIES and why_unusable(library):
            found[family] = why_unusable(library)
    return found


def _without(experiment: Experiment, families: Collection[str]) -> Experiment:
    portfolio = tuple(entry for entry in experiment.portfolio if entry.model not in families)
    model = {name: entry for name, entry in experiment.model.items() if name not in families}
    return experiment.model_copy(update={"portfolio": portfolio, "model": model})


def unweighted_families(experiment: Experiment, problem: Problem) -> list[str]:
    """List the families that cannot weigh rows, if the problem's rows have weights."""
    if problem.data.weights is None:
        return []
    usable = _without(experiment, unusable_families(experiment, problem))
    recipes = (Candidate.at(point).recipe for point in Space(usable).corners())
    return sorted({r.family for r in recipes if not build.takes_weights(r, problem.context)})


def _without_unweighted_families(experiment: Experiment, problem: Problem) -> Experiment:
    """Leave out of a portfolio the families that cannot weigh rows. Refuse any other such."""
    unable = unweighted_families(experiment, problem)
    experiment = _without(experiment, unable)
    if unable and not experiment.portfolio:
        raise ConfigError(
            f"data.weight: {listed(unable)} cannot weigh rows. Choose another model, or leave "
            "data.weight out."
        )
    return experiment


def _with_probabilities(experiment: Experiment, problem: Problem) -> Experiment:
    """Calibrate the models without probabilities, if log loss is the metric by default."""
    if experiment.metric or problem.target.task != "multiclass":
        return experiment
    space, model = Space(experiment), dict(experiment.model)
    for family in space.families:
        methods = build.responses(untuned(space, family).recipe, problem.context)
        if methods == {"predict", "decision_function"}:
            model[family] = {"calibrate": "sigmoid"} | model[family]
    return experiment.model_copy(update={"model": model})


def preflight(experiment: Experiment, space: Space, problem: Problem) -> None:
    """Raise an InputError for any metric, model or ensemble that does not suit the problem.

    Args:
        experiment: The settings.
        space: The search space.
        problem: The rows, their split and the metric.
    """
    if re.search(r"[/:@]", experiment.title):
        raise ConfigError(f"name: '{experiment.title}' names a model, so it cannot hold /, : or @.")
    _check_metrics(problem)
    if experiment.threshold is not None:
        check_rule(experiment.threshold, problem)
    _check_ensembles(experiment, problem)
    X, y = problem.X.iloc[problem.train], problem.target.for_fitting(problem.y[problem.train])
    corners = [Candidate.at(point) for point in space.corners()]
    check([corner.recipe for corner in corners], problem.context, X, y)
    checked, parameters = set(), set()
    for corner in corners:
        recipe = corner.recipe
        parameters |= {*recipe.params, *corner.params, *map(short_key, corner.params)}
        methods = frozenset(build.responses(recipe, problem.context))
        if problem.target.classes and methods not in checked:
            checked.add(methods)
            _check_pairing(experiment, problem, recipe.family, methods)
    curve = experiment.log.curve
    if curve and curve not in parameters and not experiment.log.curve_values:
        raise ConfigError(
            f"log.curve: '{curve}' is neither set nor searched. {suggest(curve, parameters)}"
        )


def _check_metrics(problem: Problem) -> None:
    """Score perfect predictions: what fails on those fails for every model."""
    for metric in problem.metrics:
        reason = _failure(problem, metric, problem.train[:100_000])
        if reason and "sample_weight" in reason:
            raise ConfigError(
                f"metric: {metric.name} takes no sample_weight, which data.weight needs. "
                "Choose another metric, or give your own that argument."
            )
        if reason:
            multiclass = problem.target.task == "multiclass"
            hint = " Try roc_auc_ovr, f1_macro or neg_log_loss." if multiclass else ""
            raise ConfigError(
                f"metric: {metric.name} does not suit this {problem.target.task} task: "
                f"{reason.rstrip('.')}.{hint} If the task is wrong, set data.task."
            )
    check_folds(problem)


def check_folds(problem: Problem) -> None:
    """Raise a DataError if the metric is undefined on a fold or on the holdout."""
    parts = {f"fold {number}": fold.validation for number, fold in enumerate(problem.folds)}
    for name, rows in (parts | {"the holdout": problem.holdout}).items():
        weights = problem.data.weights_at(rows)
        if weights is not None and len(rows) and not weights.any():
            raise DataError(
                f"data.weight is zero in every row of {name}, which then has no score. Remove "
                "the rows of weight zero, or use fewer folds (cv.folds)."
            )
        classes = len(np.unique(problem.y[rows if weights is None else rows[weights > 0]]))
        plainly_fine = len(rows) > 1 and classes >= len(problem.target.classes)
        if len(rows) and not plainly_fine and _failure(problem, problem.metric, rows):
            raise DataError(
                f"{problem.metric.name} is undefined on {name}, which has "
                f"{counted(len(rows), 'row')} and {counted(classes, 'different target value')}. "
                "Use fewer or larger folds (cv.folds), or a "
                "metric of single rows: accuracy, neg_log_loss or neg_mean_absolute_error."
            )


def _check_pairing(
    experiment: Experiment, problem: Problem, family: str, methods: frozenset[str]
) -> None:
    fix = f"Set model.{family}.calibrate=sigmoid to give it some"
    for metric in problem.metrics:
        if _failure(problem, metric, problem.train[:100_000], methods):
            raise ConfigError(
                f"{metric.name} needs probabilities, and {family} has none. {fix}, "
                "or use a metric of labels, such as accuracy."
            )
    if "predict_proba" not in methods and any(e.method == "vote_soft" for e in experiment.ensemble):
        raise ConfigError(
            f"A soft vote averages probabilities, and {family} has none. {fix}, "
            "or use ensemble=vote_hard."
        )
    if experiment.threshold is not None and methods == {"predict"}:
        raise ConfigError(f"threshold needs scores to cut, and {family} gives only labels.")


def _check_ensembles(experiment: Experiment, problem: Problem) -> None:
    for ensemble in experiment.ensemble:
        if ensemble.method == "vote_hard" and not problem.target.classes:
            raise ConfigError(
                "A hard vote counts labels, but the target is a number. Use vote_soft."
            )
        unknown = [family for family in ensemble.weights if family not in experiment.model]
        if unknown:
            raise ConfigError(
                f"ensemble.weights: '{unknown[0]}' is not a chosen model. "
                + suggest(unknown[0], experiment.model)
            )


def _failure(
    problem: Problem, metric: Metric, rows: np.ndarray, methods: frozenset[str] | None = None
) -> str | None:
    """Say why perfect predictions from these methods get no score, or return None."""
    y, count = problem.y[rows], len(problem.target.classes)
    probabilities = margins = None
    if count and (methods is None or "predict_proba" in methods):
        probabilities = np.eye(count)[y]
    if count and methods and "decision_function" in methods:
        margins = y - 0.5 if count == 2 else np.eye(count)[y]
    try:
        score = problem.score(rows, Predictions(y, probabilities, margins), metric)
    except Exception as error:
        return str(error) or type(error).__name__
    return None if math.isfinite(score) else f"it gives {score}"
