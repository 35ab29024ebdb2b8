import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

from harness.evaluation.trial import Candidate, FoldResult, Trial, ranked
from harness.model.predictions import Predictions
from harness.settings.experiment import Experiment
from harness.space.recipe import Recipe
from harness.stats.estimates import Selection
from harness.stats.selection_bias import bootstrap_bias

BENCHMARK = Path(__file__).parents[2] / "benchmarks" / "honesty.py"


def selection(problem, evidence, folds_run=None, parameters=0, **settings):
    """A search whose trials gave these margins for the problem's rows."""
    trials, out_of_fold, picks = [], [], dict.fromkeys(map(str, range(parameters)))
    for number, margins in enumerate(evidence):
        whole = Predictions((margins > 0).astype(int), margins=margins)
        whole = whole if problem.target.classes else Predictions(margins)
        folds = problem.folds[: folds_run[number] if folds_run else None]
        parts = [whole.take(fold.validation) for fold in folds]
        scores = map(problem.scores, (fold.validation for fold in folds), parts)
        state = "complete" if len(folds) == len(problem.folds) else "stopped"
        candidate = Candidate(Recipe("made", {"params": {"number": number}}), picks=picks)
        trials.append(Trial(number, candidate, state, tuple(map(FoldResult, scores))))
        out_of_fold.append(Predictions.join(parts))
    return Selection(problem, Experiment(**settings), trials, [], lambda t: out_of_fold[t.number])


def adaptive_search(problem, columns, random, trials=50):
    """Margins from ten blind draws of slopes, and then from small steps off the best so far."""
    slopes = list(random.normal(size=(10, columns.shape[1])))
    pull = (problem.y[problem.train] - 0.5) @ columns[problem.train]
    while len(slopes) < trials:
        best = max(slopes, key=lambda one: one @ pull / np.linalg.norm(one))
        slopes.append(best / np.linalg.norm(best) + random.normal(size=len(best)) / 8)
    return np.array(slopes) @ columns.T


def blind(found):
    """The same trials, as if a grid had listed them."""
    return replace(found, experiment=Experiment(search={"method": "grid"}))


@pytest.mark.parametrize("blocks", [5, 100])
def test_the_bootstrap_recovers_the_selection_bias_of_the_best_of_equals(blocks):
    random, left = np.random.default_rng(0), []
    for _ in range(100):
        totals = random.normal(size=(blocks, 30)) * np.sqrt(blocks)  # so a mean's error is 1
        totals = totals[:, np.argsort(-totals.mean(axis=0))]
        left.append(totals[:, 0].mean() - bootstrap_bias(totals, np.ones(blocks), 1, random))
    assert abs(np.mean(left)) < 0.25  # of about 2.04, the mean of the largest of 30 normals


def test_a_clear_winner_is_not_corrected(pose, table):
    problem, random = pose(table()), np.random.default_rng(0)
    found = selection(problem, [problem.X["a"].to_numpy(), *random.normal(size=(10, 400))])
    estimate = found.estimate()
    assert estimate.score == pytest.approx(found.trials[0].score)
    assert estimate.low < estimate.score < estimate.high
    assert found.gain_over(found.trials[1]).finding == "better"
    assert found.gain_over(found.trials[0]).score == 0


def test_trials_that_a_race_stopped_still_count_as_tickets(pose, table):
    problem, random = pose(table(100, signal=0)), np.random.default_rng(1)
    first, with_stopped, without = problem.folds[0].validation, [], []
    for _ in range(25):
        evidence = random.normal(size=(30, 100))
        evidence = evidence[np.argsort(-evidence[:, first] @ (problem.y[first] - 0.5))]
        with_stopped.append(selection(problem, evidence, [5] * 2 + [1] * 28).estimate().score)
        without.append(selection(problem, evidence[:2]).estimate().score)
    assert np.mean(with_stopped) < np.mean(without)
    assert np.mean(with_stopped) == pytest.approx(0.5, abs=0.02)


def test_a_sampler_that_fits_noise_is_corrected(pose, table):
    problem, random = pose(table(200, signal=0)), np.random.default_rng(0)
    sequences = (adaptive_search(problem, random.normal(size=(200, 11)), random) for _ in range(6))
    searches = [selection(problem, evidence, parameters=11) for evidence in sequences]
    assert np.mean([blind(found).estimate().score for found in searches]) > 0.53
    assert np.mean([found.estimate().score for found in searches]) == pytest.approx(0.5, abs=0.03)


def test_a_real_gain_is_not_taken_for_bias(pose, table):
    problem, random, errors = pose(table(200)), np.random.default_rng(0), []
    for _ in range(6):
        columns = random.normal(size=(200, 11)) + 0.4 * problem.y[:, None]
        evidence = adaptive_search(problem, columns, random)
        found = selection(problem, evidence, parameters=11)
        slopes = np.linalg.lstsq(columns, evidence[ranked(found.trials)[0].number])[0]
        truth = ndtr(0.4 * slopes.sum() / np.linalg.norm(slopes) / np.sqrt(2))
        errors.append(found.estimate().score - truth)
    assert abs(np.mean(errors)) < 0.03


def test_a_wild_first_trial_does_not_drag_the_estimate_down(pose, table):
    frame, random = table(200), np.random.default_rng(0)
    problem = pose(frame.assign(y=frame["a"] + random.normal(size=200)))
    guesses = frame["a"].to_numpy() + random.normal(size=(30, 200)) / np.arange(1, 31)[:, None]
    guesses[3, problem.train[0]] = 1e6
    found = selection(problem, guesses, parameters=11)
    assert found.estimate().score == pytest.approx(blind(found).estimate().score, abs=0.02)


def test_in_time_order_later_folds_count_for_more(pose, table):
    problem = pose(table(600).assign(day=range(600)), {"time": "day"})
    improving = problem.X["a"].to_numpy() * np.where(np.arange(600) < 160, -1, 1)
    found = selection(problem, [improving])
    (only,) = found.trials
    assert found.estimate().score == pytest.approx(np.average(only.folds, weights=range(1, 6)))
    twin = replace(only, candidate=Candidate(Recipe("twin", {})))
    assert found.gain_over(twin).score == pytest.approx(0)


@pytest.mark.parametrize(
    "settings",
    [
        {"cv": {"kind": "repeated"}},
        {"cv": {"kind": "shuffle", "folds": 3}},
        {"cv": {"kind": "loo"}, "metric": "accuracy"},
        {"cv": {"folds": 2}, "metric": "f1"},
        {"metric": "f1_micro"},
        {"metric": "sklearn.metrics.cohen_kappa_score"},
    ],
)
def test_noise_is_seen_through_with_any_folds_and_metric(pose, table, settings):
    problem = pose(table(60, signal=0), **settings)
    found = selection(problem, np.random.default_rng(0).normal(size=(24, 60)), parameters=11)
    estimate, scores = found.estimate(), [trial.score for trial in found.trials]
    assert estimate.low < np.mean(scores) < estimate.high
    assert estimate.score < max(scores)


def test_the_estimate_is_for_the_cutoff_that_is_served(pose, table):
    problem = pose(table(), metric="accuracy")
    shifted = [problem.X["a"].to_numpy() - 5]  # ranks well, but calls every row negative
    assert selection(problem, shifted).estimate().score < 0.6
    assert selection(problem, shifted, threshold="youden").estimate().score > 0.7


def test_a_cutoff_is_not_scored_on_the_rows_that_chose_it(pose, table):
    problem, random = (
        pose(table(60, signal=0), metric="balanced_accuracy"),
        np.random.default_rng(0),
    )
    searches = (
        selection(problem, random.normal(size=(1, 60)), threshold="youden") for _ in range(30)
    )
    assert np.mean([found.estimate().score for found in searches]) == pytest.approx(0.5, abs=0.035)


@pytest.mark.slow
@pytest.mark.parametrize("case", ["noise", "noise-tree", "noise-11-dimensions"])
def test_200_trials_on_200_noise_rows_flatter_only_the_best_cv_score(case):
    benchmark = runpy.run_path(str(BENCHMARK))
    means = benchmark["measured"](benchmark["CASES"][case], range(40)).mean()
    assert means["best CV bias"] > 0.06
    assert abs(means["estimate bias"]) < 0.03
    assert abs(means["holdout bias"]) < 0.03
    assert means["estimate covers"] >= 0.9


def forecasts(pose, noise, rows=1200, **data):
    """A model whose errors have the spread `noise`, row by row, and its holdout predictions."""
    random = np.random.default_rng(len(data) + int(1000 * np.sum(noise)))
    frame = pd.DataFrame({"day": np.arange(rows), "y": random.normal(size=rows)})
    problem = pose(frame, data)
    guesses = problem.y + noise * random.normal(size=rows)
    return selection(problem, [guesses]), Predictions(guesses[problem.holdout])


def test_in_time_order_the_interval_covers_the_next_periods_score(pose):
    covered = []
    for seed in range(100):
        *past, following = np.exp(np.random.default_rng(seed).normal(size=16) / 3)
        found, holdout = forecasts(pose, np.repeat(past, 80), time="day")
        estimate = found.estimate(holdout)
        assert estimate.high < 0
        covered.append(estimate.low < -following < estimate.high)
    assert np.mean(covered) >= 0.9


def test_a_holdout_disagrees_only_beyond_chance_and_by_much(pose):
    def disagrees(noise, **options):
        found, holdout = forecasts(pose, noise, **options)
        return found.disagrees_with(holdout)

    assert disagrees(np.repeat([1, 1.5], [960, 240]), time="day")
    assert not disagrees(np.repeat([1, 1.04], [160_000, 40_000]), rows=200_000, time="day")
    assert sum(disagrees(1 + seed / 100, time="day") for seed in range(20)) <= 1
    assert sum(disagrees(1 + seed / 100, rows=200) for seed in range(20)) <= 1
