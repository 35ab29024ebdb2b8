"""Shapley values of a table's own columns, for any model.

Each walk starts at a typical row, and turns it into the row to explain one column at a time. A
column is credited with the change at its step, so the amounts add up exactly, and a column that
the model ignores gets none. Every walk is made in reverse too, which is exact for interactions of
two columns. All rows get the same walks, so a row's amounts do not depend on the other rows.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from harness.features.columns.profile import ColumnProfile
from harness.model.predictions import Predictions
from harness.model.profile import Profile

STEPS_A_ROW = 256  # each way; with the two limits, this sets the number of typical rows
FEWEST_TYPICAL, MOST_TYPICAL = 4, 32
MOST_CELLS, MOST_ROWS = 2_000_000, 50_000  # predicted in one call

Predict = Callable[[pd.DataFrame], Predictions]


def shapley_values(
    predict: Predict, X: pd.DataFrame, profile: Profile, classes: int
) -> tuple[np.ndarray, np.ndarray]:
    """Share out each row's prediction among its columns.

    Args:
        predict: Gives the model's predictions for typed rows.
        X: The typed rows to explain.
        profile: Of the training columns, from which typical rows are made.
        classes: How many there are. Of two, the positive one's probability is explained, and of
            more the predicted one's. A model without probabilities gives its margin or its vote.

    Returns:
        Each row's base value, and its amount for each column.
    """
    random, width = np.random.default_rng(0), X.shape[1]
    count = int(np.clip(STEPS_A_ROW // width, FEWEST_TYPICAL, MOST_TYPICAL))
    strata = (np.arange(count) + 0.5) / count
    typical = pd.DataFrame(
        {name: _typical(profile.columns[name], X[name], strata, random) for name in X}
    )
    own = predict(X)
    output = own.values if classes > 2 else np.full(len(X), -1)
    ends = _outputs(own, classes)[np.arange(len(X)), output]
    starts = _outputs(predict(typical), classes)[:, output].T

    turns = np.array([random.permutation(width) for _ in range(count)])  # when each column changes
    turns, start_of = np.vstack([turns, width - 1 - turns]), np.tile(np.arange(count), 2)
    table, effects = pd.concat([typical, X], ignore_index=True), np.empty(X.shape)
    steps = len(turns) * (width - 1)  # that a row needs between its walks' two ends
    most = max(1, min(MOST_ROWS, MOST_CELLS // width))
    for rows in np.array_split(np.arange(len(X)), min(len(X), 1 + len(X) * steps // most)):
        between = np.empty(len(rows) * steps)
        for first in range(0, len(between), most):
            places = np.arange(first, min(first + most, len(between)))
            row, walk, step = np.unravel_index(places, (len(rows), len(turns), width - 1))
            changed = turns.T.take(walk, axis=1) <= step
            own_cell, typical_cell = count + rows[row], start_of[walk]
            mixed = {
                name: cells.array.take(np.where(changed[column], own_cell, typical_cell))
                for column, (name, cells) in enumerate(table.items())
            }
            answers = _outputs(predict(pd.DataFrame(mixed, copy=False)), classes)
            between[places] = answers[np.arange(len(row)), output[rows[row]]]
        path = np.empty((len(rows), len(turns), width + 1))
        path[..., 0], path[..., -1] = starts[rows][:, start_of], ends[rows, None]
        path[..., 1:-1] = between.reshape(len(rows), len(turns), width - 1)
        effects[rows] = np.take_along_axis(np.diff(path), turns[None], axis=2).mean(axis=1)
    # Batches of other sizes can round a prediction differently.
    effects[np.abs(effects) < 1e-12 * np.abs(effects).max(axis=1, keepdims=True)] = 0
    return starts.mean(axis=1), effects


def _typical(
    profile: ColumnProfile, like: pd.Series, strata: np.ndarray, random: np.random.Generator
) -> pd.Series:
    """Make a cell for each stratum of a training column, in a random order. Text is blank."""
    filled = (strata[strata >= profile.blank] - profile.blank) / (1 - profile.blank or 1)
    values = pd.Series([], dtype=like.dtype)
    if profile.quantiles:
        last = len(profile.quantiles) - 1
        places = np.rint(filled * last).clip(1, last - 1).astype(int)
        values = pd.Series(np.array(profile.quantiles)[places])
        values = pd.to_datetime(values, unit="s") if like.dtype.kind == "M" else values
    elif profile.shares:
        shares = np.cumsum(list(profile.shares.values()))
        values = pd.Series(list(profile.shares)).iloc[np.searchsorted(shares, filled * shares[-1])]
    cells = values.astype(like.dtype).reset_index(drop=True)
    return cells.reindex(random.permutation(len(strata))).reset_index(drop=True)


def _outputs(predictions: Predictions, classes: int) -> np.ndarray:
    """Return the model's finest answer, with a column for each class or one in all."""
    values, probabilities, margins = predictions
    finest = margins if probabilities is None else probabilities
    if finest is None:
        finest = np.eye(classes)[values] if classes else values
    return finest.astype(float).reshape(len(values), -1)
