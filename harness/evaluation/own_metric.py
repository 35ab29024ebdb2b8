"""A metric that is a plain function of true values and predictions.

A function does not say what it takes or which way is better. The name of its second argument
tells the former where it can, and calls on made-up good and bad predictions tell the rest.
"""

import inspect
import math
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from harness.data.target import Target
from harness.model.predictions import Predictions

Response = Literal["values", "scores", "probabilities", "margins"]
RESPONSE_NAMES: dict[Response, str] = {
    "probabilities": "prob",
    "margins": "decision|margin|logit",
    "scores": "score",
    "values": "label|class",
}
LOSS_ENDINGS = ("_loss", "_error", "_deviance")
UNCLEAR_SIGN = "whether higher or lower is better. End its name in _score or _loss"
UNCLEAR_RESPONSE = (
    "whether it takes labels or probabilities. Call its second argument y_label or y_prob"
)
TINY = 1e-15  # keeps probabilities off 0 and 1, where logarithms are infinite
PROBE_ROWS = 40


@dataclass(frozen=True)
class OwnMetric:
    function: Callable[..., Any]
    target: Target
    response: Response = "values"
    sees_labels: bool = True  # the user's own, and not the classes' positions
    sign: int = 1
    doubt: str | None = None  # what could not be found out, and how to say it

    def __call__(self, y: np.ndarray, predictions: Predictions, **weights: np.ndarray) -> float:
        given = self._response(predictions)
        if self.sees_labels:
            y = self.target.decode(y)
            given = self.target.decode(given) if self.response == "values" else given
        return self.sign * float(self.function(y, given, **weights))

    def _response(self, predictions: Predictions) -> np.ndarray:
        if self.response == "values":
            return predictions.values
        probabilities, margins = predictions.probabilities, predictions.margins
        if probabilities is not None and self.response != "margins":
            probabilities = np.clip(probabilities.astype(float), TINY, 1 - TINY)
            return probabilities[:, 1] if self.target.task == "binary" else probabilities
        if margins is not None and self.response != "probabilities":
            return margins
        if probabilities is not None:
            logs = np.log(np.clip(probabilities.astype(float), TINY, 1))
            return logs[:, 1] - logs[:, 0] if self.target.task == "binary" else logs
        raise AttributeError(f"it needs {self.response}")


def is_plain_function(found: Any) -> bool:
    """Tell a function of `(y_true, y_pred)` from a scorer of `(estimator, X, y)`."""
    parameters = list(inspect.signature(found).parameters.values())
    required = [p for p in parameters if p.default is p.empty and p.kind < p.VAR_POSITIONAL]
    if parameters and parameters[0].name.startswith("y"):
        return True
    return len(required) == 2 and required[1].name != "X"


def own_metric(function: Callable[..., Any], path: str, target: Target, labels: bool) -> OwnMetric:
    """Find out what a function takes, and whether it is a loss.

    Args:
        function: A function of true values and predictions.
        path: Its import path, whose ending may call it a loss.
        target: What is predicted.
        labels: Whether to offer it the user's labels before the classes' positions.
    """
    parameters = inspect.signature(function).parameters
    second = "".join(list(parameters)[1:2]).lower() if target.classes else "label"
    named = next((r for r, pattern in RESPONSE_NAMES.items() if re.search(pattern, second)), None)
    is_loss = path.endswith(LOSS_ENDINGS)
    fallback = OwnMetric(function, target, named or "values", labels, -1 if is_loss else 1)
    # Among positions the positive class is 1, which is what `pos_label=1` and scores assume.
    takes_one = "pos_label" in parameters and parameters["pos_label"].default == 1
    labels_first = labels and not takes_one and named in (None, "values")
    runs = False
    for sees_labels in (labels_first, not labels_first):
        metric = replace(fallback, sees_labels=sees_labels, sign=1)
        for guess in [metric] if named else _guess_response(metric):
            gains = _gains(guess)
            runs |= bool(gains)
            signs = {int(np.sign(gain)) for gain in gains} - {0}
            if len(signs) == 1:
                return replace(guess, sign=signs.pop())
    if runs and not is_loss and not path.endswith("_score"):
        return replace(fallback, doubt=UNCLEAR_SIGN)
    return fallback


def _guess_response(metric: OwnMetric) -> list[OwnMetric]:
    """List what a classifier's metric may take, likeliest first, where its names do not say."""
    soft = replace(metric, response="probabilities")
    if metric.target.task != "binary":
        return [metric, soft]
    y = np.arange(PROBE_ROWS) % 2
    shares = np.random.default_rng(0).uniform(0.02, 0.68, PROBE_ROWS) + 0.3 * y
    given, opposite, rounded, halved, none = (
        _try(soft, y, _from_shares(p))
        for p in (shares, 1 - shares, shares.round(), shares / 2, 0 * shares)
    )
    if not math.isfinite(given) or _close(given, opposite) or _close(given, rounded):
        return [metric]  # it refuses probabilities, is blind to them, or rounds them
    if _close(given, halved):
        return [replace(metric, response="scores", sees_labels=False), soft]  # only ranks count
    if _close(2 * halved, given + none):
        return [metric]  # a sum of gains and costs
    return [replace(metric, doubt=UNCLEAR_RESPONSE)]


def _gains(metric: OwnMetric) -> list[float]:
    """Return by how much good predictions beat each kind of bad ones, where both get a score."""
    classes, pairs = len(metric.target.classes), []
    if classes:
        y = np.arange(max(PROBE_ROWS, 2 * classes)) % classes
        called = np.eye(classes)[y] * 0.8 + 0.2 / classes
        good, bad = (Predictions(p.argmax(axis=1), p) for p in (called, np.roll(called, 1, axis=1)))
        pairs.append((y, good, bad))
    else:
        for scale in (0.01, 1, 1e3, 1e6):
            y = scale * np.arange(1.0, PROBE_ROWS + 1)
            near = Predictions(y * (1 + 0.001 * (-1) ** np.arange(PROBE_ROWS)))
            pairs += [(y, near, Predictions(y[::-1] * shift)) for shift in (0.3, 3)]
    scores = [(_try(metric, y, good), _try(metric, y, bad)) for y, good, bad in pairs]
    return [
        0.0 if _close(*both) else both[0] - both[1] for both in scores if np.isfinite(both).all()
    ]


def _from_shares(shares: np.ndarray) -> Predictions:
    return Predictions(shares.round().astype(int), np.column_stack([1 - shares, shares]))


def _try(metric: OwnMetric, y: np.ndarray, predictions: Predictions) -> float:
    try:
        with warnings.catch_warnings(action="ignore"):
            return metric(y, predictions)
    except Exception:  # made-up values may be of no use to it
        return math.nan


def _close(one: float, other: float) -> bool:
    return math.isclose(one, other, rel_tol=1e-9)
