"""What is predicted: the task, the user's labels, and their coding for estimators."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from harness.errors import DataError, suggest
from harness.settings.data import DataSettings, Task

MOST_GUESSED_CLASSES = 20  # whole numbers with more values than this are taken for amounts
MOST_CLASSES = 1000
TRANSFORMS = {"log": (np.log, np.exp), "log1p": (np.log1p, np.expm1)}


@dataclass(frozen=True)
class Target:
    name: str
    task: Task
    classes: tuple[Any, ...] = ()  # for two classes, the positive one is last
    transform: str | None = None

    def encode(self, values: pd.Series) -> np.ndarray:
        """Return `values` as class positions (-1 for an unknown label), or as floats."""
        if self.task == "regression":
            return values.to_numpy(dtype=float)
        return pd.Index(self.classes).get_indexer(values)

    def decode(self, coded: np.ndarray) -> np.ndarray:
        return coded if self.task == "regression" else pd.Index(self.classes).to_numpy()[coded]

    def for_fitting(self, y: np.ndarray) -> np.ndarray:
        return TRANSFORMS[self.transform][0](y) if self.transform else y

    def from_fitting(self, predicted: np.ndarray) -> np.ndarray:
        return TRANSFORMS[self.transform][1](predicted) if self.transform else predicted

    def describe(self) -> str:
        if self.task == "regression":
            scale = f", fitted as its {self.transform}" if self.transform else ""
            return f"'{self.name}' is a number{scale}: regression (data.task changes this)."
        if self.task == "binary":
            return (
                f"'{self.name}' is binary; the positive class is {self.classes[1]} "
                "(data.task and data.positive change this)."
            )
        return (
            f"'{self.name}' has {len(self.classes)} classes: multiclass (data.task changes this)."
        )


def columns_in(expression: str, columns: Iterable[str]) -> list[str]:
    """Return the `columns` that `expression` names, bare or in backticks."""
    words = {quoted or bare for quoted, bare in re.findall(r"`([^`]+)`|(\w+)", expression)}
    return [column for column in columns if column in words]


def target_values(frame: pd.DataFrame, target: str | None) -> tuple[pd.Series, list[str]]:
    """Return each row's target, and the columns it comes from, which must not be features.

    Args:
        frame: The typed table.
        target: A column's name, or an expression over the columns.
    """
    if target is None:
        raise DataError(
            f"Name the column to predict with data.target. {suggest('', frame.columns)}"
        )
    if target in frame.columns:
        return frame[target], [target]
    sources = columns_in(target, frame.columns)
    unknown = f"data.target: there is no column '{target}'. {suggest(target, frame.columns)}"
    if not sources:
        raise DataError(unknown)
    try:
        derived = pd.Series(frame.eval(target), index=frame.index, name=target)
    except Exception as error:
        raise DataError(f"{unknown} As an expression it fails too: {error}") from error
    return derived.convert_dtypes().mask(frame[sources].isna().any(axis=1)), sources


def infer_target(values: pd.Series, settings: DataSettings) -> Target:
    """Decide the task and the classes.

    Args:
        values: Each row's target, with no blanks.
        settings: The user's choice of task, positive class and transform.
    """
    name, distinct = str(values.name), values.drop_duplicates()
    if pd.api.types.is_datetime64_any_dtype(values):
        raise DataError(f"data.target: '{name}' holds dates. Predict a number or a class instead.")
    if len(distinct) < 2:
        found = f"is {distinct.iloc[0]} in every row" if len(distinct) else "is blank in every row"
        raise DataError(f"data.target: '{name}' {found}; a model needs at least two values.")
    numeric = pd.api.types.is_numeric_dtype(values)
    whole = numeric and bool((distinct.astype(float) % 1 == 0).all())
    few = len(distinct) == 2 or (whole and len(distinct) <= MOST_GUESSED_CLASSES)
    amounts = numeric and (not few or settings.transform is not None)
    if settings.task == "regression" or (settings.task is None and amounts):
        return _amount(values, settings)
    if whole and pd.api.types.is_float_dtype(values):
        distinct = distinct.astype("int64")
    if len(distinct) > min(MOST_CLASSES, max(2, len(values) // 2)):
        raise DataError(
            f"data.target: '{name}' has {len(distinct):,} different values in {len(values):,} "
            f"rows, too many for classes (at most {MOST_CLASSES:,}, with two rows each on "
            "average). Choose another column, or set data.task=regression if these are amounts."
        )
    return _classes(name, sorted(distinct.tolist()), settings)


def _amount(values: pd.Series, settings: DataSettings) -> Target:
    name = str(values.name)
    if not pd.api.types.is_numeric_dtype(values):
        raise DataError(f"data.task=regression needs numbers, but '{name}' holds text.")
    if settings.positive is not None:
        raise DataError(f"data.positive needs two classes, but '{name}' is read as a number.")
    target = Target(name, "regression", transform=settings.transform)
    with np.errstate(all="ignore"):
        if not np.isfinite(target.for_fitting(target.encode(values))).all():
            cause = f"has no finite {settings.transform}" if settings.transform else "is infinite"
            raise DataError(
                f"data.target: '{name}' {cause} in some rows (it runs from {values.min()} to "
                f"{values.max()}). Correct those rows, or change data.transform."
            )
    return target


def _classes(name: str, labels: list[Any], settings: DataSettings) -> Target:
    if settings.transform:
        raise DataError(f"data.transform needs a numeric target, but '{name}' holds classes.")
    if len(labels) > 2:
        if settings.task == "binary" or settings.positive is not None:
            raise DataError(
                f"'{name}' has {len(labels)} classes, but data.task=binary and data.positive need "
                f'two. To make two, derive the target: data.target="{name} == {labels[-1]!r}".'
            )
        return Target(name, "multiclass", tuple(labels))
    if settings.positive is not None:
        wanted, spelled = str(settings.positive).strip(), [str(label) for label in labels]
        if wanted not in spelled:  # case counts only to tell two labels apart
            wanted, spelled = wanted.casefold(), [label.casefold() for label in spelled]
        if wanted not in spelled:
            raise DataError(
                f"data.positive: '{name}' has no label '{settings.positive}'. "
                + suggest(wanted, labels)
            )
        labels.append(labels.pop(spelled.index(wanted)))
    return Target(name, "binary", tuple(labels))
