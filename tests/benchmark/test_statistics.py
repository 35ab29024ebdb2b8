"""Ranks and tests over tables, against the worked example in Demšar (2006), JMLR 7, 1-30."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import wilcoxon

from harness.stats.benchmark import rank_methods

# His Table 6. On `voting` it prints 0.975 twice but ranks the first higher, hence a fourth digit.
AUC = pd.DataFrame(
    [
        [0.763, 0.768, 0.771, 0.798],
        [0.599, 0.591, 0.590, 0.569],
        [0.954, 0.971, 0.968, 0.967],
        [0.628, 0.661, 0.654, 0.657],
        [0.882, 0.888, 0.886, 0.898],
        [0.936, 0.931, 0.916, 0.931],
        [0.661, 0.668, 0.609, 0.685],
        [0.583, 0.583, 0.563, 0.625],
        [0.775, 0.838, 0.866, 0.875],
        [1.000, 1.000, 1.000, 1.000],
        [0.940, 0.962, 0.965, 0.962],
        [0.619, 0.666, 0.614, 0.669],
        [0.972, 0.981, 0.9751, 0.975],
        [0.957, 0.978, 0.946, 0.970],
    ],
    columns=["C4.5", "m", "cf", "m+cf"],
)


def test_ranks_and_friedmans_statistic_are_the_published_ones():
    ranking = rank_methods(AUC)
    published = {"m+cf": 1.964, "m": 2.000, "cf": 2.893, "C4.5": 3.143}
    assert ranking.ranks == pytest.approx(published, abs=5e-4)
    assert list(ranking.ranks) == list(published)
    # He does not correct for ties: three tables have a tied pair, and on one all four tie.
    correction = 1 - (3 * (2**3 - 2) + (4**3 - 4)) / (14 * (4**3 - 4))
    assert ranking.friedman.statistic * correction == pytest.approx(9.28, abs=0.005)
    assert ranking.friedman.p < 0.05


def test_wilcoxons_test_has_the_published_rank_sum():
    (pair,) = rank_methods(AUC[["C4.5", "m"]]).pairs
    gaps = (AUC["m"] - AUC["C4.5"]).round(3)
    expected = wilcoxon(gaps, zero_method="zsplit")
    assert expected.statistic == 12  # his Table 2
    assert pair.p == pair.p_holm == pytest.approx(expected.pvalue, rel=0.01)
    assert (pair.a, pair.wins, pair.losses, pair.differ) == ("m", 10, 2, True)


def test_holm_steps_down():
    pairs = sorted(rank_methods(AUC).pairs, key=lambda pair: pair.p)
    expected = np.maximum.accumulate([min(1, pair.p * (6 - i)) for i, pair in enumerate(pairs)])
    assert [pair.p_holm for pair in pairs] == pytest.approx(expected)


@pytest.mark.parametrize("methods", [2, 3, 4, 6])
def test_the_tables_needed_are_the_fewest_on_which_a_clean_sweep_counts(methods):
    def sweep(tables):
        return rank_methods(pd.DataFrame(np.outer(1.0 + np.arange(tables), np.arange(methods))))

    needed = sweep(2).tables_needed
    assert all(pair.differ for pair in sweep(needed).pairs)
    assert not any(pair.differ for pair in sweep(needed - 1).pairs)


def test_a_failure_ranks_last_and_equal_methods_tie():
    scores = pd.DataFrame({"a": [np.nan, -5e4, np.nan], "b": [0.1, -6e4, np.nan]})
    ranking = rank_methods(scores.assign(c=scores["b"]))
    assert ranking.ranks == {"b": 2, "c": 2, "a": 2} and ranking.win_rates["a"] == 0.5
    equal = rank_methods(pd.DataFrame({"a": [0.3, 1], "b": [0.1 + 0.2, 1], "c": [0.3, 1]}))
    assert (equal.friedman.p, {pair.p for pair in equal.pairs}) == (1, {1})
