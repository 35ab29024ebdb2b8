"""Operations on what an estimator takes: an array, a sparse matrix or a table.

Trees and boosters compute in single precision and with absolute tolerances, so they fail on values
near 1e40, cannot tell apart values near 1e-8, and lose what varies on top of a huge offset. Such
columns are rescaled by powers of two, which round nothing. Ordinary numbers are left as they are.
"""

from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse

Matrix: TypeAlias = Any  # scipy's sparse types and pandas share no base with numpy's arrays


SMALLEST_FEATURE_SPREAD = 1e-4
SMALLEST_TARGET_SPREAD = 1e-2  # losses are its square
LARGEST_SPREAD = 1e9
LARGEST_OFFSET = 1e4  # in spreads
LARGEST_VALUE = 1e30  # an outlier beyond this is cut back, to fit in single precision

Scales = dict[int, tuple[float, float]]  # the offset and scale of each extreme column


def dense(X: Matrix) -> Matrix:
    """Return `X` as an array if it is sparse, and otherwise as it is."""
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
    """Replace the blanks of `values`, in place, by each column's entry in `fills`."""
    np.copyto(values, fills, where=np.isnan(values))
    return values


def find_scale(values: np.ndarray, smallest_spread: float) -> tuple[float, float]:
    """Return the offset to subtract and the scale to divide by: 0 and 1 for ordinary values."""
    known = values[np.isfinite(values)]
    median = float(np.median(known)) if len(known) else 0.0
    distances = np.abs(known - median)
    if distances.any():
        # A few outliers must not squeeze the other values together.
        typical = np.median(distances[distances > 0])
        spread = float(typical * min(np.std((known - median) / typical), 1000))
    else:
        spread = max(abs(median), 1.0)
    offset = median if abs(median) > LARGEST_OFFSET * spread else 0.0
    if smallest_spread <= spread <= LARGEST_SPREAD:
        return offset, 1.0
    return offset, 2.0 ** round(np.log2(spread))


def find_scales(X: Matrix, non_negative: bool) -> Scales:
    """Find the extreme columns of `X`; if `non_negative`, offset them by their lowest value."""
    low, high = _bounds(X)
    size, width = np.fmax(-low, high), high - low
    # The bounds clear most columns, and are far cheaper than medians.
    suspect = (size > LARGEST_SPREAD) | ((width > 0) & (width < np.fmax(size / 20, 0.01)))
    scales = {}
    for column in np.flatnonzero(suspect).tolist():
        offset, scale = find_scale(dense(X[:, [column]]).ravel(), SMALLEST_FEATURE_SPREAD)
        if offset or scale != 1:
            scales[column] = float(low[column]) if offset and non_negative else offset, scale
    return scales


def rescaled(X: Matrix, scales: Scales) -> Matrix:
    """Return `X` with `scales` applied and outliers cut back; `X` itself if nothing changes."""
    values = X.data if sparse.issparse(X) else X
    ends = (end.reduce(values, axis=None, initial=0) for end in (np.fmin, np.fmax))
    if not scales and max(map(abs, ends)) <= LARGEST_VALUE:
        return X
    offsets, divisors = np.zeros(X.shape[1]), np.ones(X.shape[1])
    for column, (offset, scale) in scales.items():
        offsets[column], divisors[column] = offset, scale
    if not sparse.issparse(X):
        return np.clip((X - offsets) / divisors, -LARGEST_VALUE, LARGEST_VALUE)
    X = X.tocsr(copy=True)
    X.data = np.clip(
        (X.data - offsets[X.indices]) / divisors[X.indices], -LARGEST_VALUE, LARGEST_VALUE
    )
    return X


def rescaled_name(name: str, offset: float, scale: float) -> str:
    """Return a column's name as the formula of its new values, for plots.

    Args:
        name: The column's name.
        offset: What was subtracted from it.
        scale: What it was then divided by.
    """
    shifted = f"({name} - {offset:.15g})" if offset else name
    return shifted if scale == 1 else f"{shifted} / {scale:.4g}"


def _bounds(X: Matrix) -> tuple[np.ndarray, np.ndarray]:
    if sparse.issparse(X):
        return dense(X.min(axis=0)).ravel(), dense(X.max(axis=0)).ravel()
    return np.fmin.reduce(X, axis=0), np.fmax.reduce(X, axis=0)
