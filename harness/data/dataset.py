"""A Dataset: features and target, with all else that is known about each row."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import _safe_indexing  # public, whatever the name says

PER_ROW = ("X", "y", "weights", "groups", "group_hashes", "copies", "time", "ids")


class Split(NamedTuple):
    """Positions in a Dataset: the rows to learn from, and the rows to score."""

    train: np.ndarray
    validation: np.ndarray


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows to split, fit or score. Feature steps replace `X` and leave the rest as it is."""

    X: Any  # a table, or once transformed an array or a sparse matrix
    y: np.ndarray
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None  # equal for the rows of one group
    copies: np.ndarray | None = None  # equal for the copies of one row, where those matter
    time: np.ndarray | None = None  # ascending, and equal for the rows of one moment
    ids: np.ndarray | None = None  # each row's position in the user's table
    group_hashes: np.ndarray | None = None  # unlike `groups`, these hold across tables
    one_hot: list[list[int]] = field(default_factory=list)  # the columns of each encoded category
    categorical: list[int] = field(default_factory=list)  # columns of codes, for native handling

    def __len__(self) -> int:
        return len(self.y)

    @property
    def blocks(self) -> np.ndarray | None:
        """Return codes that are equal for rows that no split may separate, if there are such."""
        return self.copies if self.groups is None else self.groups

    def weights_at(self, rows: np.ndarray) -> np.ndarray | None:
        """Return the weights at these positions, or None if all rows count alike."""
        return None if self.weights is None else self.weights[rows]

    def take(self, rows: np.ndarray) -> "Dataset":
        """Return the rows at these positions, in this order."""
        present = (name for name in PER_ROW if getattr(self, name) is not None)
        return replace(self, **{n: _safe_indexing(getattr(self, n), rows) for n in present})
