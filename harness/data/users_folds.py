"""The folds of a user's own splitter, which must still respect groups and time."""

import warnings
from copy import deepcopy
from typing import Any

import numpy as np
from sklearn.model_selection import PredefinedSplit, TimeSeriesSplit

from harness.data.dataset import Dataset, Split
from harness.data.target import Target
from harness.errors import ConfigError, DataError
from harness.settings.experiment import CVSettings
from harness.settings.importing import locate

MOST_FOLDS = 2000


def users_folds(data: Dataset, target: Target, cv: CVSettings, seed: int) -> list[Split]:
    """Divide the training rows by `cv.splitter`.

    Args:
        data: The rows. The splitter sees them in time order, or else in the table's own.
        target: What `data.y` stands for.
        cv: Names a splitter, or a list of folds whose positions are those of the whole table.
        seed: For a splitter that has none.
    """
    splitter = _find(cv)
    if isinstance(splitter, list | tuple | PredefinedSplit):
        listed = splitter.split() if isinstance(splitter, PredefinedSplit) else splitter
        folds = [Split(*(_places(data, side) for side in fold)) for fold in listed]
    else:
        folds = _split(deepcopy(splitter), data, target, seed)
    if not 2 <= len(folds) <= MOST_FOLDS:
        raise DataError(f"cv must give from 2 to {MOST_FOLDS:,} folds, but gives {len(folds):,}.")
    for fold in folds:
        _refuse_leaks(fold, data)
    return folds


def follows_row_order(cv: CVSettings) -> bool:
    """Tell whether the user's splitter takes the order of the rows for the order of time."""
    return cv.kind == "splitter" and isinstance(_find(cv), TimeSeriesSplit)


def _find(cv: CVSettings) -> Any:
    splitter = locate(cv.splitter, "cv.splitter") if cv.splitter else None
    if isinstance(splitter, type) or not (
        hasattr(splitter, "split") or isinstance(splitter, list | tuple)
    ):
        raise ConfigError("cv.splitter must name a splitter, such as KFold(3), or a list of folds.")
    return splitter


def _places(data: Dataset, side: Any) -> np.ndarray:
    """Find among the training rows those that `side` gives by position, or as a mask."""
    side = np.asarray(side)
    return np.flatnonzero(
        np.isin(data.X.index, np.flatnonzero(side) if side.dtype == bool else side)
    )


def _split(splitter: Any, data: Dataset, target: Target, seed: int) -> list[Split]:
    order = np.arange(len(data)) if data.time is not None else np.argsort(data.X.index)
    rows = data.take(order)
    if getattr(splitter, "random_state", seed) is None:
        splitter.random_state = seed
    try:
        with warnings.catch_warnings(action="ignore"):  # of rare classes and unused groups
            splits = splitter.split(rows.X, target.decode(rows.y), rows.groups)
            return [Split(order[train], order[test]) for train, test in splits]
    except (ValueError, KeyError, IndexError, TypeError) as error:
        hint = " Name their column with group=." if "groups" in str(error) else ""
        raise DataError(
            f"cv: {type(splitter).__name__} cannot split the {len(data):,} training rows: "
            f"{error}{hint if data.groups is None else ''}"
        ) from error


def _refuse_leaks(fold: Split, data: Dataset) -> None:
    train, validation = fold
    if not len(train) or not len(validation):
        raise DataError("cv: one side of a fold has none of the training rows. Give larger folds.")
    if np.isin(validation, train).any():
        raise DataError("cv: a fold scores rows that it also trains on. Keep its two sides apart.")
    if data.time is not None:
        if data.time[train].max() > data.time[validation].min():
            raise DataError("cv would train on the future of data.time. Use TimeSeriesSplit.")
    elif data.groups is not None and np.isin(data.groups[validation], data.groups[train]).any():
        raise DataError("cv would split the groups of data.group. Use GroupKFold or its like.")
