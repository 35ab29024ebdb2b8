"""Reading how much each row counts from a column."""

import numpy as np
import pandas as pd

from harness.errors import DataError, counted


def row_weights(column: pd.Series) -> np.ndarray:
    """Return a typed `column` as weights. Refuse text, blanks, and negative or infinite numbers."""
    if not pd.api.types.is_numeric_dtype(column):
        raise DataError(f"data.weight: '{column.name}' must hold numbers, and does not.")
    weights = column.to_numpy(float, na_value=np.nan)
    faults = {"blank": np.isnan(weights), "negative": weights < 0, "infinite": np.isinf(weights)}
    for fault, rows in faults.items():
        if rows.any():
            raise DataError(
                f"data.weight: '{column.name}' is {fault} in {counted(int(rows.sum()), 'row')}, "
                f"first in row {column.index[rows].min() + 1:,} of the data. A weight must be "
                "zero or more: correct or remove those rows."
            )
    if len(weights) and not weights.any():
        raise DataError(f"data.weight: '{column.name}' is zero in every row, so no row counts.")
    return weights
