"""Steps that choose columns or compute new ones."""

import re
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from harness.errors import ConfigError, suggest
from harness.features.steps.base import ALL_KINDS, TableStep, kind_of, require_columns, with_columns
from harness.features.steps.numbers import commonest


def evaluate(expression: str, table: pd.DataFrame) -> pd.Series:
    """Compute a pandas expression over the table's columns, for each row."""
    try:
        value = table.eval(str(expression), engine="python", local_dict={}, global_dict={})
    except pd.errors.UndefinedVariableError as error:
        name = str(error).split("'")[1]
        raise ConfigError(
            f"'{expression}' uses '{name}', which is not a feature column. "
            f"{suggest(name, table.columns)} Text goes in quotes, a name with spaces in backticks."
        ) from error
    except (SyntaxError, TypeError, ValueError, AttributeError, NotImplementedError) as error:
        raise ConfigError(f"cannot compute '{expression}': {error}") from error
    if isinstance(value, pd.DataFrame):
        raise ConfigError(f"'{expression}' must be one value, such as `a + b`, not an assignment.")
    return pd.Series(value, index=table.index)


class Drop(TableStep):
    def transform(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.drop(columns=self.columns_)


class Keep(TableStep):
    def transform(self, table: pd.DataFrame) -> pd.DataFrame:
        return table[self.columns_]


class Mask(TableStep):
    """Gives every row one value, so that these columns say nothing but later steps find them."""

    def learn(self, table: pd.DataFrame, y: Any) -> None:
        self.values_ = table[self.columns_].bfill().iloc[:1]

    def transform(self, table: pd.DataFrame) -> pd.DataFrame:
        values = self.values_.iloc[np.zeros(len(table), dtype=int)].set_axis(table.index)
        return with_columns(table, dict(values.items()))


@dataclass(eq=False, repr=False)
class Derive(TableStep):
    """A column computed from others in the same row."""

    default_kinds = ALL_KINDS

    expression: str
    into: str

    def learn(self, table: pd.DataFrame, y: Any) -> None:
        # `Age - Age.mean()` would answer differently for a row alone and in a batch.
        whole = evaluate(self.expression, table)
        for row in {0, len(table) // 2, len(table) - 1}:
            alone, among = evaluate(self.expression, table.iloc[[row]]).iloc[0], whole.iloc[row]
            close = isinstance(alone, float) and np.isclose(alone, among, equal_nan=True)
            if not (close or (pd.isna(alone) and pd.isna(among)) or alone == among):
                raise ConfigError(
                    f"'{self.expression}' depends on other rows, so a prediction would depend on "
                    "its batch. Use a step that learns, such as standard_scale, impute or bins."
                )

    def transform(self, table: pd.DataFrame) -> pd.DataFrame:
        with np.errstate(all="ignore"):
            value = evaluate(self.expression, table)
        if value.dtype.kind == "m":
            value = value / pd.Timedelta(days=1)
        if kind_of(value) == "numeric":
            value = value.astype("float64").replace([np.inf, -np.inf], np.nan)
        return with_columns(table, {self.into: value})


@dataclass(eq=False, repr=False)
class Extract(TableStep):
    """The first group of a regular expression, or its whole match; blank where there is none."""

    pattern: str
    into: str
    columns: list[str] | None = None
    numeric: bool = False

    def learn(self, table: pd.DataFrame, y: Any) -> None:
        if len(self.columns_) != 1:
            raise ConfigError("extract reads one column; use a step for each.")
        try:
            has_group = re.compile(self.pattern).groups > 0
        except re.error as error:
            raise ConfigError(f"'{self.pattern}' is not a regular expression: {error}.") from error
        self.pattern_ = self.pattern if has_group else f"({self.pattern})"

    def transform(self, table: pd.DataFrame) -> pd.DataFrame:
        found = table[self.columns_[0]].astype("str").str.extract(self.pattern_).iloc[:, 0]
        if self.numeric:
            found = pd.to_numeric(found, errors="coerce").astype("float64")
        return with_columns(table, {self.into: found})


class Formula(TableStep):
    """Replaces the table by a formula's design matrix, less the intercept.

    formulaic would drop rows with blanks, so they first get the median or the commonest level.
    """

    default_kinds = ALL_KINDS

    def __init__(self, formula: str) -> None:
        self.formula = formula

    def learn(self, table: pd.DataFrame, y: Any) -> None:
        from formulaic import model_matrix
        from formulaic.errors import FormulaicError

        terms = self.formula.rpartition("~")[2]  # data.target already says what is predicted
        self.fills_ = {name: _typical(table[name]) for name in self.columns_}
        try:
            design = model_matrix(terms, table.fillna(self.fills_), na_action="ignore", context={})
        except FormulaicError as error:
            cause: BaseException | None = error
            while cause is not None and not isinstance(cause, NameError):
                cause = cause.__cause__ or cause.__context__
            if cause is not None:
                require_columns(table, [cause.name or str(cause).split("`")[1]])
            raise ConfigError(f"cannot use the formula '{self.formula}': {error}") from error
        self.spec_ = design.model_spec

    def transform(self, table: pd.DataFrame) -> pd.DataFrame:
        with warnings.catch_warnings(action="ignore"):  # an unseen level is the baseline level
            design = self.spec_.get_model_matrix(table.fillna(self.fills_), context={})
        design = pd.DataFrame(design.to_numpy(dtype=float), table.index, list(design.columns))
        return design.drop(columns="Intercept", errors="ignore")


def _typical(column: pd.Series) -> Any:
    """Return a value that the column holds, so that it is a known level if used as a category."""
    if kind_of(column) == "category":
        return commonest(column)
    return column.quantile(0.5, interpolation="lower")
