"""A fold's training rows once transformed, and the ways to split them further."""

from dataclasses import dataclass, field, replace

import numpy as np
from sklearn.model_selection import TimeSeriesSplit

from harness.features.matrix import Matrix, take
from harness.space.recipe import Context

Split = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Rows:
    X: Matrix
    y: np.ndarray
    groups: np.ndarray | None = None
    categories: list[list[int]] = field(default_factory=list)  # the columns of each category
    weights: np.ndarray | None = None  # set last, once the rows are split and resampled

    def take(self, positions: np.ndarray) -> "Rows":
        groups = None if self.groups is None else self.groups[positions]
        return replace(self, X=take(self.X, positions), y=self.y[positions], groups=groups)


def stopping_split(rows: Rows, context: Context, share: float) -> Split:
    """Rows to fit and rows to watch: the latest, or else a share of each class's groups."""
    positions = np.arange(len(rows.y))
    if context.ordered:
        watched = positions >= len(positions) * (1 - share)
        if rows.groups is not None:
            new_groups = watched & ~np.isin(rows.groups, rows.groups[~watched])
            watched = new_groups if new_groups.any() else watched
    else:
        turns = _turns(rows, context)
        watched = np.ceil((turns + 1) * share) > np.ceil(turns * share)
    if context.task != "regression":  # a class must not go unlearnt for the sake of watching
        watched &= np.isin(rows.y, rows.y[~watched])
    watched &= not watched.all()
    return positions[~watched], positions[watched]


def inner_folds(rows: Rows, context: Context, folds: int) -> list[Split]:
    """Folds in time order, or else stratified ones that keep each group whole."""
    positions = np.arange(len(rows.y))
    if context.ordered:
        return list(TimeSeriesSplit(folds).split(positions))
    fold_of = _turns(rows, context) % folds
    return [(positions[fold_of != i], positions[fold_of == i]) for i in np.unique(fold_of)]


def _turns(rows: Rows, context: Context) -> np.ndarray:
    """When each row's group is dealt, if the groups are shuffled and dealt class by class.

    scikit-learn's stratified splitters would refuse a rare class.
    """
    groups = np.arange(len(rows.y)) if rows.groups is None else rows.groups
    _, first_rows, group_of = np.unique(groups, return_index=True, return_inverse=True)
    order = np.random.default_rng(context.seed).permutation(len(first_rows))
    if context.task != "regression":
        order = order[np.argsort(rows.y[first_rows[order]], kind="stable")]
    return np.argsort(order)[group_of]
