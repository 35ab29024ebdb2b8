"""Piecewise-linear splines, which let a linear model or a network bend along each number."""

from itertools import pairwise

import numpy as np

MOST_PIECES, FEWEST_PIECES = 10, 3  # for one column
MOST_COLUMNS = 600  # in all
ROWS_MEASURED = 20_000


class Splines:
    """Gives a number a ramp from 0 to 1 between each two of its quantiles.

    A penalty on a ramp's coefficient is one on the slope there, so the curve stays smooth, and
    level past its ends. scikit-learn's B-splines would be pulled to zero instead.

    Args:
        values: The training rows.
        names: The name of each of their columns.
    """

    def __init__(self, values: np.ndarray, names: list[str]) -> None:
        sample = values[:: -(-len(values) // ROWS_MEASURED)]
        filled = {column: cells[~np.isnan(cells)] for column, cells in enumerate(sample.T)}
        varied = {column: cells for column, cells in filled.items() if len(np.unique(cells)) > 2}
        pieces = min(MOST_PIECES, MOST_COLUMNS // max(1, len(varied)))
        ramps: list[tuple[int, float, float]] = []
        for column, cells in varied.items() if pieces >= FEWEST_PIECES else ():
            knots = np.unique(np.quantile(cells, np.linspace(0, 1, pieces + 1)))
            ramps += [(column, low, high) for low, high in pairwise(knots)]
        self.names_ = [f"{names[column]} ({low:.6g} to {high:.6g})" for column, low, high in ramps]
        columns, self.lows_, highs = np.reshape(ramps, (-1, 3)).T
        self.columns_, self.widths_ = columns.astype(int), highs - self.lows_

    def transform(self, values: np.ndarray) -> np.ndarray:
        """Return the ramps of `values`, centred so that they differ from an intercept."""
        ramps = values[:, self.columns_] - self.lows_
        ramps /= self.widths_
        return np.clip(ramps, 0, 1, out=ramps) - 0.5
