"""What a model remembers of one training column's values."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

QUANTILES = np.linspace(0, 1, 21)


@dataclass(frozen=True)
class ColumnProfile:
    """A summary of a column. Each kind fills in the fields that suit it."""

    blank: float  # the share of blank cells
    reliance: float = 0.0  # the column's share in what moves the model's predictions

    quantiles: tuple[float, ...] = ()  # at QUANTILES; dates are in seconds since 1970
    usual_sizes: tuple[float, float] = (0.0, np.inf)  # absolute values; a cell outside is far off
    zeros: float = 0.0  # the share of zeros among the filled cells
    trend: int = 0  # 1 if it rises along the table, as a counter does, and -1 if it falls

    shares: dict[str, float] = field(default_factory=dict)  # of the filled cells, by common label
    novelty: float = 0.0  # the share of new rows' labels that is expected to be unseen


@dataclass(frozen=True)
class Mismatch:
    """A way in which most of a column's new cells are unlike its training."""

    cause: str  # "blank", "unseen" or "range"
    description: str  # what came, against what was learnt
    expected: float  # the share of such cells in training


def profile_numbers(values: pd.Series) -> ColumnProfile:
    """Summarise `values` by their share of blanks and their quantiles."""
    filled = values.dropna().to_numpy(float)
    quantiles = np.quantile(filled, QUANTILES).tolist() if len(filled) else []
    return ColumnProfile(1 - len(filled) / len(values), quantiles=tuple(quantiles))
