"""What the steps on a table's columns have in common."""

from collections.abc import Collection, Iterable
from typing import Any, Self

import pandas as pd
from pandas.api.types import is_datetime64_any_dtype, is_numeric_dtype
from sklearn.base import BaseEstimator, TransformerMixin

from harness.errors import ConfigError, suggest

ALL_KINDS = ("numeric", "category", "text", "date")


def kind_of(column: pd.Series) -> str:
    """Tell from its dtype whether a `column` is numeric, a date or a category."""
    if is_numeric_dtype(column):
        return "numeric"
    return "date" if is_datetime64_any_dtype(column) else "category"


def require_columns(table: pd.DataFrame, names: Iterable[str]) -> None:
    """Raise ConfigError unless `table` has all the columns in `names`."""
    for name in names:
        if name not in table.columns:
            raise ConfigError(
                f"there is no feature column '{name}' at this point (the target, ids and dropped "
                f"columns are not features). {suggest(name, table.columns)}"
            )


def require_numbers(table: pd.DataFrame, names: Iterable[str]) -> None:
    """Raise ConfigError unless the columns of `table` in `names` are numeric."""
    for name in names:
        if kind_of(table[name]) != "numeric":
            raise ConfigError(
                f"this step needs numbers, but '{name}' holds other values. Encode it in an "
                "earlier step, or name numeric columns under `columns`."
            )


def require_choice(argument: str, value: Any, options: Iterable[str]) -> None:
    """Raise ConfigError, naming `argument`, unless `value` is one of `options`."""
    if value not in options:
        raise ConfigError(f"{argument} cannot be '{value}'. {suggest(value, options)}")


def with_columns(table: pd.DataFrame, columns: dict[str, Any]) -> pd.DataFrame:
    """Return `table` with columns added or replaced, leaving the caller's own untouched."""
    table = table.copy(deep=False)
    for name, values in columns.items():
        table[name] = values
    return table


class TableStep(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Takes a table and returns one. Subclasses learn in `learn` and act in `transform`."""

    columns: list[str] | None = None
    default_kinds: tuple[str, ...] = ()  # the columns it takes when none is named
    text: tuple[str, ...] = ()  # the columns of free text, which no dtype tells from categories

    def __init__(self, columns: list[str] | None = None) -> None:
        self.columns = columns

    def fit(self, table: pd.DataFrame, y: Any = None) -> Self:
        self.columns_ = self.choose_columns(table)
        self.learn(table, y)
        return self

    def choose_columns(self, table: pd.DataFrame) -> list[str]:
        if self.columns is not None:
            require_columns(table, self.columns)
            return list(self.columns)
        if not self.default_kinds:
            raise ConfigError("say which columns this step is for, as in `columns: [a, b]`.")
        return self.columns_of(table, self.default_kinds)

    def columns_of(self, table: pd.DataFrame, kinds: Collection[str]) -> list[str]:
        found = {name: "text" if name in self.text else kind_of(table[name]) for name in table}
        return [name for name, kind in found.items() if kind in kinds]

    def learn(self, table: pd.DataFrame, y: Any) -> None:
        """Learn from the training rows. Most steps have nothing to learn."""

    def indicators(self) -> dict[str, str]:
        """Map the output columns that stand for a category to that category's name."""
        return {}
