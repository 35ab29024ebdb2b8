"""Comparing methods over many tables, as in Demšar (2006), with the table as the unit."""

import math
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scikit_posthocs import posthoc_wilcoxon
from scipy.stats import friedmanchisquare

ALPHA = 0.05


@dataclass(frozen=True)
class Friedman:
    """Friedman's test, corrected for ties. It needs three methods and two tables."""

    statistic: float | None = None
    p: float | None = None


@dataclass(frozen=True)
class Pair:
    """Wilcoxon's two-sided signed-rank test of two methods. `a` has the better mean rank."""

    a: str
    b: str
    p: float
    p_holm: float
    wins: int  # tables on which `a` scored higher
    losses: int
    differ: bool  # by Holm's p, and by Friedman's where there is one


@dataclass(frozen=True)
class Ranking:
    ranks: dict[str, float]  # the mean over tables, best first; 1 is best
    win_rates: dict[str, float]  # against the other methods over all tables; a tie is half a win
    friedman: Friedman
    pairs: list[Pair]
    tables: int

    @property
    def tables_needed(self) -> int:
        """Count the tables that a method must win, losing none, for Holm's p to fall below 5%."""
        return math.floor(math.log2(2 * max(1, len(self.pairs)) / ALPHA)) + 1


def rank_methods(scores: pd.DataFrame) -> Ranking:
    """Rank methods and test their differences.

    Args:
        scores: A row for each table and a column for each method; higher is better. NaN is a
            failure, which ranks last on its table and counts as the largest of losses.
    """
    scores = _with_failures_last(scores)
    ranks = scores.rank(axis="columns", ascending=False).mean().sort_values(kind="stable")
    scores, methods = scores[ranks.index], len(ranks)
    friedman, pairs = _friedman(scores), []
    plain, holm = _wilcoxon(scores), _wilcoxon(scores, "holm")
    for a, b in combinations(range(methods), 2):
        gaps = scores.iloc[:, a] - scores.iloc[:, b]
        p_values = float(plain[a, b]), float(holm[a, b])
        record = int(np.sum(gaps > 0)), int(np.sum(gaps < 0))
        differ = p_values[1] < ALPHA and (friedman.p is None or friedman.p < ALPHA)
        pairs.append(Pair(ranks.index[a], ranks.index[b], *p_values, *record, differ))
    win_rates = (methods - ranks) / (methods - 1)
    return Ranking(ranks.to_dict(), win_rates.to_dict(), friedman, pairs, len(scores))


def _with_failures_last(scores: pd.DataFrame) -> pd.DataFrame:
    worst = scores.min(axis="columns").fillna(0)
    widest = (scores.max(axis="columns") - worst).fillna(0).max()
    filled = scores.T.fillna(worst - 2 * (widest + worst.abs().max()) - 1).T
    # The same scores, averaged in another order, must still tie.
    return filled.map(lambda score: float(f"{score:.13g}"))


def _wilcoxon(scores: pd.DataFrame, correction: str | None = None) -> np.ndarray:
    """Test every pair of columns. As in Demšar, a tie's rank is split between the two sides."""
    if min(scores.shape) < 2:
        return np.ones((scores.shape[1], scores.shape[1]))
    samples = scores.to_numpy().T.tolist()
    return posthoc_wilcoxon(samples, zero_method="zsplit", p_adjust=correction).to_numpy()


def _friedman(scores: pd.DataFrame) -> Friedman:
    tables, methods = scores.shape
    if tables < 2 or methods < 3:
        return Friedman()
    if (scores.nunique(axis="columns") == 1).all():
        return Friedman(0.0, 1.0)
    result = friedmanchisquare(*scores.to_numpy().T)
    return Friedman(float(result.statistic), float(result.pvalue))
