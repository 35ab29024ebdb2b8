"""Steps that rename, merge or number the levels of a category."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from harness.errors import ConfigError
from harness.features.labels import position_of
from harness.features.steps.base import TableStep, kind_of, with_columns


def level_codes(column: pd.Series, levels: list[Any]) -> np.ndarray:
    """Return each value's position in `levels`: -1 if it is not there, -2 if it is blank."""
    codes, seen = pd.factorize(column)
    positions = {level: position for position, level in enumerate(levels)}
    return np.array([*(positions.get(value, -1) for value in seen.tolist()), -2])[codes]


def levels_of(column: pd.Series) -> list[Any]:
    """List the distinct values of a `column`, sorted and without blanks."""
    return sorted(column.dropna().unique().tolist())


def level_name(level: Any) -> str:
    """Write a `level` as text, with 1.0 as 1."""
    return str(level).removesuffix(".0") if isinstance(level, float) else str(level)


def as_level(value: Any, column: pd.Series) -> Any:
    """Return a config's value as the column spells it."""
    levels = levels_of(column)
    position = position_of(value, levels)
    if position is not None:
        return levels[position]
    return value if kind_of(column) == "numeric" else str(value)


@dataclass(eq=False, repr=False)
class Map(TableStep):
    """Replaces the listed values. Others stay, or become `default` if there is one."""

    values: dict[Any, Any]
    columns: list[str] | None = None
    default: Any = None

    def learn(self, table: pd.DataFrame, y: Any) -> None:
        if not isinstance(self.values, dict):
            raise ConfigError("values must be a mapping, such as {Mlle: Miss}.")
        self.sources_ = {
            name: [as_level(value, table[name]) for value in self.values] for name in self.columns_
        }

    def transform(self, table: pd.DataFrame) -> pd.DataFrame:
        return with_columns(table, {name: self._mapped(table[name]) for name in self.columns_})

    def _mapped(self, column: pd.Series) -> pd.Series:
        codes = level_codes(column, self.sources_[str(column.name)])
        targets = [*self.values.values(), None, self.default]  # codes -2 and -1 pick the last two
        given = [target for target in targets if target is not None]
        was_numeric = kind_of(column) == "numeric"
        if all(isinstance(target, int | float) for target in given) and (given or was_numeric):
            mapped = pd.Series(np.array(targets, dtype=float)[codes], index=column.index)
            others = column if was_numeric else np.nan  # text has no place among numbers
        else:
            mapped = pd.Series(np.array(targets, dtype=object)[codes], column.index, dtype="str")
            others = column.map(level_name, na_action="ignore").astype("str")
        return mapped.mask(codes == -1, others) if self.default is None else mapped


@dataclass(eq=False, repr=False)
class Rare(TableStep):
    """Merges the levels with fewer than `min_count` training rows, and unseen ones, into one."""

    default_kinds = ("category",)

    columns: list[str] | None = None
    min_count: int = 10
    label: str = "rare"

    def learn(self, table: pd.DataFrame, y: Any) -> None:
        counts = {name: table[name].value_counts() for name in self.columns_}
        self.common_ = {
            name: count.index[count >= self.min_count].tolist() for name, count in counts.items()
        }

    def transform(self, table: pd.DataFrame) -> pd.DataFrame:
        merged = {}
        for name, common in self.common_.items():
            labels = pd.array([*map(level_name, common), None, str(self.label)], dtype="str")
            merged[name] = labels[level_codes(table[name], common)]
        return with_columns(table, merged)


@dataclass(eq=False, repr=False)
class Ordinal(TableStep):
    """Numbers levels from 0, in the given order or else sorted. Any other value becomes blank."""

    default_kinds = ("category",)

    columns: list[str] | None = None
    order: list[Any] | None = None

    def learn(self, table: pd.DataFrame, y: Any) -> None:
        self.levels_ = {name: self._levels(table[name]) for name in self.columns_}

    def _levels(self, column: pd.Series) -> list[Any]:
        if self.order is None:
            return levels_of(column)
        order = [as_level(value, column) for value in self.order]
        left_out = [level for level in levels_of(column) if level not in order]
        if left_out:
            raise ConfigError(
                f"order leaves out {left_out[:10]}, which '{column.name}' holds. List every level."
            )
        return order

    def transform(self, table: pd.DataFrame) -> pd.DataFrame:
        codes = {name: level_codes(table[name], levels) for name, levels in self.levels_.items()}
        return with_columns(
            table, {name: np.where(code < 0, np.nan, code) for name, code in codes.items()}
        )

    def indicators(self) -> dict[str, str]:
        return {name: name for name in self.columns_}
