"""Dividing rows into a holdout and folds, with groups, time and copies respected."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn import model_selection as splitters

from harness.data.copies import first_alike
from harness.data.dataset import Dataset, Split
from harness.data.target import Target
from harness.data.users_folds import users_folds
from harness.errors import DataError
from harness.settings.data import DataSettings
from harness.settings.experiment import CVSettings

MOST_LEAVE_ONE_OUT_ROWS = 2000
MOST_DRAWS = 20


def group_codes(column: pd.Series) -> np.ndarray:
    """Number the groups. Rows with a blank group count as one, which is the cautious reading."""
    codes, groups = pd.factorize(column, use_na_sentinel=False)
    # In the order of their text, whether the column was read as labels or as numbers.
    labels = pd.Series(groups).astype("str").str.removesuffix(".0")
    return pd.factorize(labels, sort=True, use_na_sentinel=False)[0][codes]


def split_holdout(data: Dataset, target: Target, settings: DataSettings, seed: int) -> Split:
    """Divide the rows into those for training and the holdout.

    Args:
        data: The rows, with the groups, copies and time that the split must respect.
        target: What `data.y` stands for. Classes are stratified.
        settings: The holdout's share, and whether to stratify.
        seed: The seed of the shuffle.
    """
    everything, share = np.arange(len(data)), settings.holdout
    if share == 0:
        return Split(everything, everything[:0])
    try:
        if data.time is not None:
            split = splitters.train_test_split(everything, test_size=share, shuffle=False)
        elif data.groups is not None:
            split = _grouped_holdout(data, share, seed)
        elif target.classes and settings.stratify:
            split = _stratified_holdout(target.decode(data.y), share, seed)
        else:
            split = splitters.train_test_split(everything, test_size=share, random_state=seed)
    except ValueError as error:
        raise DataError(
            f"{len(data):,} rows are too few for data.holdout={share}: {error} "
            "Add rows, or set data.holdout=0."
        ) from error
    return _keep_together(Split(*split), data)


def split_folds(data: Dataset, target: Target, cv: CVSettings, seed: int) -> list[Split]:
    """Divide the training rows into cross-validation folds.

    Args:
        data: The rows, with the groups, copies and time that the folds must respect.
        target: What `data.y` stands for. Classes are stratified.
        cv: The kind and number of folds.
        seed: The seed of the shuffle.
    """
    if cv.kind == "splitter":
        return [_keep_together(fold, data) for fold in users_folds(data, target, cv, seed)]
    splitter = _splitter(data, bool(target.classes), cv, seed)
    # Classes in the order of their labels. scikit-learn would take 1.5 and 2.5 for amounts.
    labels = pd.factorize(target.decode(data.y), sort=True)[0] if target.classes else None
    try:
        # Rare classes are named elsewhere.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            splits = list(splitter.split(np.arange(len(data)), labels, data.groups))
    except ValueError as error:
        raise DataError(
            f"Cannot make {cv.folds} folds of {len(data):,} training rows: {error} "
            "Add rows, or lower cv.folds."
        ) from error
    if cv.kind == "loo" and data.copies is not None:
        first = first_alike(data.copies)
        splits = [split for split in splits if first[split[1][0]] == split[1][0]]
    return [_keep_together(Split(*split), data) for split in splits]


def stopping_split(data: Dataset, stratify: bool, share: float, seed: int) -> Split:
    """Set aside an eval set for early stopping: the latest rows, or a share of the groups.

    Args:
        data: A fold's training rows.
        stratify: Whether `data.y` holds classes, each of which gives its share.
        share: The eval set's share of the rows.
        seed: The seed of the shuffle.
    """
    positions = np.arange(len(data))
    if data.time is not None:
        held = positions >= len(positions) * (1 - share)
        if data.groups is not None:
            new_groups = held & ~np.isin(data.groups, data.groups[~held])
            held = new_groups if new_groups.any() else held
    else:
        turns = _turns(data, stratify, seed)
        held = np.ceil((turns + 1) * share) > np.ceil(turns * share)
    if stratify:  # every class must be left among the rows to learn from
        held &= np.isin(data.y, data.y[~held])
    held &= not held.all()
    return Split(positions[~held], positions[held])


def inner_folds(data: Dataset, stratify: bool, folds: int, seed: int) -> list[Split]:
    """Divide a fold's training rows again: in time order, or else keeping each group whole.

    Args:
        data: A fold's training rows.
        stratify: Whether `data.y` holds classes, which are then spread evenly.
        folds: The most folds to make.
        seed: The seed of the shuffle.
    """
    positions = np.arange(len(data))
    if data.time is not None:
        return [Split(*split) for split in splitters.TimeSeriesSplit(folds).split(positions)]
    fold_of = _turns(data, stratify, seed) % folds
    return [Split(positions[fold_of != i], positions[fold_of == i]) for i in np.unique(fold_of)]


def cross_fitting_folds(data: Dataset, folds: int, seed: int) -> list[Split] | None:
    """Divide a fold's training rows so that a step can encode each from unrelated rows.

    Each row is in one validation part, with its whole group or its stretch of time. Return None
    if the rows are independent, so that any folds will do.

    Args:
        data: A fold's training rows.
        folds: The most folds to make.
        seed: The seed of the shuffle.
    """
    if data.blocks is not None:
        splits = inner_folds(replace(data, time=None), False, folds, seed)
    elif data.time is not None:
        splits = [Split(*split) for split in splitters.KFold(min(folds, len(data))).split(data.y)]
    else:
        return None
    return splits if len(splits) > 1 else None


def _turns(data: Dataset, stratify: bool, seed: int) -> np.ndarray:
    """Number each row's group in the order of dealing: shuffled, then class by class.

    scikit-learn's stratified splitters would refuse a rare class.
    """
    blocks = np.arange(len(data)) if data.blocks is None else pd.factorize(data.blocks)[0]
    _, first_rows, block_of = np.unique(blocks, return_index=True, return_inverse=True)
    order = np.random.default_rng(seed).permutation(len(first_rows))
    if stratify:
        order = order[np.argsort(data.y[first_rows[order]], kind="stable")]
    return np.argsort(order)[block_of]


def _grouped_holdout(data: Dataset, share: float, seed: int) -> Split:
    """Draw groups, and draw again if those of one side all have the same target."""
    splitter = splitters.GroupShuffleSplit(MOST_DRAWS, test_size=share, random_state=seed)
    for split in splitter.split(data.y, groups=data.groups):
        if all(np.ptp(data.y[side]) for side in split):
            break
    return Split(*split)


def _stratified_holdout(labels: np.ndarray, share: float, seed: int) -> Split:
    _, coded, counts = np.unique(labels, return_inverse=True, return_counts=True)
    alone = counts[coded] < 2  # a class's only row must be trained on
    train, held = splitters.train_test_split(
        np.flatnonzero(~alone), test_size=share, random_state=seed, stratify=coded[~alone]
    )
    return Split(np.concatenate([train, np.flatnonzero(alone)]), held)


def _splitter(data: Dataset, classes: bool, cv: CVSettings, seed: int) -> Any:
    grouped, timed = data.groups is not None, data.time is not None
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
        case "loo" if len(data) > MOST_LEAVE_ONE_OUT_ROWS:
            raise DataError(
                f"cv=loo is limited to {MOST_LEAVE_ONE_OUT_ROWS:,} training rows, and there "
                f"are {len(data):,}. Use cv=kfold."
            )
        case "loo":
            return splitters.LeaveOneOut()
    return splitters.KFold(cv.folds, **order)


def _keep_together(fold: Split, data: Dataset) -> Split:
    """Move rows of one moment, or else copies, to the side where the first of them fell.

    What cannot move, since time or groups have placed it, is left unscored if training knows it.
    """
    codes = data.copies if data.time is None and data.groups is None else data.time
    if codes is not None:
        first = first_alike(codes)
        fold = Split(*(_with_followers(side, first) for side in fold))
    for alike in (data.groups, data.copies):
        if alike is not None:
            unseen = ~np.isin(alike[fold.validation], alike[fold.train])
            fold = Split(fold.train, fold.validation[unseen])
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
