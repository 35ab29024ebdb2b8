"""Dividing rows into a holdout and folds, with groups, time and copies respected."""

import warnings
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn import model_selection as splitters

from harness.data.copies import first_alike
from harness.errors import DataError
from harness.settings.data import DataSettings
from harness.settings.validation import CVSettings

MOST_LEAVE_ONE_OUT_ROWS = 2000


class Fold(NamedTuple):
    train: np.ndarray
    validation: np.ndarray


@dataclass(frozen=True)
class Rows:
    """What a split must know about the rows it divides."""

    count: int
    labels: np.ndarray | None = None  # for classes
    groups: np.ndarray | None = None
    times: np.ndarray | None = None  # ascending
    originals: np.ndarray | None = None  # the position of each row's first copy


def split_holdout(rows: Rows, settings: DataSettings, seed: int) -> Fold:
    everything, share = np.arange(rows.count), settings.holdout
    if share == 0:
        return Fold(everything, everything[:0])
    try:
        if rows.times is not None:
            split = splitters.train_test_split(everything, test_size=share, shuffle=False)
        elif rows.groups is not None:
            by_group = splitters.GroupShuffleSplit(1, test_size=share, random_state=seed)
            split = next(by_group.split(everything, groups=rows.groups))
        elif rows.labels is not None and settings.stratify:
            split = _stratified_holdout(rows.labels, share, seed)
        else:
            split = splitters.train_test_split(everything, test_size=share, random_state=seed)
    except ValueError as error:
        raise DataError(
            f"{rows.count:,} rows are too few for data.holdout={share}: {error} "
            "Add rows, or set data.holdout=0."
        ) from error
    return _keep_together(Fold(*split), rows)


def split_folds(rows: Rows, cv: CVSettings, seed: int) -> list[Fold]:
    splitter = _splitter(rows, cv, seed)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # rare classes are named elsewhere
            splits = list(splitter.split(np.arange(rows.count), rows.labels, rows.groups))
    except ValueError as error:
        raise DataError(
            f"Cannot make {cv.folds} folds of {rows.count:,} training rows: {error} "
            "Add rows, or lower cv.folds."
        ) from error
    if cv.kind == "loo" and rows.originals is not None:
        splits = [split for split in splits if rows.originals[split[1][0]] == split[1][0]]
    return [_keep_together(Fold(*split), rows) for split in splits]


def _stratified_holdout(labels: np.ndarray, share: float, seed: int) -> Fold:
    _, coded, counts = np.unique(labels, return_inverse=True, return_counts=True)
    alone = counts[coded] < 2  # a class's only row must be trained on
    train, held = splitters.train_test_split(
        np.flatnonzero(~alone), test_size=share, random_state=seed, stratify=coded[~alone]
    )
    return Fold(np.concatenate([train, np.flatnonzero(alone)]), held)


def _splitter(rows: Rows, cv: CVSettings, seed: int) -> Any:
    classes, grouped, timed = (part is not None for part in (rows.labels, rows.groups, rows.times))
    order = {"shuffle": cv.shuffle, "random_state": seed if cv.shuffle else None}
    sizes = {"test_size": cv.test_size, "train_size": cv.train_size, "random_state": seed}
    if cv.kind.startswith("stratified") and not classes:
        raise DataError(f"cv={cv.kind} needs classes, but the target is a number. Use cv=kfold.")
    if (cv.kind == "group" and not grouped) or (cv.kind == "time" and not timed):
        raise DataError(f"cv={cv.kind} needs a column to follow: set data.{cv.kind}.")
    match cv.kind:
        case "auto" | "time" if timed:
            return splitters.TimeSeriesSplit(cv.folds, gap=cv.gap)
        case _ if timed:
            raise DataError(f"cv={cv.kind} would train on the future of data.time. Use cv=time.")
        case "auto" | "group" | "stratified" if grouped and classes:
            return splitters.StratifiedGroupKFold(cv.folds, **order)
        case "auto" | "group" | "kfold" if grouped:
            return splitters.GroupKFold(cv.folds, **order)
        case "shuffle" if grouped:
            return splitters.GroupShuffleSplit(cv.folds, **sizes)
        case "loo" if grouped:
            return splitters.LeaveOneGroupOut()
        case _ if grouped:
            raise DataError(f"cv={cv.kind} would split the groups of data.group. Use cv=group.")
        case "auto" | "stratified" if classes:
            return splitters.StratifiedKFold(cv.folds, **order)
        case "repeated":
            repeated = splitters.RepeatedStratifiedKFold if classes else splitters.RepeatedKFold
            return repeated(n_splits=cv.folds, n_repeats=cv.repeats, random_state=seed)
        case "shuffle":
            return splitters.ShuffleSplit(cv.folds, **sizes)
        case "stratified_shuffle":
            return splitters.StratifiedShuffleSplit(cv.folds, **sizes)
        case "loo" if rows.count > MOST_LEAVE_ONE_OUT_ROWS:
            raise DataError(
                f"cv=loo is limited to {MOST_LEAVE_ONE_OUT_ROWS:,} training rows, and there "
                f"are {rows.count:,}. Use cv=kfold."
            )
        case "loo":
            return splitters.LeaveOneOut()
    return splitters.KFold(cv.folds, **order)


def _keep_together(fold: Fold, rows: Rows) -> Fold:
    """Move copies, and rows of one moment, to the side where the first of them fell."""
    first = rows.originals if rows.times is None else first_alike(rows.times)
    if first is not None:
        fold = Fold(*(_with_followers(side, first) for side in fold))
    if rows.times is not None and rows.groups is not None:
        unseen = ~np.isin(rows.groups[fold.validation], rows.groups[fold.train])
        fold = Fold(fold.train, fold.validation[unseen])
    if not len(fold.train) or not len(fold.validation):
        raise DataError(
            "One side of a split is empty once copies, groups and rows of the same time are kept "
            "together. Lower cv.folds; with both data.group and data.time, only later rows of new "
            "groups can be scored, so keep just the one that matches how the model will be used."
        )
    return fold


def _with_followers(side: np.ndarray, first: np.ndarray) -> np.ndarray:
    belongs = np.isin(first, side)
    newcomers = np.setdiff1d(np.flatnonzero(belongs), side)
    return np.concatenate([side[belongs[side]], newcomers])
