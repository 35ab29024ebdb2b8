"""A scikit-learn scorer, applied to kept predictions instead of to a live estimator."""

import inspect
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn import config_context, metrics
from sklearn.base import BaseEstimator
from sklearn.utils import ClassifierTags, Tags

from harness.data.target import Target
from harness.errors import ConfigError, suggest
from harness.model.predictions import Predictions
from harness.settings.importing import locate

DEFAULTS = {
    "binary": "roc_auc",
    "multiclass": "neg_log_loss",
    "regression": "neg_root_mean_squared_error",
}
# Told every label, these also work on a fold that lacks a class.
LOSSES_OVER_LABELS = {"neg_log_loss": metrics.log_loss, "neg_brier_score": metrics.brier_score_loss}
PredictionScorer: Any = type(metrics.get_scorer("accuracy"))  # what make_scorer returns


@dataclass(frozen=True)
class Metric:
    name: str
    scorer: Any
    target: Target
    custom: bool = False  # the user's own, which sees their labels and their rows

    @classmethod
    def named(cls, name: str | None, target: Target) -> "Metric":
        """`name` is a scikit-learn scorer's, or the import path of a scorer or a metric."""
        name = name or DEFAULTS[target.task]
        if "." in name:
            found = locate(name, "metric")
            if next(iter(inspect.signature(found).parameters), "").startswith("y"):
                is_loss = name.endswith(("_loss", "_error", "_deviance"))
                found = metrics.make_scorer(found, greater_is_better=not is_loss)
            return cls(name, found, target, custom=True)
        if name not in metrics.get_scorer_names():
            known = metrics.get_scorer_names()
            raise ConfigError(
                f"metric: there is no scorer '{name}'. {suggest(_spelled_out(name), known)}"
            )
        if name in LOSSES_OVER_LABELS and target.classes:
            scorer = metrics.make_scorer(
                LOSSES_OVER_LABELS[name],
                response_method="predict_proba",
                greater_is_better=False,
                labels=list(range(len(target.classes))),
            )
            return cls(name, scorer, target)
        return cls(name, metrics.get_scorer(name), target)

    def score(
        self,
        y: np.ndarray,
        predictions: Predictions,
        X: pd.DataFrame | None = None,
        weights: np.ndarray | None = None,
    ) -> float:
        weighted = {} if weights is None else {"sample_weight": weights}
        labels = self.target if self.custom else Target("", self.target.task, self._positions)
        with warnings.catch_warnings(), config_context(skip_parameter_validation=True):
            warnings.simplefilter("ignore")
            return float(self.scorer(_Replay(predictions, labels), X, labels.decode(y), **weighted))

    @property
    def _positions(self) -> tuple[int, ...]:
        return tuple(range(len(self.target.classes)))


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
