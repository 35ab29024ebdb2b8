"""Cutting a typed column into a few bins, in a way that holds for new rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from harness.features.media.encoder import Encoder
from harness.features.steps.vectors import vectors_of

BLANK = 0  # the code of a blank cell
FILE_KINDS = ("image", "audio")  # binned by their features' distance from the usual ones
ORDERED_KINDS = ("numeric", "date", "time", "text", *FILE_KINDS)  # text is binned by its length


@dataclass(frozen=True)
class Binning:
    """Codes a cell as blank, or by its range or label. The last code is for all other labels."""

    kind: str
    edges: tuple[float, ...] = ()  # the highest value of each range but the last
    labels: tuple[str, ...] = ()
    centre: tuple[float, ...] = ()  # of files' features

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
        centre = tuple(_features(values, kind).mean(axis=0).tolist()) if kind in FILE_KINDS else ()
        numbers = _numbers(values.dropna(), kind, centre)
        edges = np.unique(numbers)
        if len(edges) > most:
            edges = np.unique(np.quantile(numbers, np.arange(1, most) / most, method="lower"))
        return cls(kind, edges=tuple(edges.tolist()), centre=centre)

    @property
    def count(self) -> int:
        return len(self.edges) + len(self.labels) + 2

    def codes(self, values: pd.Series) -> np.ndarray:
        """Return the bin of each of the typed `values`."""
        if self.edges:
            places = np.searchsorted(self.edges, _numbers(values, self.kind, self.centre))
        elif self.labels:
            codes, found = pd.factorize(values, use_na_sentinel=False)
            places = pd.Index(self.labels).get_indexer(found)[codes] % (len(self.labels) + 1)
        else:
            places = np.zeros(len(values), dtype=int)
        return np.where(values.isna(), BLANK, places + 1)


def _features(values: pd.Series, kind: Any) -> np.ndarray:
    return vectors_of(values, Encoder(kind))


def _numbers(values: pd.Series, kind: str, centre: tuple[float, ...]) -> np.ndarray:
    if centre:
        distances, vectors = np.full(len(values), np.nan), _features(values, kind)
        distances[values.notna()] = np.linalg.norm(
            vectors.reshape(-1, len(centre)) - centre, axis=1
        )
        return distances
    if kind == "text":
        values = values.astype("str").str.len()
    elif kind == "date":
        values = (values - pd.Timestamp(0, unit="s")).dt.total_seconds()
    return values.to_numpy(float, na_value=np.nan)
