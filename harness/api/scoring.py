"""scikit-learn's `scoring` argument, in the two forms that the engine can use."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin, is_classifier, is_regressor
from sklearn.metrics import check_scoring, get_scorer
from sklearn.pipeline import Pipeline
from sklearn.utils.multiclass import type_of_target

from harness.data.target import Target
from harness.evaluation.metric import Metric

STANDARD_SCORES = {ClassifierMixin.score: "accuracy", RegressorMixin.score: "r2"}
PredictionScorer = type(get_scorer("accuracy"))  # needs nothing of an estimator but its answers


@dataclass(frozen=True)
class Weighing:
    """A scorer that is given sample weights if there are any and it takes them."""

    scorer: Any

    def __call__(self, estimator: Any, X: Any, y: Any, weights: Any) -> float:
        if weights is None or not self._takes_weights(estimator):
            return self.scorer(estimator, X, y)
        return self.scorer(estimator, X, y, sample_weight=weights)

    def _takes_weights(self, estimator: Any) -> bool:
        parameters = inspect.signature(self.scorer).parameters.values()
        return any(p.name == "sample_weight" or p.kind is p.VAR_KEYWORD for p in parameters)


def is_multimetric(scoring: Any) -> bool:
    return isinstance(scoring, Mapping | list | tuple | set)


def named_scorings(scoring: Any, refit: Any) -> dict[str, Any]:
    """Return the scorings by their names in `cv_results_`, with the one that decides first."""
    if not is_multimetric(scoring):
        return {"score": scoring}
    named = dict(scoring) if isinstance(scoring, Mapping) else {name: name for name in scoring}
    return dict(sorted(named.items(), key=lambda item: item[0] != refit))


def target_of(estimator: Any, y: Any) -> Target | None:
    """Describe `y`, or return None unless it is one plain column of classes or numbers."""
    if y is None or np.ndim(y) != 1:
        return None
    if is_regressor(estimator) and np.asarray(y).dtype.kind in "fiu":
        return Target("y", "regression")
    if is_classifier(estimator) and type_of_target(y) in ("binary", "multiclass"):
        classes = tuple(np.unique(y).tolist())
        return Target("y", "binary" if len(classes) == 2 else "multiclass", classes)
    return None


def metrics_of(
    estimator: Any, scorings: dict[str, Any], target: Target
) -> tuple[Metric, ...] | None:
    """Return metrics over kept predictions, or None if any scorer needs the estimator itself."""
    final = estimator[-1] if isinstance(estimator, Pipeline) else estimator
    metrics = []
    for label, scoring in scorings.items():
        if scoring is None:
            scoring = STANDARD_SCORES.get(getattr(type(final), "score", None))
        if not isinstance(scoring, str | PredictionScorer):
            return None
        scorer = check_scoring(estimator, scoring)
        # Racing has shortcuts for some names, which hold only for scikit-learn's own.
        name = scoring if isinstance(scoring, str) else f"custom_{label}"
        metrics.append(Metric(name, scorer, target, custom=True))
    return tuple(metrics) if len({metric.name for metric in metrics}) == len(metrics) else None
