"""Recognising the rows that a model learnt from, in any table, without keeping the rows."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from harness.data.fingerprint import row_hashes
from harness.model.record import LearntRows

# Saving a table again may round its numbers, so a number is hashed by its cell on a grid. What
# crosses a line of one grid is still found on the other.
GRID_OFFSETS = (0.23, 0.73)
GRID_STEPS = (1e-1, 1e-3, 1e-6)  # of a column's spread: the widest that keeps rows apart is used
APART = 0.999  # the share of different rows that must stay different
COARSE = 0.5  # a table with a smaller share of different rows repeats them by chance
MOST_LONG_HASHES = 50_000  # a model that learnt from more rows keeps half of each hash
MIX = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class RowFingerprints:
    """Hashes of some rows, which survive reordering, other file formats and mild rounding."""

    steps: dict[str, float]  # each numeric column's grid
    features: np.ndarray  # a column for each grid
    labelled: np.ndarray  # of the features with the target
    groups: np.ndarray | None = None  # of each row's group, by `label_hashes`

    @classmethod
    def of(cls, X: pd.DataFrame, y: np.ndarray, groups: np.ndarray | None = None) -> Self:
        """Fingerprint a training table.

        Args:
            X: The features, as the model's schema gives them.
            y: The coded target.
            groups: The hash of each row's group, if there are groups.
        """
        spreads = {str(name): _spread(X[name]) for name in X if X[name].dtype.kind == "f"}
        for share in GRID_STEPS:
            steps = {name: share * spread for name, spread in spreads.items()}
            features, labelled = _hash(X, y, steps)
            distinct = len(pd.unique(features[:, 0]))
            if distinct >= APART * len(X) or distinct >= APART * len(pd.unique(row_hashes(X))):
                break
        return cls(steps, features, labelled, groups)

    def take(self, rows: np.ndarray) -> Self:
        """Return the fingerprints at the positions `rows`."""
        groups = None if self.groups is None else self.groups[rows]
        return replace(
            self, features=self.features[rows], labelled=self.labelled[rows], groups=groups
        )

    @property
    def is_coarse(self) -> bool:
        """Tell whether a new row often equals one of these rows without being one."""
        return len(pd.unique(self.features[:, 0])) < COARSE * len(self.features)

    def equal_rows(self, X: pd.DataFrame) -> np.ndarray:
        """Mark each row of `X` that has the features of one of these rows.

        The target is not compared: dropping rows by their label would bias the rest.
        """
        features, _ = _hash(X, np.zeros(len(X)), self.steps)
        grids = zip(features.T, self.features.T, strict=True)
        return np.any([pd.Index(theirs).isin(ours) for theirs, ours in grids], axis=0)

    def counted_rows(self, X: pd.DataFrame, y: np.ndarray) -> np.ndarray:
        """Mark these rows in a coarse table `X` with target `y`, if it gives signs of holding them.

        It does if it has every one of them, or fewer novel rows than a new sample would have.
        Then as many of each kind of row are marked as there are here.
        """
        labelled = pd.Series(_hash(X, y, self.steps)[1])
        counts = pd.Series(self.labelled).value_counts()
        learnt = counts.reindex(labelled, fill_value=0).to_numpy()
        marked = labelled.groupby(labelled).cumcount().to_numpy() < learnt
        # Good and Turing: a new row is novel about as often as a known row is the only of its kind.
        own, rows = len(self.labelled), len(X)
        rate = (counts == 1).sum() / own
        fewest_novel = rows * rate - 3 * math.sqrt(rows * rate * (1 - rate) * (1 + rows / own))
        return marked & (marked.sum() == own or (learnt == 0).sum() < fewest_novel)


def learnt_rows(X: pd.DataFrame) -> LearntRows:
    """Fingerprint the typed rows `X` in a form that is small enough for a model to carry."""
    found = RowFingerprints.of(X, np.zeros(len(X)))
    hashes = found.features.astype(np.uint64 if len(X) <= MOST_LONG_HASHES else np.uint32)
    _, first, counts = np.unique(hashes[:, 0], return_index=True, return_counts=True)
    return LearntRows(found.steps, hashes[first], counts.astype(np.min_scalar_type(counts.max())))


def hash_rows(learnt: LearntRows, X: pd.DataFrame) -> np.ndarray:
    """Hash the typed rows `X` on the grids of the `learnt` ones."""
    return _hash(X, np.zeros(len(X)), learnt.steps)[0]


def mark_learnt(learnt: LearntRows, hashes: np.ndarray) -> np.ndarray:
    """Mark the rows that a model has `learnt`, among those with these `hashes` from `hash_rows`.

    New rows can equal old ones by chance, and leaving those out would bias a score. So none is
    marked unless more rows match than chance explains, and a common row only in proportion.
    """
    known, counts = learnt.hashes, learnt.counts.astype(int)
    kind = np.full(len(hashes), -1)
    for ours, theirs in zip(known.T[::-1], hashes.astype(known.dtype).T[::-1], strict=True):
        distinct = np.flatnonzero(~pd.Index(ours).duplicated())
        found = pd.Index(ours[distinct]).get_indexer(theirs)
        kind = np.where(found < 0, kind, distinct[found])
    matched = np.flatnonzero(kind >= 0)
    met = np.bincount(kind[matched], minlength=len(counts))
    if (met >= counts).all():
        share = 1.0
    else:
        # Good and Turing: a new row equals one that occurred once as often as rows occurred twice.
        once, twice = np.count_nonzero(counts == 1), np.count_nonzero(counts == 2)
        rate = 2 * twice / counts.sum() + known.shape[1] * once / np.iinfo(known.dtype).max
        by_chance = len(hashes) * rate
        noise = math.sqrt(by_chance + by_chance**2 / max(twice, 1) * bool(twice))
        excess = np.count_nonzero(met[counts == 1]) - by_chance
        share = excess / once if excess > 3 * noise else 0.0
    turn = pd.Series(kind[matched]).groupby(kind[matched]).cumcount().to_numpy()
    marked = np.zeros(len(hashes), dtype=bool)
    # Where rows hardly ever repeat, a second match is a copy of the first and no new row either.
    marked[matched] = turn < share * counts[kind[matched]]
    if share and np.mean(counts == 1) >= APART:
        marked[matched] = True
    return marked


def _spread(column: pd.Series) -> float:
    """Measure a column's spread by a sample's median deviation, which outliers leave alone."""
    values = column.iloc[:: max(1, len(column) // 10_000)]
    deviations = (values - values.median()).abs()
    spread = deviations[deviations > 0].median()
    return math.pi / 3 * float(spread) if spread > 0 else 1.0  # pi: no round number is on a line


def _hash(X: pd.DataFrame, y: np.ndarray, steps: dict[str, float]) -> tuple[np.ndarray, np.ndarray]:
    features = np.zeros((len(GRID_OFFSETS), len(X)), np.uint64)
    for name, column in X.items():
        features *= MIX
        if name in steps:
            with np.errstate(over="ignore"):
                cells = np.floor(column.to_numpy(float) / steps[name] + np.c_[list(GRID_OFFSETS)])
            cells[np.isnan(cells)] = 0.5  # NaN has many bit patterns
            features += pd.util.hash_array(cells.ravel()).reshape(features.shape)
        elif column.dtype.kind == "M":
            features += pd.util.hash_array(column.to_numpy().astype("datetime64[s]"))
        else:
            features += row_hashes(column.to_frame())
    with np.errstate(over="ignore"):
        return features.T, features[0] * MIX + pd.util.hash_array(y.astype(np.float32))
