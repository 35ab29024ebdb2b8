"""Conformal prediction: a range or a set of labels that holds the truth at a chosen rate."""

import json
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from harness.data.target import Target
from harness.errors import ConfigError
from harness.model.binning import Binning
from harness.model.predictions import Predictions


@dataclass(frozen=True)
class Term:
    """How one column, or the prediction itself, changes the logarithm of a row's usual error."""

    column: str | None
    bins: Binning
    by_bin: tuple[float, ...]


@dataclass(frozen=True, eq=False)
class Conformal:
    """How far off a model's out-of-fold predictions were."""

    quantiles: np.ndarray  # of the nonconformity scores, evenly spaced from the least to the most
    rows: float  # how many independent rows those are worth
    response: str = "values"  # which of a classifier's answers were scored
    terms: tuple[Term, ...] = ()  # a number's error is divided by its usual size
    non_negative: bool = False  # no number was below zero

    def threshold(self, level: float) -> float:
        """Return the score that a new row stays within, with probability `level`."""
        most = self.rows / (self.rows + 1)
        if not 0 < level < 1:
            raise ConfigError(f"interval is a share between 0 and 1, such as 0.9, not {level}.")
        if level > most:
            raise ConfigError(
                f"interval={level:g} needs more rows than this model was scored on. "
                f"The most that it can promise is {np.floor(most * 1e4) / 1e4:g}."
            )
        share = (level * (self.rows + 1) - 1) / max(self.rows - 1, 1e-9)
        return float(np.interp(share, np.linspace(0, 1, len(self.quantiles)), self.quantiles))

    def ranges(
        self, X: pd.DataFrame, predictions: Predictions, target: Target, level: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the low and the high end of each row's range, on the target's own scale."""
        centre = target.for_fitting(predictions.values.astype(float))
        logs = np.zeros(len(X))
        for term in self.terms:
            values = pd.Series(centre) if term.column is None else X[term.column]
            logs += np.array(term.by_bin)[term.bins.codes(values)]
        reach = self.threshold(level) * np.exp(logs)
        low, high = target.from_fitting(centre - reach), target.from_fitting(centre + reach)
        if self.non_negative:
            low, high = np.maximum(low, 0), np.maximum(high, 0)
        return np.minimum(low, predictions.values), np.maximum(high, predictions.values)

    def sets(self, predictions: Predictions, labels: np.ndarray, level: float) -> np.ndarray:
        """Return each row's set of `labels`, written as a JSON list."""
        inside = doubts(predictions, self.response, len(labels)) <= self.threshold(level)
        packed = np.packbits(inside, axis=1)
        keys = np.ascontiguousarray(packed).view(f"V{packed.shape[1]}").ravel()
        _, first, pattern = np.unique(keys, return_index=True, return_inverse=True)
        written = [json.dumps(labels[row].tolist(), ensure_ascii=False) for row in inside[first]]
        return np.array(written, dtype=object)[pattern]


def doubts(predictions: Predictions, response: str, classes: int) -> np.ndarray:
    """Return the nonconformity score of each row and class: one less its probability."""
    given = getattr(predictions, response)
    if response == "values":
        return 1 - np.eye(classes)[given]
    given = given.astype(float)
    if response == "probabilities":
        return 1 - given
    return 1 - softmax(given, axis=1) if given.ndim > 1 else expit(np.c_[given, -given])
