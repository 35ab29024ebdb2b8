from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, softmax
from sklearn.datasets import make_moons
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.svm import SVC

from harness.evaluation.contributions import contributions, standard_error
from harness.evaluation.influence import INFLUENCE, influence_of
from harness.model.predictions import Predictions
from harness.stats.intervals import corrected_t_test, gap_on, overlap_factor, score_on
from harness.stats.ranking import holm

REGRESSION = [name for name in INFLUENCE if name == "r2" or name.endswith("_error")]
MULTICLASS = [name for name in INFLUENCE if name.endswith(("macro", "weighted", "ovr"))]
BINARY = [name for name in INFLUENCE if name not in REGRESSION + MULTICLASS]
MULTICLASS += ["matthews_corrcoef", "balanced_accuracy", "neg_brier_score"]


def answers(classes, rows, random):
    """Targets, and a fair model's predictions of them."""
    if not classes:
        y = random.normal(size=rows)
        return y, Predictions(y + random.normal(size=rows) / 2)
    y = random.integers(classes, size=rows)
    chances = softmax(random.normal(size=(rows, classes)) + np.eye(classes)[y], axis=1)
    return y, Predictions(chances.argmax(axis=1), chances)


def from_evidence(evidence):
    return Predictions((evidence > 0).astype(int), margins=evidence)


def frame_of(y, **columns):
    return pd.DataFrame({"x": np.sin(np.arange(len(y))), "y": y, **columns})


@pytest.mark.parametrize(
    ("metric", "classes"),
    [(m, k) for names, k in ((REGRESSION, 0), (BINARY, 2), (MULTICLASS, 3)) for m in names],
)
@pytest.mark.parametrize("weights", [None, np.resize([0.03, 0, 0.01, 0.02, 0.002], 300)])
def test_row_shares_agree_with_a_jackknife_of_the_scorer(pose, metric, classes, weights):
    y, predictions = answers(classes, 300, np.random.default_rng(0))
    problem, rows = pose(frame_of(y), metric=metric), np.arange(300)
    problem = replace(problem, data=replace(problem.data, weights=weights))
    shares, score = influence_of(problem)(rows, predictions), problem.score(rows, predictions)
    assert shares.mean() == pytest.approx(score)
    without = [problem.score(rows[rows != i], predictions.take(rows != i)) for i in range(12)]
    jackknife = 300 * score - 299 * np.array(without)
    assert shares[:12] == pytest.approx(jackknife, abs=0.15 * shares.std(), rel=0.03)


@pytest.mark.parametrize("metric", ["roc_auc", "neg_median_absolute_error", "explained_variance"])
def test_standard_errors_are_near_the_spread_of_scores_over_fresh_draws(pose, metric):
    random, rows = np.random.default_rng(1), np.arange(200)
    draws = [answers(2 * (metric == "roc_auc"), 200, random) for _ in range(100)]
    problem = pose(frame_of(draws[0][0]), metric=metric)
    scores = [
        replace(problem, data=replace(problem.data, y=y)).score(rows, predicted)
        for y, predicted in draws
    ]
    errors = [
        standard_error(
            contributions(replace(problem, data=replace(problem.data, y=y)), rows, p)
        ).size
        for y, p in draws[:20]
    ]
    assert np.mean(errors) == pytest.approx(np.std(scores), rel=0.25)


def test_accuracy_gets_scipys_wilson_interval_even_when_no_row_is_wrong(pose):
    y, rows = np.arange(200) % 2, np.arange(200)
    problem = pose(frame_of(y), metric="accuracy")
    for wrong in (0, 3, 60):
        ours = score_on(problem, rows, Predictions(np.where(rows < wrong, 1 - y, y)))
        expected = stats.binomtest(200 - wrong, 200).proportion_ci(method="wilson")
        assert (ours.low, ours.high) == pytest.approx(expected, abs=1e-3)


def test_a_paired_gap_is_scipys_paired_t_interval(pose):
    random = np.random.default_rng(0)
    y, one, other = random.normal(size=(3, 50))
    problem = pose(frame_of(y), metric="neg_mean_absolute_error")
    gap = gap_on(problem, np.arange(50), Predictions(one), Predictions(other))
    expected = stats.ttest_rel(-abs(y - one), -abs(y - other)).confidence_interval()
    assert (gap.low, gap.high) == pytest.approx(expected)


@pytest.mark.parametrize(("rows", "shift"), [(40, 0.0), (40, 2.0), (200, 1.0)])
def test_holdout_intervals_cover_a_known_auc(pose, rows, shift):
    random, y = np.random.default_rng(0), np.arange(rows) % 2
    problem, truth = pose(frame_of(y)), stats.norm.cdf(shift / np.sqrt(2))
    draws = (from_evidence(random.normal(shift * y)) for _ in range(300))
    intervals = [score_on(problem, np.arange(rows), predicted) for predicted in draws]
    assert 0.92 <= np.mean([one.low <= truth <= one.high for one in intervals]) <= 0.995


@pytest.mark.parametrize("role", ["group", "time"])
def test_intervals_keep_their_coverage_when_neighbours_share_their_noise(pose, role):
    random, rows = np.random.default_rng(0), np.arange(600)
    frame = frame_of(rows % 2, **{role: rows // 15})
    aware, naive = pose(frame, {role: role}, metric="accuracy"), pose(frame, metric="accuracy")
    covered = {aware: [], naive: []}
    for _ in range(150):
        right = random.random(600) < expit(2 * random.normal(size=40))[rows // 15]
        for problem, hits in covered.items():
            found = score_on(problem, rows, Predictions(np.where(right, rows % 2, 1 - rows % 2)))
            hits.append(found.low <= 0.5 <= found.high)
    assert np.mean(covered[aware]) >= 0.9
    assert np.mean(covered[naive]) < 0.8


def test_a_handful_of_rows_gets_no_interval(pose):
    y = np.arange(40) % 2
    found = score_on(pose(frame_of(y)), np.arange(6), from_evidence(y[:6] - 0.5))
    assert (found.score, found.low, found.high) == (1, None, None)


def test_the_corrected_t_test_matches_scikit_learns_worked_example(pose):
    """Its statistical comparison of models prints t = 0.750 and a one-sided p = 0.227."""
    X, y = make_moons(noise=0.352, random_state=1, n_samples=100)
    cv = RepeatedStratifiedKFold(n_splits=10, n_repeats=10, random_state=0)
    rbf, linear = (
        cross_val_score(SVC(kernel=kernel, random_state=0), X, y, scoring="roc_auc", cv=cv)
        for kernel in ("rbf", "linear")
    )
    problem = pose(frame_of(y), {"holdout": 0}, cv={"kind": "repeated", "folds": 10, "repeats": 10})
    gap, p_value = corrected_t_test(rbf - linear, overlap_factor(problem))
    assert p_value / 2 == pytest.approx(0.227, abs=5e-4)
    assert gap.score / (gap.high - gap.score) * stats.t.ppf(0.975, 99) == pytest.approx(
        0.75, abs=5e-4
    )


def test_holm_adjusts_as_by_hand():
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])


@pytest.mark.parametrize(
    ("metric", "best"),
    [
        ("neg_root_mean_squared_error", 0),
        ("neg_mean_squared_error", 0),
        ("neg_max_error", 0),
        ("sklearn.metrics.mean_squared_error", 0),
        ("r2", 1),
    ],
)
def test_an_interval_stays_inside_what_the_metric_can_be(pose, metric, best):
    for seed in range(10):
        random = np.random.default_rng(seed)
        y = random.normal(size=40)
        wild = y + random.standard_cauchy(40) ** 3 / 100
        found = score_on(pose(frame_of(y), metric=metric), np.arange(40), Predictions(wild))
        assert found.low <= found.score <= found.high <= best
