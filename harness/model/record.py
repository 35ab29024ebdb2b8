"""What a study's winner carries, so that it can be judged and retrained far from its study."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from harness.model.binning import Binning
from harness.model.conformal import Conformal


@dataclass(frozen=True, eq=False)
class Histogram:
    """A training column's counts by bin."""

    bins: Binning
    counts: np.ndarray
    likeness: float = 0.0  # the correlation of two rows of one group, or of one stretch of time
    block_rows: float = 1.0  # the size of a row's group or stretch, on average


@dataclass(frozen=True, eq=False)
class LearntRows:
    """Hashes of the different rows that a model learnt from. See `stats.unseen`."""

    steps: dict[str, float]
    hashes: np.ndarray
    counts: np.ndarray  # how often each occurred


@dataclass(frozen=True, eq=False)
class TrainingRecord:
    metric: str
    promised: tuple[float, float | None, float | None]  # the score, and its low and high limits
    conformal: Conformal
    histograms: dict[str, Histogram]
    rows: LearntRows
    settings: dict[str, Any]  # of a study that fits this model's recipe, less the table's place
