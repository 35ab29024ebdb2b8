"""Noticing a number, such as -999, that seems to stand for a missing value."""

from collections import defaultdict

import numpy as np
import pandas as pd

from harness.features.columns.cells import holds_numbers
from harness.io.request import Notes

FEWEST_CELLS, SMALLEST_SHARE = 3, 0.005  # of a column, for a value to be frequent in it
FEWEST_OTHERS = 5  # different values, or nothing can be called far from them


def note_missing_codes(columns: dict[str, pd.Series], notes: Notes) -> None:
    """Only a note: the number may be real, and the user knows."""
    extremes: dict[float, dict[str, np.ndarray]] = defaultdict(dict)
    for name, column in columns.items():
        if not holds_numbers(column):
            continue
        values = column.to_numpy()
        frequent = max(FEWEST_CELLS, SMALLEST_SHARE * len(values))
        for end in {float(np.fmin.reduce(values)), float(np.fmax.reduce(values))}:
            # Zero is the honest extreme of too many columns.
            if end and np.count_nonzero(values == end) >= frequent:
                extremes[end][name] = values
    for code, found in extremes.items():
        if len(found) > 1 and sum(_is_far(code, values) for values in found.values()) > 1:
            finding = f"{code:.15g} is kept as a number, but looks like a code for missing in"
            for name in found:
                notes.add(finding, f"data.missing={code:.15g}", name)


def _is_far(code: float, values: np.ndarray) -> bool:
    others = pd.unique(values[(values != code) & ~np.isnan(values)])
    if len(others) < FEWEST_OTHERS:
        return False
    low, high = np.percentile(others, [25, 75])
    return bool(np.abs(others - code).min() > high - low)
