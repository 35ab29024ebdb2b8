"""Steps that fill, cut or reshape a column's values."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.preprocessing import PowerTransformer

from harness.errors import ConfigError
from harness.features.matrix import numbers
from harness.features.steps.base import (
    TableStep,
    kind_of,
    require_choice,
    require_columns,
    require_numbers,
    with_columns,
)
from harness.features.steps.levels import as_level


def commonest(column: pd.Series) -> Any:
    """Return the most frequent value of a `column`, or NaN if it is all blank."""
    modes = column.mode()
    return modes.iloc[0] if len(modes) else np.nan


@dataclass(eq=False, repr=False)
class Impute(TableStep):
    """Fills blanks, within the groups of `by` if given; an unseen group gets the overall value."""

    columns: list[str] | None = None
    strategy: str | None = None
    value: Any = None
    by: str | list[str] | None = None
    flag: bool = False

    def choose_columns(self, table: pd.DataFrame) -> list[str]:
        if self.columns is not None:
            return super().choose_columns(table)
        if isinstance(self.value, str):
            return self.columns_of(table, ["category"])
        if self.strategy in ("mean", "median") or isinstance(self.value, int | float):
            return self.columns_of(table, ["numeric"])
        return self.columns_of(table, ["numeric", "category"])

    def learn(self, table: pd.DataFrame, y: Any) -> None:
        self.by_ = [self.by] if isinstance(self.by, str) else list(self.by or [])
        require_columns(table, self.by_)
        self.overall_, self.within_ = {}, {}
        for name in self.columns_:
            statistic = self._statistic(table, name)
            self.overall_[name] = statistic(table[name])
            if self.by_:
                self.within_[name] = table.groupby(self.by_)[name].agg(statistic)
        flagged = [name for name in self.columns_ if self.columns or table[name].hasnans]
        self.flagged_ = flagged if self.flag else []

    def _statistic(self, table: pd.DataFrame, name: str) -> Any:
        numeric = kind_of(table[name]) == "numeric"
        usual = "median" if numeric else "mode"
        strategy = self.strategy or (usual if self.value is None else "constant")
        require_choice("strategy", strategy, ("constant", "mean", "median", "mode"))
        if strategy == "mode":
            return commonest
        if strategy != "constant":
            require_numbers(table, [name])
            return lambda column: column.dropna().agg(strategy)
        if self.value is None or (numeric and isinstance(self.value, str)):
            raise ConfigError(f"give a `value` of the kind that '{name}' holds to fill it with.")
        constant = as_level(self.value, table[name])
        return lambda column: constant

    def transform(self, table: pd.DataFrame) -> pd.DataFrame:
        filled = {f"{name}_missing": table[name].isna().astype(float) for name in self.flagged_}
        for name in self.columns_:
            column = table[name]
            if self.by_:
                keys = table.set_index(self.by_).index
                column = column.where(column.notna(), self.within_[name].reindex(keys).to_numpy())
            filled[name] = column.fillna(self.overall_[name])
        return with_columns(table, filled)

    def indicators(self) -> dict[str, str]:
        return {f"{name}_missing": f"{name}_missing" for name in self.flagged_}


@dataclass(eq=False, repr=False)
class Bins(TableStep):
    """Replaces a number by its bin's, from 0. A value on an edge goes to the lower bin."""

    default_kinds = ("numeric",)

    columns: list[str] | None = None
    bins: int = 5
    by: str = "width"
    edges: list[float] | None = None

    def learn(self, table: pd.DataFrame, y: Any) -> None:
        require_numbers(table, self.columns_)
        require_choice("by", self.by, ("width", "count"))
        if not isinstance(self.bins, int) or self.bins < 2:
            raise ConfigError(f"bins must be a whole number of 2 or more, got {self.bins}.")
        if self.edges is not None and (np.diff(self.edges) <= 0).any():
            raise ConfigError(f"edges must rise, got {self.edges}.")
        self.edges_ = {name: self._edges(table[name].dropna()) for name in self.columns_}

    def _edges(self, column: pd.Series) -> np.ndarray:
        if self.edges is not None or column.empty:
            return np.array(self.edges or [], dtype=float)
        if self.by == "width":
            return np.linspace(column.min(), column.max(), self.bins + 1)[1:-1]
        return np.unique(np.quantile(column, np.linspace(0, 1, self.bins + 1)[1:-1]))

    def transform(self, table: pd.DataFrame) -> pd.DataFrame:
        binned = {
            name: np.where(table[name].isna(), np.nan, np.searchsorted(edges, table[name]))
            for name, edges in self.edges_.items()
        }
        return with_columns(table, binned)

    def indicators(self) -> dict[str, str]:
        return {name: name for name in self.columns_}


@dataclass(eq=False, repr=False)
class BoxCox(TableStep):
    """Box-Cox of a column plus `shift`. A later value of 0 or less counts as the lowest seen."""

    default_kinds = ("numeric",)

    columns: list[str] | None = None
    shift: float = 0.0
    standardize: bool = True

    def learn(self, table: pd.DataFrame, y: Any) -> None:
        require_numbers(table, self.columns_)
        lowest = table[self.columns_].min()
        value = lowest.min()
        if value + self.shift <= 0:
            raise ConfigError(
                f"Box-Cox needs values above 0, but '{lowest.idxmin()}' goes down to {value:g}. "
                f"Set `shift: {1 - value:g}`, or use yeo_johnson."
            )
        self.lowest_ = lowest.to_numpy() + self.shift
        self.power_ = PowerTransformer("box-cox", standardize=self.standardize)
        self.power_.fit(numbers(table[self.columns_]) + self.shift)

    def transform(self, table: pd.DataFrame) -> pd.DataFrame:
        values = numbers(table[self.columns_]) + self.shift
        values = self.power_.transform(np.where(values <= 0, self.lowest_, values))
        return with_columns(table, dict(zip(self.columns_, values.T, strict=True)))
