import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from harness.config.compose import compose_experiment
from harness.errors import ConfigError, DataError
from harness.evaluation.trial import Candidate, Trial
from harness.model.predictions import Predictions
from harness.model.trend import find_trend
from harness.report.summary import as_data, as_text
from harness.settings.experiment import EnsembleSettings, ErrorCosts
from harness.space.recipe import Recipe
from harness.stats.ensembles import build_ensemble
from harness.stats.thresholds import choose_cutoff
from harness.study.run import load_problem

WEIGHTED = {"weight": "w"}


def weighted(frame, seed=0):
    return frame.assign(w=np.random.default_rng(seed).choice([0, 0.5, 1, 6], len(frame)))


def test_fold_scores_baselines_and_costs_equal_scikit_learns(study, table):
    frame = weighted(table())
    frame.to_csv("weighted.csv", index=False)
    costs = "threshold={false_positive: 1, false_negative: 4}"
    words = "data.path=weighted.csv", "data.weight=W", "refit=train", costs
    found = study("w", "sklearn.linear_model.LogisticRegression", *words)
    X, y, w = frame[list("abc")].to_numpy(), (frame.y == "yes").to_numpy(), frame.w.to_numpy()
    assert found.problem.schema.features == list("abc")
    for (train, scored), score in zip(found.problem.folds, found.winner.folds, strict=True):
        chances = LogisticRegression().fit(X[train], y[train], w[train]).predict_proba(X[scored])
        assert score == pytest.approx(
            roc_auc_score(y[scored], chances[:, 1], sample_weight=w[scored])
        )
    train = found.problem.folds[0].train
    dummy = found.store.predictions(found.baselines["dummy"].candidate, 0)
    assert dummy.probabilities[0, 1] == pytest.approx(np.average(y[train], weights=w[train]))

    held = found.problem.holdout
    called = found.served.predict(frame.iloc[held].drop(columns="w")) == "yes"
    each = 1 * (called & ~y[held]) + 4 * (~called & y[held])
    cost = as_data(found)["cost"]
    assert cost["holdout"] == pytest.approx(np.average(each, weights=w[held]))
    assert cost["cv"] < cost["uncut"] and "Cost per row" in as_text(found)


def test_a_cutoff_is_the_one_that_repeated_rows_give(pose, table):
    frame = table().assign(w=lambda rows: np.where(rows.y == "yes", 1, 5))
    repeated = frame.loc[frame.index.repeat(frame.w)].drop(columns="w")
    cutoffs = []
    for problem in (pose(frame, WEIGHTED), pose(repeated), pose(frame.drop(columns="w"))):
        said = Predictions(problem.y, margins=problem.X["a"].to_numpy())
        cutoffs.append(choose_cutoff(ErrorCosts(), problem, np.arange(len(problem.y)), said))
    assert cutoffs[0] == cutoffs[1] > cutoffs[2]


@pytest.mark.parametrize("method", ["greedy", "stack"])
def test_an_ensemble_follows_the_member_that_is_right_on_the_heavy_rows(pose, method):
    random = np.random.default_rng(0)
    y, heavy, noise = random.normal(size=500), np.arange(500) % 5 == 0, random.normal(size=500)
    problem = pose(pd.DataFrame({"x": noise, "y": y, "w": np.where(heavy, 100, 1)}), WEIGHTED)
    rows = problem.scored_rows
    said = [Predictions((y + noise * wrong)[rows]) for wrong in (heavy, ~heavy)]
    members = [Trial(n, Candidate(Recipe(f"m{n}", {})), "complete", ()) for n in range(2)]
    blend = Predictions.join(
        build_ensemble(EnsembleSettings(method=method), problem, members, said).folds
    )
    assert np.std((blend.values - y[rows])[heavy[rows]]) < 0.2


def test_rows_of_little_weight_do_not_set_a_trend():
    time, light = np.arange(800.0), np.arange(800) % 2 == 0
    y = np.where(light, -time, time) + np.random.default_rng(0).normal(size=800)
    trend = find_trend(pd.DataFrame({"t": time}), y, "t", np.where(light, 1e-3, 1))
    assert trend.slope == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize(
    ("cell", "message"), [(-1, "negative in 1 row, first in row 8"), (None, "blank in 1 row")]
)
def test_a_bad_weight_is_refused_by_its_row(pose, table, cell, message):
    frame = weighted(table())
    frame.loc[7, "w"] = cell
    with pytest.raises(DataError, match=message):
        pose(frame, WEIGHTED)


def test_what_cannot_weigh_rows_is_refused_by_name_or_left_out_of_auto(table):
    def load(*words):
        experiment = compose_experiment(["data.target=y", "data.weight=w", *words])
        return load_problem(experiment, weighted(table()))

    with pytest.raises(ConfigError, match="knn cannot weigh rows"):
        load("model=[rf,knn]")
    problem, experiment = load()
    assert "knn" not in experiment.model and "xgb" in experiment.model
    assert "cannot weigh rows (data.weight): knn." in problem.notes[-1]


def test_the_gate_weighs_fresh_rows_as_the_champion_does(study, cli, table):
    weighted(table()).to_csv("weighted.csv", index=False)
    for model in ("tree", "logistic"):
        latest = study("w", model, "data.path=weighted.csv", "data.weight=w")
    fresh = weighted(table(seed=1), 1)
    fresh.to_csv("fresh.csv", index=False)
    fresh.drop(columns="w").to_csv("plain.csv", index=False)
    assert "data.weight=none" in cli("promote", "w", "data.path=plain.csv").err
    chances = latest.served.predict_proba(fresh)[:, 1]
    expected = roc_auc_score(fresh.y, chances, sample_weight=fresh.w)
    evidence = cli("promote", "w", "data.path=fresh.csv", "--json").json["evidence"]
    assert evidence["score"] == pytest.approx(expected)
    evaluated = cli("evaluate", "model=w/2", "input=fresh.csv", "--json").json
    assert evaluated["score"]["score"] == pytest.approx(expected)
