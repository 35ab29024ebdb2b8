"""A fold's training rows once transformed, and the ways to split them further."""

from dataclasses import dataclass, field, replace

import numpy as np
from sklearn.model_selection import GroupKFold, GroupShuffleSplit, TimeSeriesSplit

from harness.pipeline.matrix import Matrix, take
from harness.pipeline.recipe import Context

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
    """Rows to fit and rows to watch: the latest, whole groups, or a share of each class."""
    positions = np.arange(len(rows.y))
    if context.ordered:
        watched = positions >= len(positions) * (1 - share)
        if rows.groups is not None:
            watched &= ~np.isin(rows.groups, rows.groups[~watched])
            if not watched.any():  # every group spans the whole period: time is what matters
                watched = positions >= len(positions) * (1 - share)
    elif rows.groups is not None:
        watched = np.zeros(len(positions), dtype=bool)
        if len(np.unique(rows.groups)) > 1:
            splitter = GroupShuffleSplit(1, test_size=share, random_state=context.seed)
            watched[next(splitter.split(positions, groups=rows.groups))[1]] = True
    else:
        watched = np.zeros(len(positions), dtype=bool)
        dealt = _deal(rows.y, context)
        watched[dealt] = np.diff(np.floor(np.arange(len(dealt) + 1) * share)) > 0
    if context.task != "regression":  # a class must not go unlearnt for the sake of watching
        watched &= np.isin(rows.y, rows.y[~watched])
    return positions[~watched], positions[watched]


def inner_folds(rows: Rows, context: Context, folds: int) -> list[Split]:
    """Folds that respect time or groups, and are otherwise stratified."""
    positions = np.arange(len(rows.y))
    if context.ordered:
        return list(TimeSeriesSplit(folds).split(positions))
    if rows.groups is not None:
        splitter = GroupKFold(min(folds, len(np.unique(rows.groups))))
        return list(splitter.split(positions, groups=rows.groups))
    fold_of = np.empty_like(positions)
    fold_of[_deal(rows.y, context)] = positions % folds
    return [(positions[fold_of != i], positions[fold_of == i]) for i in range(folds)]


def _deal(y: np.ndarray, context: Context) -> np.ndarray:
    """Shuffled positions, class by class. scikit-learn's splitters refuse the rarest classes."""
    shuffled = np.random.default_rng(context.seed).permutation(len(y))
    if context.task == "regression":
        return shuffled
    return shuffled[np.argsort(y[shuffled], kind="stable")]
