"""A View: the rows of a table that may be looked at, in the forms that plots need."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from harness.evaluation.problem import Problem
from harness.report.canvas import COLOURS
from harness.report.sampling import FEWEST_ROWS, components, relevance, sample_rows
from harness.report.text import tick

SAMPLE_ROWS = 20_000
MAP_ROWS, MAP_COLUMNS = 1500, 50
OTHER, BLANK = "(other)", "(blank)"


@dataclass(eq=False)
class View:
    problem: Problem
    by: str | None = None
    k: int | None = None

    @cached_property
    def relevance(self) -> pd.Series:
        return relevance(self.problem)

    def features(self, *kinds: str) -> list[str]:
        """List the features of these `kinds`, the most related to the target first."""
        return [name for name in self.relevance.index if self.problem.schema.kinds[name] in kinds]

    @cached_property
    def blanks(self) -> pd.Series:
        """Return each column's share of missing values."""
        return self.problem.X.isna().iloc[self.problem.train].mean()

    def rows(self, count: int = SAMPLE_ROWS) -> np.ndarray:
        """Sample `count` training rows. No plot sees the holdout."""
        return sample_rows(self.problem, self.problem.train, count)

    def sampled(self, rows: np.ndarray) -> str:
        """Return the note for a plot of only these `rows`."""
        total = len(self.problem.train)
        return f" From a sample of {len(rows):,} of {total:,} rows." if len(rows) < total else ""

    def target(self, rows: np.ndarray) -> pd.Series:
        """Return the target of these `rows`, as the user wrote it."""
        target = self.problem.target
        return pd.Series(target.decode(self.problem.y[rows]), name=target.name)

    def groups(self, rows: np.ndarray) -> pd.Series:
        """Group the target of these `rows` to colour by: the commonest classes, or quarters."""
        return self._groups.loc[rows].reset_index(drop=True)

    @cached_property
    def _groups(self) -> pd.Series:
        """Group the target once, so that all plots agree. Smaller samples lie within this one."""
        rows = self.rows()
        values = self.target(rows).set_axis(rows)
        if self.problem.target.classes:
            return grouped(values.astype(str), len(COLOURS) + 1)
        return grouped(values, 4)

    def numbers(self, rows: np.ndarray, most: int) -> pd.DataFrame:
        """Return `rows` of the `most` numeric features that vary and best explain the target."""
        X = self.problem.X[self.features("numeric")[: 4 * most]].iloc[rows].reset_index(drop=True)
        return X.loc[:, X.nunique() > 1].iloc[:, :most]

    def chosen(self, count: int) -> str:
        """Return the note for a plot of only `count` numeric features."""
        total = len(self.features("numeric"))
        note = f" The {count} of {total:,} numeric features most related to the target."
        return note if count < total else ""

    @cached_property
    def standardised(self) -> tuple[np.ndarray, pd.DataFrame]:
        """Sample rows, and standardise their numeric features with blanks at the median.

        A table of files with hardly any numbers gives the components of their features instead.
        """
        rows = self.rows(MAP_ROWS)
        X, files = self.numbers(rows, MAP_COLUMNS), self.features("image", "audio")
        if files and X.shape[1] < 2:
            X = pd.DataFrame(components(self.problem, self.problem.X[files[0]].iloc[rows]))
            X = X.add_prefix(f"{files[0]} ")
            return rows, X / X.std().max()
        X = X.fillna(X.median())
        return rows, (X - X.mean()) / X.std()


def grouped(column: pd.Series, most: int) -> pd.Series:
    """Cut a `column` into `most` ordered groups (values, ranges or top levels), and blanks."""
    if column.dtype.kind not in "fiuM":
        column = column.astype("str")
        counts = column.value_counts()
        common = counts.index[counts >= FEWEST_ROWS][: most - 1]
        names = sorted(counts.index) if len(counts) <= most else [*common, OTHER]
        labels = column.where(column.isin(names) | column.isna(), OTHER)
    else:
        few = column.nunique() <= most
        codes = column if few else _quantile_codes(column, most)
        ends = column.groupby(codes).agg(["min", "max"])
        texts = _spans(ends, _rounded)
        if not texts.is_unique:  # 10001 and 10002 are both 10k, and would become one group
            texts = _spans(ends, _in_full)
        names, labels = list(texts), codes.map(texts).astype(object)
    if column.hasnans:
        names.append(BLANK)
    order = pd.CategoricalDtype(list(dict.fromkeys(names)))
    return labels.fillna(BLANK).astype(order).rename(column.name)


def _quantile_codes(column: pd.Series, count: int) -> pd.Series:
    """Cut by mean rank, so that a value which fills most rows gets a group to itself."""
    return np.ceil(column.rank(pct=True) * count)


def _spans(ends: pd.DataFrame, write: Callable[[Any], str]) -> pd.Series:
    """Write `1 to 5` for each group's lowest and highest value, or `1` if they look alike."""
    pairs = ends.itertuples(index=False)
    return pd.Series([" to ".join(dict.fromkeys(map(write, pair))) for pair in pairs], ends.index)


def _rounded(value: Any) -> str:
    if isinstance(value, pd.Timestamp):
        return f"{value:%Y-%m-%d}"
    return tick(round(value) if 100 <= abs(value) < 1e4 else float(f"{value:.3g}"))


def _in_full(value: Any) -> str:
    return str(value) if isinstance(value, pd.Timestamp) else f"{value:.10g}"
