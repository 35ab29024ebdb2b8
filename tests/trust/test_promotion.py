import io
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from mlflow import MlflowClient
from sklearn.metrics import roc_auc_score

from harness.stats.unseen import RowFingerprints

WEAK = "dummy"


@pytest.fixture
def client(store):
    return MlflowClient(*[f"sqlite:///{store / 'mlflow.db'}"] * 2)


def aliases(client, name="m"):
    return {alias: int(n) for alias, n in client.get_registered_model(name).aliases.items()}


def test_a_better_challenger_is_promoted_and_can_be_rolled_back(study, cli, client):
    weak, strong = study("m", WEAK), study("m", "logistic")
    assert aliases(client) == {"champion": 1, "challenger": 2}
    refused = cli("promote", "m", "margin=0.6", "--json")
    assert (refused.status, refused.json["promoted"]) == (3, False)
    assert "margin=0.6" in refused.json["reason"]
    assert aliases(client)["champion"] == 1

    assert cli("promote", "m", "--json").json["promoted"] is True
    tags = client.get_model_version("m", "2").tags
    gain = strong.verdict.holdout.score - weak.verdict.holdout.score
    assert float(tags["harness.promotion.gain"]) == pytest.approx(gain)
    assert (tags["harness.promotion.rows"], tags["harness.promotion.forced"]) == ("80", "false")
    assert study("m", WEAK).links.alias == ""
    assert aliases(client) == {"champion": 2}
    assert cli("promote", "m").status == 3

    assert cli("rollback", "m").status == 0
    assert "harness promote m/2" in cli("promote", "m").out
    study("m", "logistic")
    assert aliases(client) == {"champion": 1}
    assert cli("rollback", "m").status == 2
    listed = cli("list", "--json").json
    assert [row["aliases"] for row in listed["versions"]] == [["champion"], []]
    assert [row["best"] for row in listed["studies"]] == [weak.winner.score, strong.winner.score]


def test_force_is_recorded_and_rollbacks_retrace_every_step(study, cli, client):
    study("m", "logistic")
    study("other", WEAK)
    refused = cli("promote", "other", "to=m")
    assert refused.status == 3
    assert "it is worse" in refused.out
    assert len(client.search_model_versions("name = 'm'")) == 1
    assert "Did you mean 'other'" in cli("promote", "m", "to=ohter").err

    assert cli("promote", "other", "to=m", "force=true").status == 0
    assert client.get_model_version("m", "2").tags["harness.promotion.forced"] == "true"
    assert cli("predict", "model=m", "input=rows.csv", "output=out.csv").status == 0
    assert pd.read_csv("out.csv")["y"].nunique() == 1
    assert cli("promote", "m/1").status == 0
    for champion in (2, 1):
        cli("rollback", "m")
        assert aliases(client)["champion"] == champion
    assert cli("rollback", "m").status == 2


def test_a_challenger_that_needs_other_inputs_is_refused(study, cli):
    study("m", WEAK, "data.drop=b")
    study("m", "logistic")
    done = cli("promote", "m")
    assert done.status == 3
    assert "columns that the champion does not: b" in done.out


def test_models_that_learnt_from_every_row_are_judged_as_they_were_scored(study, cli, table):
    weak, tree = study("m", WEAK), study("m", "tree")
    evidence = cli("promote", "m", "margin=1", "--json").json["evidence"]
    assert (evidence["rows"], evidence["data"]) == (80, "holdout")
    assert evidence["score"] == pytest.approx(tree.verdict.holdout.score)
    assert evidence["champion_score"] == pytest.approx(weak.verdict.holdout.score)

    done = cli("promote", "m", "data.path=rows.csv", "fresh=true")
    assert (done.status, "only 0 rows" in done.out) == (3, True)
    table(seed=2).assign(y="perhaps").to_csv("wrong.csv", index=False)
    assert "'perhaps'" in cli("promote", "m", "data.path=wrong.csv").err


@pytest.mark.parametrize("refit", ["all", "train"])
def test_an_overfitted_tree_is_not_promoted_on_its_training_table(study, cli, table, store, refit):
    whole = table(1200, signal=1.5)
    whole.to_csv("rows.csv", index=False)
    good = study("m", "logistic", f"refit={refit}")
    overfitted = study("tree", "sklearn.tree.DecisionTreeClassifier", f"refit={refit}")
    assert overfitted.verdict.holdout.score < good.verdict.holdout.score - 0.1
    cli("promote", "tree", "to=copy", "force=true")
    shutil.rmtree(store / ".harness")

    def rows_counted(*words):
        done = cli("promote", "copy", "to=m", "--json", *words)
        assert done.status == 3, done.out + done.err
        return done.json["evidence"].get("rows", 0)

    unseen = 0 if refit == "all" else 240
    assert (rows_counted(), rows_counted("data.path=rows.csv")) == (240, unseen)
    changed = pd.concat([table(300, seed=1, signal=1.5), whole]).sample(frac=1, random_state=0)
    changed[["y", "c", "b", "a"]].astype({"a": "float32"}).assign(new=1).to_parquet("more.parquet")
    assert rows_counted("data.path=more.parquet") == unseen + 300


def test_winners_with_different_holdouts_are_scored_again_on_rows_that_both_held_out(
    study, cli, table, store
):
    first = study("m", WEAK, "data.holdout=0.5")
    pd.concat([table(200, seed=1), table()]).to_csv("more.csv", index=False)
    second = study("m", "tree", "data.path=more.csv", "data.holdout=0.5")
    trained = {*first.problem.X["a"].iloc[first.problem.train]}
    held = second.problem.holdout
    held = held[~second.problem.X["a"].iloc[held].isin(trained)]
    score = roc_auc_score(
        second.problem.y[held], second.model.predict_proba(second.problem.X.iloc[held])[:, 1]
    )
    evidence = cli("promote", "m", "margin=1", "--json").json["evidence"]
    assert evidence["rows"] == pytest.approx(len(held), abs=3)  # `a` alone has a few ties
    assert evidence["score"] == pytest.approx(score, abs=0.02)
    shutil.rmtree(store / ".harness")
    assert "data.path=FILE" in cli("promote", "m").out


def test_new_rows_of_a_known_group_are_not_fresh(study, cli, table):
    table().assign(subject=[f"{n // 10:03}" for n in range(400)]).to_csv("rows.csv", index=False)
    study("m", WEAK, "data.group=subject")
    study("m", "logistic", "data.group=subject")
    later = table(300, seed=1).assign(subject=np.arange(300) // 5)  # 40 known, and 20 new
    later.to_parquet("later.parquet")
    later.drop(columns="subject").to_csv("bare.csv", index=False)
    for words, rows in [
        (["data.path=later.parquet"], 100),
        (["data.path=later.parquet", "data.group=none"], 300),
        (["data.path=bare.csv"], 300),
    ]:
        assert cli("promote", "m", "margin=1", "--json", *words).json["evidence"]["rows"] == rows


def test_a_training_table_of_every_kind_of_column_is_recognised(study, cli, table):
    rows = table().assign(
        day=pd.date_range("2024-03-20", periods=400, freq="7h", tz="Europe/Paris"),
        kind=["None", "big", "Small", None] * 100,
        note=[f"the order {n} came {'late' if n % 3 else 'soon'} in a box" for n in range(400)],
    )
    rows.to_csv("rows.csv", index=False)
    rows.sample(frac=1, random_state=0).to_parquet("rows.parquet")
    study("m", WEAK, "features=auto", "data.time=day")
    study("m", WEAK, "features=auto", "data.drop=[a]")
    for file in ("rows.csv", "rows.parquet"):
        refusal = cli("promote", "m", f"data.path={file}").out
        assert "only 0 rows" in refusal and "data.path=FILE" not in refusal


def test_a_version_whose_rows_are_unknown_needs_the_users_word(study, cli, table, store):
    study("m", WEAK)
    study("m", "logistic")
    table(300, seed=1).to_csv("fresh.csv", index=False)
    for record in store.glob("mlruns/**/*.zip"):  # as harness 0.1 left a version
        record.unlink()
    assert "only 0 rows" in cli("promote", "m", "data.path=rows.csv").out
    shutil.rmtree(store / ".harness")
    for words in ([], ["data.path=fresh.csv"]):
        assert cli("promote", "m", *words).status == 3
    assert "fresh=true" in cli("promote", "m", "data.path=fresh.csv").out
    assert cli("promote", "m", "data.path=fresh.csv", "fresh=true").status == 0


@pytest.mark.parametrize("seed", range(3))
def test_rows_are_recognised_after_saving_has_rounded_them(seed):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.lognormal(size=(4000, 12)) * 10.0 ** random.integers(-9, 9, 12))
    X = X.add_prefix("x").mask(random.random(X.shape) < 0.05)
    known = RowFingerprints.of(X[:2000], np.zeros(2000))
    saved = pd.read_csv(io.StringIO(X.to_csv(index=False, float_format="%.6g")))
    assert known.equal_rows(saved).tolist() == [True] * 2000 + [False] * 2000


@pytest.mark.parametrize("levels", [2, 6])
def test_a_coarse_training_table_is_told_from_a_new_sample(levels):
    random = np.random.default_rng(levels)
    X, y = (
        pd.DataFrame(random.integers(0, levels, (1500, 3)), dtype=float).add_prefix("x"),
        random.integers(0, 2, 1500),
    )
    known = RowFingerprints.of(X[:1000], y[:1000])
    assert known.is_coarse
    assert known.counted_rows(X[:1000], y[:1000]).all()
    assert known.counted_rows(X, y).sum() == 1000
    assert not known.counted_rows(X[1000:], y[1000:]).any()
    if levels == 6:  # with fewer, no model can tell one row from its many equals
        assert known.counted_rows(X[:500], y[:500]).all()


@pytest.mark.slow
def test_two_promotions_at_once_leave_one_champion_and_one_history(study, cli, client):
    study("m", WEAK)
    study("fair", "logistic", "data.drop=[a]")
    study("good", "logistic")
    cli("promote", "fair", "to=copy", "force=true")
    assert aliases(client, "copy") == {"champion": 1}
    commands = [
        subprocess.Popen([sys.executable, "-m", "harness", "promote", name, "to=m", "force=true"])
        for name in ("fair", "good")
    ]
    assert [command.wait(120) for command in commands] == [0, 0]
    for champion in (3, 2, 1):
        assert aliases(client)["champion"] == champion
        cli("rollback", "m")


def test_list_leaves_scikit_learn_unloaded(store):
    code = "import sys, harness.cli.main as m; m.main(['list']); print('sklearn' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout.startswith("No studies")
    assert done.stdout.endswith("False\n")
