"""evaluate, retrain, and predict's interval and explain."""

import json
import shutil
from itertools import permutations
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import harness
from harness.data.target import Target
from harness.errors import ConfigError
from harness.model.predictions import Predictions
from harness.model.profile import Profile
from harness.model.shapley import shapley_values
from harness.stats.conformal import calibrate
from harness.stats.segments import score_segments, segment
from harness.stats.unseen import hash_rows, learnt_rows, mark_learnt


def with_regions(frame, seed=0):
    return frame.assign(region=np.random.default_rng(seed).choice(list("NESW"), len(frame)))


def test_evaluate_scores_new_rows_and_finds_what_broke(study, cli, table):
    trained = study("m", "logistic")
    fresh = with_regions(table(1200, seed=1))
    pd.concat([with_regions(table()), fresh]).to_csv("all.csv", index=False)
    done = cli("evaluate", "model=m@champion", "input=all.csv", "by=region", "--json")
    found, chances = done.json, trained.served.predict_proba(fresh)[:, 1]
    assert (done.status, found["holds"], found["rows"]) == (0, True, 1200)
    assert found["score"]["score"] == pytest.approx(roc_auc_score(fresh.y, chances))
    assert found["promised"] == vars(trained.verdict.promised)
    assert not any(s["worse"] for s in found["segments"])
    assert not any(d["drifted"] for d in found["drift"])
    client = mlflow.MlflowClient(f"sqlite:///{Path.cwd()}/mlflow.db")
    assert client.get_model_version("m", "1").tags["harness.evaluation"] == found["run_id"]

    flipped = fresh.y.where(fresh.region != "S", fresh.y.map({"yes": "no", "no": "yes"}))
    broken = fresh.assign(y=flipped, b=fresh.b + 0.5, c=fresh.c + 2)
    broken.to_csv("broken.csv", index=False)
    done = cli("evaluate", "model=m", "input=broken.csv", "by=region", "--json")
    assert (done.status, done.json["holds"]) == (4, False)
    assert [s["value"] for s in done.json["segments"] if s["worse"]] == ["S"]
    assert [d["column"] for d in done.json["drift"] if d["drifted"]] == ["b", "c"]

    unlabelled = harness.evaluate("m", broken.drop(columns="y"))
    assert unlabelled.score is None and unlabelled.holds is None and unlabelled.drift[0].drifted
    assert harness.evaluate(trained.served, fresh[:5]).holds is None
    assert "learnt from every" in cli("evaluate", "model=m", "input=rows.csv").err
    assert "'region'" in cli("evaluate", "model=m", "input=all.csv", "by=regoin").err


def test_a_set_and_reasons_are_the_same_in_a_file_in_python_and_served(study, cli, table):
    study("m", "logistic")
    fresh = table(1500, seed=1).set_axis(range(7, 1507))
    fresh.to_csv("new.csv", index=False)
    assert cli("predict", "model=m", "input=new.csv", "interval=0.9", "explain=9").status == 0
    said = harness.predict("m", fresh, interval=0.9, explain=9, probabilities=True)
    written = pd.read_csv("predictions.csv").set_axis(fresh.index)
    pd.testing.assert_frame_equal(written, said.drop(columns=["p_no", "p_yes"]), check_dtype=False)
    covered = [label in json.loads(text) for label, text in zip(fresh.y, said["set"], strict=True)]
    assert np.mean(covered) == pytest.approx(0.9, abs=0.04)
    assert np.allclose(said.filter(like="effect_").sum(axis=1) + said.base, said.p_yes)
    assert said.reason_1.mode()[0] == "a"

    mlflow.set_tracking_uri(f"sqlite:///{Path.cwd()}/mlflow.db")
    served = mlflow.pyfunc.load_model("models:/m@champion")
    assert list(served.predict(fresh, params={"interval": 0.9})["set"]) == list(said["set"])
    assert "set" not in served.predict(fresh)
    assert "needs more rows" in cli("predict", "model=m", "input=new.csv", "interval=0.9999").err


def test_retraining_keeps_the_recipe_and_can_be_promoted(study, cli, table):
    words = "model.tree.params.max_depth=2", "ensemble=vote_soft", "threshold=f1"
    old = study("m", "[logistic,tree]", *words, "refit=train")
    table(1500, seed=1).assign(extra=lambda rows: rows.y).to_csv("more.csv", index=False)
    new = cli("retrain", "m", "data.path=more.csv", "workers=1", "--json").json
    assert (new["retrained_from"], new["best"]["alias"], new["rows"]) == ("m/1", "challenger", 1500)
    assert sorted(t["model"] for t in new["trials"]) == ["ensemble", "logistic", "tree"]
    assert new["best"]["threshold"] == old.model.cutoff and new["columns"]["extra"] == "ignored"
    version = mlflow.MlflowClient(f"sqlite:///{Path.cwd()}/mlflow.db").get_model_version("m", "2")
    assert version.tags["harness.retrained_from"] == "m/1"
    assert cli("promote", "m", "margin=-0.1").status == 0

    table().drop(columns="b").to_csv("narrow.csv", index=False)
    assert "lacks 'b'" in cli("retrain", "m", "data.path=narrow.csv").err
    assert cli("retrain", "m", "data.path=more.csv", "model=rf").status == 2


@pytest.mark.parametrize("transform", [None, "log"])
def test_ranges_cover_and_are_wider_where_the_model_errs_more(pose, transform):
    random = np.random.default_rng(0)
    x, noisy = random.normal(size=8000), random.random(8000) < 0.5
    target = Target("y", "regression", transform=transform)
    y = target.from_fitting(x + np.where(noisy, 1, 0.2) * random.normal(size=8000))
    frame = pd.DataFrame({"x": x, "kind": np.where(noisy, "loud", "quiet"), "y": y})
    problem, said = pose(frame, {"transform": transform}), Predictions(target.from_fitting(x))
    old, new = np.arange(2000), np.arange(2000, 8000)
    conformal = calibrate(problem, old, said.take(old), "values")
    low, high = conformal.ranges(problem.X.iloc[new], said.take(new), target, 0.9)
    assert np.mean((low <= y[new]) & (y[new] <= high)) == pytest.approx(0.9, abs=0.02)
    widths = target.for_fitting(high) - target.for_fitting(low)
    assert widths[noisy[new]].mean() > 2.5 * widths[~noisy[new]].mean()
    with pytest.raises(ConfigError, match="between 0 and 1"):
        conformal.threshold(90)


def test_shapley_values_are_exact_for_pairs_and_zero_for_an_ignored_column(pose):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(200, 4)), columns=list("abcy"))
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(300, size=200), "D")
    problem = pose(frame.assign(kind=random.choice(["p", "q", None], 200), day=days))
    asked = []

    def predict(X):
        asked.append(X)
        return Predictions((X.a * X.b + X.a * (X["kind"] == "p") + X.day.dt.month).to_numpy())

    profile = Profile.of(problem.schema, problem.X, False, predict, problem.train)
    X, asked[:] = problem.X[:1], []
    base, effects = shapley_values(predict, X, profile, 0)
    typical, exact, orders = asked[1], dict.fromkeys(X, 0.0), list(permutations(X))
    for order in orders:
        means = [
            predict(typical.assign(**X.iloc[0][list(order[:k])])).values.mean() for k in range(6)
        ]
        for name, step in zip(order, np.diff(means), strict=True):
            exact[name] += step / len(orders)
    assert effects[0] == pytest.approx(list(exact.values())) and effects[0, 2] == 0
    assert base[0] + effects.sum() == pytest.approx(predict(X).values[0])


@pytest.mark.parametrize("levels", [3, 12, 10_000])
def test_only_rows_that_were_learnt_are_left_out_however_often_rows_repeat(levels):
    cells = np.random.default_rng(0).integers(levels, size=(1500, 3)).astype(float)
    rows = pd.DataFrame(cells, columns=list("abc"))
    learnt = learnt_rows(rows[:1000])
    assert not mark_learnt(learnt, hash_rows(learnt, rows[1000:])).any()
    assert list(mark_learnt(learnt, hash_rows(learnt, rows))) == [True] * 1000 + [False] * 500


def test_among_many_equal_segments_one_is_seldom_marked(pose):
    random, rows = np.random.default_rng(0), np.arange(1000)
    problem = pose(pd.DataFrame({"x": random.normal(size=1000), "y": random.normal(size=1000)}))
    alarms = 0
    for _ in range(20):
        said = Predictions(problem.y + random.standard_t(5, 1000))
        by = {"shop": segment(pd.Series(random.integers(15, size=1000)))}
        alarms += any(one.worse for one in score_segments(problem, rows, said, by))
    assert alarms <= 1


def test_segments_are_labels_periods_or_quartiles():
    days = pd.Series(pd.date_range("2027-01-20", "2027-04-02")).reindex(range(74))
    assert list(segment(days).unique()) == ["2027-01", "2027-02", "2027-03", "2027-04", "(blank)"]
    assert list(segment(pd.Series(np.arange(100.0))).unique())[:2] == ["0 to 24", "25 to 49"]
    assert list(segment(pd.Series(list("aabbc")), most=2)) == [*"aabb", "(other)"]


@pytest.mark.slow
@pytest.mark.parametrize(("model", "rows"), [("churn/1", "churn"), ("logged/1", "spend")])
def test_a_model_of_format_1_gets_its_record_from_its_study(command, model, rows):
    for database in ("mlflow.db", "optuna.db"):
        Path(database).unlink()
    shutil.unpack_archive(Path(__file__).parents[1] / "released/store.tar.xz", filter="data")
    new = f"model={model}", f"input={rows}_fresh.csv"
    assert command("evaluate", *new, "--json").json["holds"]
    old = command("evaluate", new[0], f"input={rows}.csv")
    assert "learnt from" in old.out + old.err
    assert command("predict", *new, "interval=0.8", "explain=1").status == 0
    assert {"set", "low"} & set(pd.read_csv("predictions.csv"))
    retrained = command("retrain", model, f"data.path={rows}_fresh.csv", "workers=1", "--json")
    assert retrained.json["retrained_from"] == model
