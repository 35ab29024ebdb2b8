"""How far each column has moved since training, and whether that is beyond chance."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import hypergeom

from harness.evaluation.contributions import blocks_of
from harness.evaluation.problem import Problem
from harness.model.binning import BLANK, Binning
from harness.model.model import Model
from harness.model.record import Histogram

MOST_ROWS, MOST_CELLS, FEWEST_ROWS, MOST_BINS = 20_000, 2_000_000, 1000, 20
FALSE_ALARMS = 0.05  # at most, among all of a table's columns
LEAST_DISTANCE = 0.05  # with many rows, any difference is beyond chance
LEAST_RELIANCE = 0.001  # so that unused columns are still ranked by distance


@dataclass(frozen=True)
class Drift:
    column: str
    distance: float  # the share of rows that would have to move: 0 is the same, 1 is disjoint
    drifted: bool
    reliance: float  # the column's share in what moves the model's predictions


def histograms_of(problem: Problem) -> dict[str, Histogram]:
    """Count a sample of each of the problem's features by bin."""
    sample, found = _sample(problem.X), {}
    for name, values in problem.X.iloc[sample].items():
        kind, rows = problem.schema.kinds[name], sample
        naming = values
        if kind == "category" and values.nunique() > MOST_BINS:
            # The commonest labels are so partly by luck, so they are counted on other rows.
            naming, values, rows = values.iloc[::2], values.iloc[1::2], rows[1::2]
        bins = Binning.of(naming, kind, MOST_BINS)
        codes = bins.codes(values)
        counts = np.bincount(codes, minlength=bins.count)
        is_blocked = problem.ordered or problem.groups is not None
        likeness = _likeness(bins, codes, blocks_of(problem, rows)) if is_blocked else ()
        found[name] = Histogram(bins, counts, *likeness)
    return found


def measure_drift(
    model: Model, X: pd.DataFrame, groups: np.ndarray | None = None
) -> tuple[Drift, ...]:
    """Rank a model's columns: the drifted first, then by distance times the model's reliance.

    Args:
        model: A model that has its training record.
        X: The new rows, typed.
        groups: Each new row's group, if that is known.
    """
    assert model.record and model.profile
    sample, found = _sample(X), []
    block_rows = None if groups is None else _block_rows(groups[sample])
    for name, values in X.iloc[sample].items():
        old = model.record.histograms[name]
        counts = np.bincount(old.bins.codes(values), minlength=old.bins.count)
        distance, p = _compare(old, counts, block_rows or min(old.block_rows, len(sample)))
        drifted = p < FALSE_ALARMS / X.shape[1] and distance >= LEAST_DISTANCE
        found.append(Drift(name, distance, drifted, model.profile.columns[name].reliance))
    found.sort(key=lambda one: (not one.drifted, -one.distance * max(one.reliance, LEAST_RELIANCE)))
    return tuple(found)


def _sample(X: pd.DataFrame) -> np.ndarray:
    most = np.clip(MOST_CELLS // X.shape[1], FEWEST_ROWS, MOST_ROWS)
    return np.random.default_rng(0).choice(len(X), min(len(X), most), replace=False)


def _cuts(bins: Binning, counts: np.ndarray) -> np.ndarray:
    """Count the rows on one side of each cut: blank, and below an edge or with a label."""
    if not bins.edges:
        return counts
    return np.concatenate([counts[..., [BLANK]], counts[..., 1:-1].cumsum(axis=-1)], axis=-1)


def _compare(old: Histogram, counts: np.ndarray, block_rows: float) -> tuple[float, float]:
    """Return the distance between two histograms, and the p-value of their most unlike cut.

    The distance is Kolmogorov and Smirnov's for numbers, and total variation for labels.
    """
    before, after = (_cuts(old.bins, side) / side.sum() for side in (old.counts, counts))
    gaps = np.abs(after - before)
    distance = gaps.max() if old.bins.edges else gaps.sum() / 2
    # Rows of one group are alike, and so are worth fewer than their number.
    rows_before, rows_after = (
        max(1, round(side.sum() / (1 + old.likeness * (size - 1))))
        for side, size in ((old.counts, old.block_rows), (counts, block_rows))
    )
    inside = np.rint(after * rows_after)
    fisher = hypergeom(rows_before + rows_after, inside + np.rint(before * rows_before), rows_after)
    tails = np.minimum(fisher.cdf(inside), fisher.sf(inside - 1))
    return float(distance), float(2 * tails.min() * len(tails))


def _block_rows(blocks: np.ndarray) -> float:
    sizes = np.unique(blocks, return_counts=True)[1]
    return float(sizes @ sizes / sizes.sum())


def _likeness(bins: Binning, codes: np.ndarray, blocks: np.ndarray) -> tuple[float, float]:
    """Return the correlation of two rows of one block, and the mean size of a row's block."""
    counts = np.bincount(blocks * bins.count + codes, minlength=(blocks.max() + 1) * bins.count)
    by_block = counts.reshape(-1, bins.count)
    inside, sizes, size = _cuts(bins, by_block), by_block.sum(axis=1), _block_rows(blocks)
    shares = inside.sum(axis=0) / len(codes)
    by_chance = len(codes) * (shares * (1 - shares)).sum() * (1 - size / len(codes))
    if size <= 1 or by_chance <= 0:
        return 0.0, size
    design_effect = ((inside - np.outer(sizes, shares)) ** 2).sum() / by_chance
    return float(np.clip((design_effect - 1) / (size - 1), 0, 1)), size
