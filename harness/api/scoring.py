"""scikit-learn's `scoring` argument, and the metadata that each scorer is given."""

import inspect
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import ClassifierMixin, RegressorMixin, is_classifier, is_regressor
from sklearn.metrics import check_scoring, get_scorer
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, get_routing_for_object
from sklearn.utils.multiclass import type_of_target

from harness.data.target import Target
from harness.evaluation.metric import PredictionScorer

STANDARD_SCORES = {ClassifierMixin.score: "accuracy", RegressorMixin.score: "r2"}


@dataclass(frozen=True)
class Scoring:
    label: str  # in `cv_results_`
    name: str  # in the engine, where racing has shortcuts for scikit-learn's own names
    scorer: Any
    params: dict[str, Any]  # what it is given beside X and y


def is_multimetric(scoring: Any) -> bool:
    """Tell whether `scoring` names several scorers."""
    return isinstance(scoring, Mapping | list | tuple | set)


def by_label(scoring: Any) -> dict[str, Any]:
    """Return each entry of `scoring` by its label in `cv_results_`."""
    if not is_multimetric(scoring):
        return {"score": scoring}
    return dict(scoring) if isinstance(scoring, Mapping) else {name: name for name in scoring}


def scorings_of(estimator: Any, scoring: Any, refit: Any, params: dict[str, Any]) -> list[Scoring]:
    """List the scorers, with the one that decides first.

    Args:
        estimator: The estimator, whose own `score` is the default.
        scoring: As GridSearchCV takes it.
        refit: As GridSearchCV takes it; it may name the scorer that decides.
        params: The keyword arguments of `fit`.
    """
    check_scoring(estimator, scoring)  # refuses what GridSearchCV does
    final = estimator[-1] if isinstance(estimator, Pipeline) else estimator
    is_routed = get_config()["enable_metadata_routing"]
    scorings: list[Scoring] = []
    for label, given in sorted(by_label(scoring).items(), key=lambda item: item[0] != refit):
        scorer = check_scoring(estimator, given)
        if is_routed:
            calls = MethodMapping().add(caller="fit", callee="score")
            router = MetadataRouter(owner="HarnessSearchCV").add(it=scorer, method_mapping=calls)
            routed = dict(router.route_params(caller="fit", params=params).it.score)
        else:
            routed = _weights_for(estimator.score if given is None else scorer, params)
        standard = STANDARD_SCORES.get(getattr(type(final), "score", None))
        if given is None and standard and not (is_routed and routed):
            given, scorer = standard, get_scorer(standard)
        is_new_name = isinstance(given, str) and all(given != other.name for other in scorings)
        plain_label = "score" if label == "score" else f"custom_{label}"
        scorings.append(Scoring(label, given if is_new_name else plain_label, scorer, routed))
    return scorings


def _weights_for(scorer: Any, params: dict[str, Any]) -> dict[str, Any]:
    """Return the sample weights as an argument, if there are any and the scorer takes them."""
    if params.get("sample_weight") is None:
        return {}
    if isinstance(scorer, PredictionScorer):
        takes = get_routing_for_object(scorer).score.requests
    else:
        takes = inspect.signature(scorer).parameters
    if "sample_weight" in takes:
        return {"sample_weight": params["sample_weight"]}
    warnings.warn(f"The scoring {scorer} does not support sample_weight.", stacklevel=5)
    return {}


def replayable_target(estimator: Any, y: Any, scorings: list[Scoring]) -> Target | None:
    """Describe `y` if kept predictions can be scored in the estimator's place.

    That takes one column of classes or numbers, and scorers that look at predictions alone and
    are all weighted alike.

    Args:
        estimator: The user's estimator.
        y: The target, as the user gave it.
        scorings: The scorers, with the one that decides first.
    """
    weights = scorings[0].params.get("sample_weight")
    for scoring in scorings:
        alike = scoring.params.get("sample_weight") is weights
        plain = isinstance(scoring.scorer, PredictionScorer)
        if not (plain and alike and set(scoring.params) <= {"sample_weight"}):
            return None
    if y is None or np.ndim(y) != 1:
        return None
    if is_regressor(estimator) and np.asarray(y).dtype.kind in "fiu":
        return Target("y", "regression")
    if is_classifier(estimator) and type_of_target(y) in ("binary", "multiclass"):
        classes = tuple(np.unique(y).tolist())
        return Target("y", "binary" if len(classes) == 2 else "multiclass", classes)
    return None
