"""A steady rise or fall of a numeric target over time.

Trees and kernels cannot continue a line past their training rows. So they are fitted to the
target less its trend, and the trend is added to what they predict.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

PERIODS = 8
STEADY = 9  # the squared t statistic that the steps from period to period must pass
MOST_ROWS, MOST_COLUMNS = 20_000, 50
YEAR = 365.25  # days


@dataclass(frozen=True)
class Trend:
    column: str
    origin: float  # the time at which the trend is zero
    slope: float

    def at(self, X: pd.DataFrame) -> np.ndarray:
        """Return the trend at each row's time, on the scale on which the target is fitted."""
        return np.nan_to_num(self.slope * (_elapsed(X[self.column]) - self.origin))


def find_trend(
    X: pd.DataFrame, y: np.ndarray, column: str, weights: np.ndarray | None = None
) -> Trend | None:
    """Return the target's trend, if its level moves the same way from each period to the next.

    A season, a single jump or a random walk does not, and a line through one would mislead.

    Args:
        X: The training rows, in time order.
        y: Their target, on the scale on which it is fitted.
        column: The column of `X` that holds their time.
        weights: The weight of each row.
    """
    times = _elapsed(X[column])
    weights = np.ones(len(y)) if weights is None else weights
    rows = np.flatnonzero(~np.isnan(times) & (weights > 0))[:: 1 + len(X) // MOST_ROWS]
    if len(rows) < 5 * PERIODS:
        return None
    table = _covariates(X.iloc[rows], column, times[rows])
    period = np.searchsorted(times[rows], times[rows]) * PERIODS // len(rows)
    weight = pd.Series(weights[rows])
    share = weight / weight.groupby(period).transform("sum")  # of its period

    def means(values: Any) -> Any:
        return values.mul(share, axis=0).groupby(period).sum()

    by_period = means(pd.Series(times[rows]))
    if len(by_period) < PERIODS - 2:
        return None

    # What other columns explain is learnt within periods, where no trend can be mistaken for it.
    target = pd.Series(y[rows])
    inputs, outputs = (
        (part - means(part).loc[period].to_numpy()).mul(weight**0.5, axis=0)
        for part in (table, target)
    )
    levels = means(target - table @ np.linalg.lstsq(inputs, outputs, rcond=1e-3)[0])
    steps = np.diff(levels) / np.diff(by_period)
    steadiness = len(steps) / max((steps / (steps.mean() or np.inf)).var(ddof=1), 1e-12)
    if not steps.mean() or steadiness <= STEADY:
        return None
    slope = steps.mean() * (1 - STEADY / steadiness)
    # From its highest point, so that a target of counts stays positive without it.
    return Trend(column, float(times[rows][-1 if slope > 0 else 0]), float(slope))


def _elapsed(column: pd.Series) -> np.ndarray:
    """Return dates as days, and numbers as they are."""
    if column.dtype.kind == "M":
        column = (column - pd.Timestamp(0)) / pd.Timedelta(days=1)
    return column.to_numpy(float)


def _covariates(X: pd.DataFrame, column: str, times: np.ndarray) -> pd.DataFrame:
    """Return the other numeric columns, standardised, and the season if it has come round."""
    table = X.drop(columns=column).select_dtypes("number").iloc[:, :MOST_COLUMNS]
    table = table.reset_index(drop=True)
    # A column that counts time too would explain the trend away, and cannot continue it either.
    table = table.loc[:, [not table[name].is_monotonic_increasing for name in table]]
    table = ((table - table.mean()) / table.std()).fillna(0).T.reset_index(drop=True).T
    if X[column].dtype.kind == "M" and np.ptp(times) > 1.5 * YEAR:
        angle = 2 * np.pi * times / YEAR
        table = table.assign(sine=np.sin(angle), cosine=np.cos(angle))
    return table.assign(constant=0.0).astype(float)
