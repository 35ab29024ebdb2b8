"""The numbers behind the plots, against other ways to get them."""

import io

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import stats
from sklearn import metrics

from harness.report.comparison import comparison_page
from harness.report.curves import curve_png
from harness.report.explore.relations import means
from harness.report.explore.view import grouped
from harness.report.plots.importance import plan
from harness.report.plots.probabilities import rates_at
from harness.stats.curves import Curve
from harness.stats.ranking import Comparison, Difference, Entry
from harness.stats.verdict import Interval


def test_rates_at_a_cutoff():
    generator = np.random.default_rng(0)
    evidence = generator.integers(0, 11, 300) / 10  # with ties at the cutoffs
    positive = generator.random(300) < evidence
    for cutoff, row in rates_at(np.array([0.2, 0.5, 1.0]), positive, evidence).iterrows():
        precision, recall, f1, _ = metrics.precision_recall_fscore_support(
            positive, evidence >= cutoff
        )
        assert list(row) == pytest.approx([recall[1], recall[0], precision[1], f1[1]])


def test_intervals_of_shares_and_means():
    groups = pd.Series(["a"] * 20, dtype="category")
    share = means(pd.Series([True] * 3 + [False] * 17), groups).loc["a"]
    wilson = stats.binomtest(3, 20).proportion_ci(method="wilson")
    assert (share["low"], share["high"]) == pytest.approx(wilson, abs=1e-4)
    values = pd.Series(np.arange(20.0) ** 2)
    mean = means(values, groups).loc["a"]
    assert (mean["low"], mean["high"]) == pytest.approx(
        stats.ttest_1samp(values, 0).confidence_interval()
    )


def test_groups_keep_a_dominant_value_and_blanks_apart():
    groups = grouped(pd.Series([0.0] * 90 + list(range(1, 11)) + [np.nan]), 4)
    assert groups.value_counts(sort=False).to_dict() == {"0": 90, "1 to 10": 10, "(blank)": 1}


def test_groups_whose_rounded_names_are_alike_stay_apart():
    assert list(grouped(pd.Series([10001.0, 10002.0]), 4)) == ["10001", "10002"]
    hours = pd.Series(pd.date_range("2024-01-01", periods=24, freq="h"))
    assert grouped(hours, 4).value_counts().tolist() == [6] * 4


@pytest.mark.parametrize("affordable", [1040, 3000, 50_000, 10**7])
@pytest.mark.parametrize(("width", "rows"), [(1, 5), (10, 179), (2000, 400), (20, 200_000)])
def test_shuffling_stays_within_what_is_affordable(affordable, width, rows):
    columns, used, repeats = plan(affordable, width, rows)
    assert 1 <= columns <= width and 1 <= used <= rows and repeats >= 1
    assert used * (1 + columns * repeats) <= affordable


@pytest.mark.parametrize("x", [[1, 2, 4], [1e-3, 1.0, 1e3], ["$\\bad{$", None, "否"]])
@pytest.mark.filterwarnings("ignore:Glyph")
def test_a_curve_picture_shows_both_lines(x):
    curve = Curve("validation", "$p^$", x, [[0.9, 0.8]] * 3, [[0.6, 0.7]] * 3, x[1], x[0] == 1e-3)
    picture = Image.open(io.BytesIO(curve_png(curve, "roc_auc")))
    colours = {colour for _, colour in picture.getcolors(10**6)}
    assert {(0x2A, 0x6F, 0xBB), (0xE0, 0x7B, 0x00)} <= colours


def test_the_page_of_a_comparison(read):
    entries = (
        Entry("<a> $x$", "rf", 0.85, (0.8, 0.9), Interval(0.84, 0.8, 0.88), Interval(0.83)),
        Entry("b:3", "svm C=1", 0.75, (0.7, 0.8), None, None),
    )
    pair = Difference(
        "<a> $x$", "b:3", Interval(0.1, 0.02, 0.18), 0.03, None, "better", "It leads."
    )
    page = read(comparison_page(Comparison("roc_auc", 700, 0, entries, (pair,), ("A wins.",))))
    assert "A wins." in page.text and "<a> $x$" in page.says("Score by fold")
    assert page.rows("Ranking")[2] == ["b:3", "0.7500", "", "", "svm C=1"]
    assert page.rows("Every pair")[1][1:4] == ["better", pair.cv.describe(signed=True), "0.030"]
