"""A scikit-learn scorer, applied to kept predictions instead of to a live estimator."""

import math
import re
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from sklearn import config_context, metrics
from sklearn.base import BaseEstimator
from sklearn.utils import ClassifierTags, Tags

from harness.data.target import MOST_GUESSED_CLASSES, Target
from harness.errors import ConfigError, suggest
from harness.evaluation.own_metric import OwnMetric, is_plain_function, own_metric
from harness.features.components import library_of
from harness.model.predictions import Floor, Predictions
from harness.settings.data import DataSettings
from harness.settings.importing import locate

DEFAULTS = {
    "binary": "roc_auc",
    "multiclass": "neg_log_loss",
    "regression": "neg_root_mean_squared_error",
}
# Told every label, these also work on a fold that lacks a class.
LOSSES_OVER_LABELS = {"neg_log_loss": metrics.log_loss, "neg_brier_score": metrics.brier_score_loss}
OF_AMOUNTS = re.compile(
    r"(squared|absolute|max|percentage)_(log_)?error|deviance|explained_variance|pinball|tweedie"
    r"|(?<![a-z])(r2|r?msl?e|mae|[sw]?mape)(?![a-z])"
)
OF_CLASSES = re.compile(
    r"accuracy_score|average_precision|(precision|recall|jaccard|fbeta)_score|brier|kappa|matthews"
    r"|log_?loss|(hinge|hamming|zero_one)_loss|predict_proba|(?<![a-z])(auc|f1)(?![a-z])"
)
FEWEST_ROWS_A_CODE = 4  # on average; whole numbers that recur less often are amounts
Domain = Literal["any", "non_negative", "positive"]
PredictionScorer: Any = type(metrics.get_scorer("accuracy"))  # what make_scorer returns


@dataclass(frozen=True)
class Metric:
    name: str
    scorer: Any
    target: Target
    custom: bool = False  # it sees the user's labels and rows, and not the classes' positions
    standard: str = ""  # the name of the scikit-learn scorer that it equals, if any
    domain: Domain = "any"  # of predicted numbers

    @classmethod
    def named(cls, name: str | None, target: Target) -> "Metric":
        """Build a metric. `chosen` also checks it, which a stored study's need not pass.

        Args:
            name: A scikit-learn scorer's name, the import path of a scorer or of a function of
                true values and predictions, or None for the task's default.
            target: What is predicted.
        """
        name = name or DEFAULTS[target.task]
        found = locate(name, "metric") if "." in name else None
        standard = name if found is None else _standard_name(found, target)
        if standard and target.classes and kind_of(name) == "amounts":
            # Its errors are in the labels' own units, for which there are no shortcuts.
            metric = cls(name, _standard_scorer(standard, target), target, custom=True)
        elif standard:
            metric = cls(name, _standard_scorer(standard, target), target, standard=standard)
        elif not callable(found):
            raise ConfigError(f"metric: '{name}' is neither a function nor a scorer.")
        elif is_plain_function(found):
            labels = library_of(found) != "sklearn" or kind_of(name) == "amounts"
            metric = cls(name, own_metric(found, name, target, labels), target, custom=True)
        else:
            metric = cls(name, found, target, custom=True)
        return metric if target.classes else replace(metric, domain=metric._find_domain())

    @classmethod
    def chosen(cls, name: str | None, target: Target) -> "Metric":
        """Build the metric that a user asks for; refuse one that is unclear or does not suit."""
        metric = cls.named(name, target)
        is_own = "." in metric.name and not metric.name.startswith("sklearn.")
        kind = None if is_own else kind_of(metric.name)  # of the user's own, it is only a guess
        if kind == "classes" and not target.classes:
            raise ConfigError(
                f"metric: {metric.name} does not suit this regression task: it scores classes, "
                f"and '{target.name}' is a number. If the task is wrong, set data.task."
            )
        if kind == "amounts" and any(isinstance(label, str) for label in target.classes):
            raise ConfigError(
                f"metric: {metric.name} does not suit this {target.task} task: it measures "
                f"amounts, and '{target.name}' holds labels. Try accuracy or neg_log_loss."
            )
        if isinstance(metric.scorer, OwnMetric) and metric.scorer.doubt:
            raise ConfigError(
                f"metric: cannot tell of {metric.name} {metric.scorer.doubt}, or name a scorer "
                "from sklearn.metrics.make_scorer."
            )
        return metric

    def score(
        self,
        y: np.ndarray,
        predictions: Predictions,
        X: pd.DataFrame | None = None,
        weights: np.ndarray | None = None,
    ) -> float:
        """Score predictions; higher is better.

        Args:
            y: The true values, as `target` codes them.
            predictions: One for each of `y`.
            X: The rows, for a scorer of the user's own.
            weights: The weight of each row.
        """
        # Only a model that was fitted for another metric is still outside the domain.
        predictions = predictions.above(floor_for([self], y))
        weighted = {} if weights is None else {"sample_weight": weights}
        positions = tuple(range(len(self.target.classes)))
        labels = self.target if self.custom else Target("", self.target.task, positions)
        with warnings.catch_warnings(), config_context(skip_parameter_validation=True):
            warnings.simplefilter("ignore")
            if isinstance(self.scorer, OwnMetric):
                return self.scorer(y, predictions, **weighted)
            return float(self.scorer(_Replay(predictions, labels), X, labels.decode(y), **weighted))

    def _find_domain(self) -> Domain:
        """Find out whether the metric is defined for a negative prediction, and for zero."""

        def is_defined(lowest: float) -> bool:
            try:
                predictions = Predictions(np.array([lowest, 2.5, 2.5]))
                return math.isfinite(self.score(np.array([1.0, 2.0, 3.0]), predictions))
            except Exception:
                return False

        if is_defined(-5) or not is_defined(0.5):
            return "any"
        return "non_negative" if is_defined(0) else "positive"


def kind_of(name: str) -> Literal["amounts", "classes"] | None:
    """Tell whether the metric `name` is one of amounts or of classes; None if that is unknown."""
    if "." not in name:
        return "amounts" if OF_AMOUNTS.search(name) else "classes"
    found = locate(name, "metric")
    # A scorer's or a partial's repr holds the name of its function.
    words = f"{name.rpartition('.')[2]} {getattr(found, '__name__', None) or repr(found)}".lower()
    words = re.sub(r"0x\w+", "", words)
    if OF_CLASSES.search(words):
        return "classes"
    return "amounts" if OF_AMOUNTS.search(words) else None


def with_task_of(names: Sequence[str], values: pd.Series, settings: DataSettings) -> DataSettings:
    """Let the first metric of a known kind settle whether a target's numbers are classes.

    Args:
        names: The metrics that the user named, the deciding one first.
        values: Each row's target.
        settings: Returned as they are, if they already imply a task.
    """
    is_settled = settings.task or settings.positive is not None or settings.transform
    if is_settled or not pd.api.types.is_numeric_dtype(values):
        return settings
    kind = next(filter(None, map(kind_of, names)), None)
    if kind == "amounts":
        return settings.model_copy(update={"task": "regression"})
    distinct = values.drop_duplicates().astype(float)
    are_codes = (distinct % 1 == 0).all() or len(distinct) <= MOST_GUESSED_CLASSES
    if kind == "classes" and are_codes and len(distinct) <= len(values) // FEWEST_ROWS_A_CODE:
        return settings.model_copy(update={"task": "classification"})
    return settings


def floor_for(chosen: Iterable[Metric], y: np.ndarray) -> Floor | None:
    """Return the floor that keeps predictions of `y` where all these metrics are defined."""
    domains = {metric.domain for metric in chosen}
    # At the domain's very edge the error would be vast, so take a value of a size that was seen.
    if "positive" in domains:
        return 0.0, float(y.min() if y.min() > 0 else y.mean() / 100 or 1e-9)
    if "non_negative" in domains:
        return min(0.0, float(y.min())), float(y.min())
    return None


def _standard_name(found: Any, target: Target) -> str:
    """Return the name of scikit-learn's scorer for one of its functions, if it has one."""
    name = getattr(found, "__name__", "")
    if found is not getattr(metrics, name, None):
        return ""
    if name == "roc_auc_score" and target.task == "multiclass":
        return "roc_auc_ovr"
    options = (
        name,
        name.removesuffix("_score"),
        f"neg_{name}",
        f"neg_{name.removesuffix('_loss')}",
    )
    return next((option for option in options if option in metrics.get_scorer_names()), "")


def _standard_scorer(name: str, target: Target) -> Any:
    known = metrics.get_scorer_names()
    if name not in known:
        raise ConfigError(
            f"metric: there is no scorer '{name}'. {suggest(_spelled_out(name), known)}"
        )
    if name in LOSSES_OVER_LABELS and target.classes:
        return metrics.make_scorer(
            LOSSES_OVER_LABELS[name],
            response_method="predict_proba",
            greater_is_better=False,
            labels=list(range(len(target.classes))),
        )
    return metrics.get_scorer(name)


def _spelled_out(name: str) -> str:
    short = {
        "auc": "roc_auc",
        "mae": "neg_mean_absolute_error",
        "mse": "neg_mean_squared_error",
        "rmse": "neg_root_mean_squared_error",
    }
    return short.get(name.casefold(), name)


class _Replay(BaseEstimator):
    """Stands in for the estimator, with just the methods that it had."""

    def __init__(self, predictions: Predictions, target: Target) -> None:
        self.predictions, self.target = predictions, target
        values, probabilities, margins = predictions
        self.predict = _named("predict", target.decode(values))
        if not target.classes:
            return
        labels = target.decode(np.arange(len(target.classes)))
        order = np.argsort(labels)  # scikit-learn expects sorted classes
        self.classes_ = labels[order]
        if probabilities is not None:
            self.predict_proba = _named("predict_proba", probabilities[:, order])
        if margins is not None:
            margins = margins[:, order] if margins.ndim > 1 else -margins if order[0] else margins
            self.decision_function = _named("decision_function", margins)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if self.target.classes:
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        else:
            tags.estimator_type = "regressor"
        return tags


def _named(name: str, answer: np.ndarray) -> Any:
    def method(X: Any) -> np.ndarray:
        return answer

    method.__name__ = name  # scorers tell the methods apart by name
    return method
