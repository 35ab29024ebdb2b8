"""R-style formulas."""

import warnings
from typing import Any

import pandas as pd

from harness.errors import ConfigError
from harness.features.steps.base import ALL_KINDS, TableStep, kind_of, require_columns
from harness.features.steps.numbers import commonest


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
