"""The architecture's rules, at places where breaking them would change a result in silence."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from harness.data.splits import inner_folds
from harness.evaluation.evaluator import FoldEvaluator
from harness.evaluation.learner import Learner
from harness.evaluation.problem import Problem
from harness.evaluation.trial import Candidate, FoldResult, Job, Trial
from harness.io.table import read_table
from harness.model.predictions import Predictions
from harness.search.loop import Search
from harness.search.racing import Race
from harness.settings.experiment import EnsembleSettings, Experiment
from harness.space.recipe import Recipe
from harness.stats.ensembles import build_ensemble
from harness.stats.gate import rule
from harness.storage.identity import fit_scope, study_id

ROWS = 600
NOISE = np.random.default_rng(1).normal(size=(2, ROWS))
RIDGE = Recipe("ridge", {"regressor": "sklearn.linear_model.Ridge"})


def experiment(data=(), **settings):
    return Experiment(data={"target": "y", **dict(data)}, **settings)


def pose(data=(), **settings):
    """Each shop is open for about forty days, so that later rows have both old and new shops."""
    random, day = np.random.default_rng(0), np.arange(ROWS) // 2
    frame = pd.DataFrame({"x": random.normal(size=ROWS), "day": day})
    frame = frame.assign(shop=day // 2 + random.integers(0, 20, ROWS), y=9 + frame["x"])
    settings = experiment(data, **settings)
    return Problem.of(read_table(settings.data, frame), settings)


def trial(problem, name, predicted):
    """A complete trial that predicts this for each row, on whichever fold."""
    scores = (problem.scores(rows, Predictions(predicted[rows])) for _, rows in problem.folds)
    return Trial(
        0, Candidate(Recipe(name, {"name": name})), "complete", tuple(map(FoldResult, scores))
    )


def test_inner_folds_of_timed_rows_learn_only_from_the_past():
    data = pose({"time": "day"}).data
    assert all(train.max() < scored.min() for train, scored in inner_folds(data, False, 3, 0))


def test_with_time_and_groups_scored_rows_are_later_and_of_new_groups():
    problem = pose({"time": "day", "group": "shop"})
    time, groups = problem.data.time, problem.data.groups
    for train, scored in [(problem.train, problem.holdout), *problem.folds]:
        assert time[train].max() < time[scored].min()
        assert not set(groups[train]) & set(groups[scored])


def test_a_smaller_fit_of_timed_rows_takes_the_latest(monkeypatch):
    problem, seen, prepare = pose({"time": "day"}), [], Learner.prepare

    def spied(self, candidate, data):
        seen.extend(data.ids)
        return prepare(self, candidate, data)

    monkeypatch.setattr(Learner, "prepare", spied)
    FoldEvaluator(problem).run(Job(Candidate(RIDGE, rows=0.25), 4))
    train = problem.folds[4].train
    assert seen == list(train[-round(len(train) / 4) :])


def test_a_row_sets_no_ensembles_weights_for_itself_through_another_repeat():
    problem = pose(cv={"kind": "repeated", "folds": 2})
    predicted = problem.y + NOISE
    members = [trial(problem, name, values) for name, values in zip("ab", predicted, strict=True)]
    out_of_fold = [Predictions(values[problem.scored_rows]) for values in predicted]
    y = problem.y.copy()
    y[problem.folds[0].validation] += 5
    before, after = (
        build_ensemble(EnsembleSettings(method="stack"), posed, members, out_of_fold).folds
        for posed in (problem, replace(problem, data=replace(problem.data, y=y)))
    )
    assert np.array_equal(before[0].values, after[0].values)
    assert not np.array_equal(before[1].values, after[1].values)


@pytest.mark.parametrize(("worse", "stops"), [(1.005, False), (1.5, True)])
def test_a_race_stops_only_what_is_behind_by_more_than_noise(worse, stops):
    problem = pose()
    first = problem.folds[0].validation
    errors = NOISE / np.sqrt((NOISE[:, first] ** 2).mean(axis=1, keepdims=True))
    predicted = {"leader": problem.y + errors[0], "other": problem.y + worse * errors[1]}

    def predictions(candidate, fold):
        return Predictions(predicted[candidate.recipe.family][problem.folds[fold].validation])

    leader, other = (trial(problem, *pair) for pair in predicted.items())
    assert other.folds[0] < leader.folds[0]
    race = Race(problem, SimpleNamespace(predictions=predictions), z=0.5)
    assert bool(race.judge(other.candidate, other.folds[:1], leader)) == stops


def test_a_trials_rival_does_not_depend_on_how_many_trials_have_closed(monkeypatch):
    problem, rivals = pose(), []
    proposer = SimpleNamespace(
        horizon=lambda number: 1, propose=lambda *_: Candidate(RIDGE), rivals=lambda _: ["all"]
    )
    settings = experiment(search={"race": True, "method": "grid"})
    search = Search(proposer, SimpleNamespace(store=None), problem, settings)

    def start(number, candidate, leader, trials):
        rivals.append(leader)
        raise KeyboardInterrupt

    monkeypatch.setattr(search, "_start", start)
    closed = [trial(problem, "poor", problem.y + NOISE[0]), trial(problem, "good", problem.y)]
    with pytest.raises(KeyboardInterrupt):
        next(search.run(closed, 3, lambda _: np.inf))
    assert rivals == closed[:1]


def test_whatever_changes_a_fit_changes_its_key():
    changes = [{}, {"resample": {"step": "smote"}}, {"features": {"scale": {"step": "standard"}}}]
    candidates = [Candidate(replace(RIDGE, **change)) for change in changes]
    candidates += [Candidate(RIDGE, rows=0.5), Candidate(RIDGE).with_parameter("alpha", 2)]
    assert len({candidate.key for candidate in candidates}) == len(candidates)

    changes = [{}, {"transform": "log"}, {"time": "day"}, {"group": "shop"}, {"holdout": 0.3}]
    assert len({fit_scope(pose(data), experiment(data)) for data in changes}) == len(changes)


def test_whatever_changes_the_winner_makes_a_new_study_and_a_budget_does_not():
    def known_as(**settings):
        return study_id("scope", experiment(**settings), 0)

    changes = [{}, {"threshold": 0.3}, {"ensemble": "stack"}, {"refit": "folds"}, {"name": "b"}]
    changes += [{"search": {"race": True}}, {"resample": {"step": "smote"}}]
    assert len({known_as(**change) for change in changes}) == len(changes)
    assert known_as(search={"trials": 3, "seconds": 9}, workers=1) == known_as()


@pytest.mark.parametrize(("better", "passes"), [(1.01, False), (2.0, True)])
def test_a_challenger_passes_only_if_its_gain_is_beyond_noise(better, passes):
    problem = pose()
    errors = NOISE / np.sqrt((NOISE**2).mean(axis=1, keepdims=True))
    ours, theirs = Predictions(problem.y + errors[0] / better), Predictions(problem.y + errors[1])
    result = rule(problem, np.arange(ROWS), ours, theirs, 0)
    assert result.evidence["gain"] > 0 and result.passed == passes
    assert "RMSE 0." in result.reason


def test_training_rows_are_scored_with_the_target_encoding_that_was_learnt_from():
    """Each pair has one high row and one low, so the other row's target is a reversed clue."""
    frame = pd.DataFrame({"pair": [f"p{n // 2}" for n in range(ROWS)]})
    settings = experiment({"types": {"pair": "category"}, "copies": "ignore"})
    frame["y"] = np.tile([-5, 5], ROWS // 2) + NOISE[0]
    problem = Problem.of(read_table(settings.data, frame), settings)
    steps = {"encode": {"step": "target_encode"}, "auto": {"step": "auto"}}
    (output,) = FoldEvaluator(problem).run(Job(Candidate(replace(RIDGE, features=steps)), 0))
    assert -output.result.train_score < frame["y"].std()  # as against 9 with its own target in it
