"""Small operations on what an estimator takes: an array, a sparse matrix or a table."""

from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse

Matrix: TypeAlias = Any  # scipy's sparse types and pandas share no base with numpy's arrays


def dense(X: Matrix) -> Matrix:
    return X.toarray() if sparse.issparse(X) else X


def side_by_side(blocks: list[Matrix]) -> Matrix:
    """Join blocks of columns into one matrix, which is sparse if any block is."""
    if any(sparse.issparse(block) for block in blocks):
        return sparse.hstack([sparse.csr_matrix(block) for block in blocks], format="csr")
    return blocks[0] if len(blocks) == 1 else np.hstack(blocks)


def numbers(table: pd.DataFrame) -> np.ndarray:
    """Return a fresh array of floats, in which an infinite value counts as a blank."""
    values = table.to_numpy(dtype=np.float64, na_value=np.nan, copy=True)
    values[np.isinf(values)] = np.nan
    return values


def medians(values: np.ndarray) -> np.ndarray:
    """Return each column's median, or 0 where a column is all blank."""
    known = (column[~np.isnan(column)] for column in values.T)  # one at a time, to save memory
    return np.array([np.median(column) if len(column) else 0.0 for column in known])


def fill_blanks(values: np.ndarray, fills: np.ndarray) -> np.ndarray:
    np.copyto(values, fills, where=np.isnan(values))
    return values
