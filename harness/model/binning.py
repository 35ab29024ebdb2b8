"""Cutting a typed column into a few bins, in a way that holds for new rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

BLANK = 0  # the code of a blank cell
ORDERED_KINDS = ("numeric", "date", "time", "text")  # text is binned by its length


@dataclass(frozen=True)
class Binning:
    """Codes a cell as blank, or by its range or label. The last code is for all other labels."""

    kind: str
    edges: tuple[float, ...] = ()  # the highest value of each range but the last
    labels: tuple[str, ...] = ()

    @classmethod
    def of(cls, values: pd.Series, kind: str, most: int) -> "Binning":
        """Find ranges that hold equal shares of a column, or its commonest labels.

        Args:
            values: The typed column.
            kind: Its kind in the schema.
            most: The largest number of ranges or labels.
        """
        if kind == "category":
            return cls(kind, labels=tuple(values.value_counts().index[:most]))
        if kind not in ORDERED_KINDS or not values.count():
            return cls(kind)
        numbers = _numbers(values.dropna(), kind)
        edges = np.unique(numbers)
        if len(edges) > most:
            edges = np.unique(np.quantile(numbers, np.arange(1, most) / most, method="lower"))
        return cls(kind, edges=tuple(edges.tolist()))

    @property
    def count(self) -> int:
        return len(self.edges) + len(self.labels) + 2

    def codes(self, values: pd.Series) -> np.ndarray:
        """Return the bin of each of the typed `values`."""
        if self.edges:
            places = np.searchsorted(self.edges, _numbers(values, self.kind))
        elif self.labels:
            codes, found = pd.factorize(values, use_na_sentinel=False)
            places = pd.Index(self.labels).get_indexer(found)[codes] % (len(self.labels) + 1)
        else:
            places = np.zeros(len(values), dtype=int)
        return np.where(values.isna(), BLANK, places + 1)


def _numbers(values: pd.Series, kind: str) -> np.ndarray:
    if kind == "text":
        values = values.astype("str").str.len()
    elif kind == "date":
        values = (values - pd.Timestamp(0, unit="s")).dt.total_seconds()
    return values.to_numpy(float, na_value=np.nan)
