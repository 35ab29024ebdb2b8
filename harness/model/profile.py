"""A model's profile of its training columns, and the check of new rows against it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from harness.features.columns.profile import ColumnProfile, Mismatch
from harness.features.schema import Schema
from harness.model.predictions import Predictions

Predict = Callable[[pd.DataFrame], Predictions]

MOST_ROWS, MOST_CELLS = 20_000, 2_000_000  # of a sample that is profiled or checked
PROBE_ROWS = 3000  # predicted in all to measure reliance
FEWEST_PERMUTED, MOST_PERMUTED = 20, 200  # rows, for each column

FEWEST_ROWS = 30  # fewer may be unusual by chance
MATTERS = 0.02  # the reliance, summed over the columns at fault
HARMFUL = 0.25  # of the variance of predictions
LONG, PARTS, FEWEST_PART_ROWS = 10_000, 10, 100  # a long input is also judged a part at a time
RARE = 0.03  # a larger share of a table could fill a part of it, if it is sorted


@dataclass(frozen=True)
class Finding:
    """A column whose new cells are unlike its training."""

    column: str
    description: str
    serious: bool  # the predictions should not be trusted


@dataclass(frozen=True)
class Profile:
    """Each feature's training values in brief, and how much the model relies on it."""

    columns: dict[str, ColumnProfile]
    rows: int

    @classmethod
    def of(
        cls, schema: Schema, X: pd.DataFrame, ordered: bool, predict: Predict, probe: np.ndarray
    ) -> "Profile":
        """Profile a model's training table.

        Args:
            schema: The model's schema.
            X: The typed rows.
            ordered: Whether they are sorted by time.
            predict: Gives the model's predictions for typed rows.
            probe: The positions of rows to measure reliance on, ideally ones it has not seen.
        """
        random = np.random.default_rng(0)
        rows = random.choice(len(X), min(len(X), _sample_size(X)), replace=False)
        sample, shares = X.iloc[np.sort(rows)], _reliance(predict, X, probe, random)
        columns = {
            name: replace(column.profile(sample[name], ordered), reliance=shares[name])
            for name, column in schema.columns.items()
            if column
        }
        return cls(columns, len(X))

    def check(self, schema: Schema, sample: "RowSample", predict: Predict) -> list[Finding]:
        """Find the columns that arrive mostly blank, mostly unseen or far outside their range.

        Args:
            schema: The model's schema.
            sample: The new rows.
            predict: Gives the model's predictions for typed rows.
        """
        X, growth = sample.frame(), sample.rows / self.rows
        parts = min(PARTS, len(X) // FEWEST_PART_ROWS) if sample.rows >= LONG else 0
        found: dict[str, Mismatch] = {}
        for name, profile in self.columns.items():
            column, values = schema.columns[name], X[name]
            assert column
            whole = column.mismatch(profile, values, growth)
            if whole:
                found[name] = whole
            for part in range(0 if whole else parts):
                some = values.iloc[part * len(X) // parts : (part + 1) * len(X) // parts]
                local = column.mismatch(profile, some, growth)
                if local and local.expected < RARE:
                    where = f"in about rows {some.index[0] + 1:,} to {some.index[-1] + 1:,}"
                    found[name] = replace(local, description=f"{where}, {local.description}")
                    break
        serious = bool(found) and sample.rows >= FEWEST_ROWS and self._matter(found, X, predict)
        names = sorted(found, key=lambda name: -self.columns[name].reliance)
        return [Finding(name, found[name].description, serious) for name in names]

    def _matter(self, found: dict[str, Mismatch], X: pd.DataFrame, predict: Predict) -> bool:
        """Tell whether the model relies on these columns, or is thrown by their values."""
        if sum(self.columns[name].reliance for name in found) >= MATTERS:
            return True
        # A linear model multiplies even a minor column's error.
        ranges = {
            name: self.columns[name].quantiles for name in found if found[name].cause == "range"
        }
        if not ranges:
            return False
        X = X.sample(min(len(X), MOST_PERMUTED), random_state=0)
        clipped = X.assign(**{name: X[name].clip(q[0], q[-1]) for name, q in ranges.items()})
        wild, tame = _numbers(predict(X)), _numbers(predict(clipped))
        return bool(((wild - tame) ** 2).mean() > HARMFUL * tame.var(axis=0).mean())


class RowSample:
    """A uniform sample of bounded size from typed rows that arrive in batches, in their order."""

    def __init__(self) -> None:
        self.rows = 0  # how many have arrived
        self._random = np.random.default_rng(0)
        self._share = 1.0  # a row is kept if its random key is below this
        self._batches: list[tuple[pd.DataFrame, np.ndarray]] = []

    def add(self, X: pd.DataFrame) -> None:
        self.rows += len(X)
        self._share = min(1.0, _sample_size(X) / self.rows)
        keys = self._random.random(len(X))
        kept = np.flatnonzero(keys < self._share)
        self._batches.append((X.iloc[kept], keys[kept]))

    def frame(self) -> pd.DataFrame:
        return pd.concat([X[keys < self._share] for X, keys in self._batches])


def _sample_size(X: pd.DataFrame) -> int:
    return max(MOST_PERMUTED, min(MOST_ROWS, MOST_CELLS // X.shape[1]))


def probe_size(columns: int) -> tuple[int, int]:
    """Return how many blocks are predicted to measure reliance on `columns`, and a block's rows."""
    budget = max(2 * FEWEST_PERMUTED, min(PROBE_ROWS, MOST_CELLS // max(1, columns)))
    blocks = min(columns + 1, budget // FEWEST_PERMUTED)
    return blocks, min(MOST_PERMUTED, budget // blocks)


def _reliance(
    predict: Predict, X: pd.DataFrame, probe: np.ndarray, random: np.random.Generator
) -> dict[str, float]:
    """Shuffle each column in turn, and return its share in the squared change of predictions.

    One call predicts a bounded number of rows, so a wide table's columns are shuffled in groups.
    """
    blocks, size = probe_size(X.shape[1])
    groups = blocks - 1
    rows = np.resize(random.permutation(probe), size)
    donors = random.integers(len(X), size=size)
    group_of = np.arange(X.shape[1]) % groups
    # A block of rows for each group, with that group's cells from other rows, then one unchanged.
    block = np.repeat(np.arange(blocks), size)
    rows, donors = np.tile(rows, blocks), np.tile(donors, blocks)
    shuffled = {
        name: values.array.take(np.where(block == group, donors, rows))
        for (name, values), group in zip(X.items(), group_of, strict=True)
    }
    try:
        answers = _numbers(predict(pd.DataFrame(shuffled))).reshape(blocks, -1)
    except Exception:  # a user's step may refuse rows that could not occur
        return dict.fromkeys(X.columns, 1 / X.shape[1])
    changes = np.nan_to_num(answers[:-1] - answers[-1], posinf=0, neginf=0)
    changes /= np.abs(changes).max() or 1  # squares of a huge or tiny target would not fit
    moved = ((changes**2).sum(axis=1) / np.bincount(group_of))[group_of]
    return dict(zip(X.columns, (moved / (moved.sum() or 1)).tolist(), strict=True))


def _numbers(predictions: Predictions) -> np.ndarray:
    """Return the finest answer that the model gives, with a row for each row."""
    options = predictions.probabilities, predictions.margins, predictions.values
    finest = next(option for option in options if option is not None)
    return finest.astype(float).reshape(len(finest), -1)
