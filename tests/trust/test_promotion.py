import shutil
import subprocess
import sys

import pandas as pd
import pytest
from mlflow import MlflowClient

from harness.stats.unseen import Learnt, unseen_rows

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


def test_a_model_that_trained_on_its_holdout_needs_fresh_rows(study, cli, table, store):
    study("m", WEAK)
    study("m", "tree", "refit=all")
    for words in ([], ["data.path=rows.csv"]):
        done = cli("promote", "m", *words)
        assert done.status == 3
        assert "only 0 row(s)" in done.out
    table(seed=2).assign(y="perhaps").to_csv("wrong.csv", index=False)
    assert "'perhaps'" in cli("promote", "m", "data.path=wrong.csv").err

    pd.concat([table(300, seed=1), table()]).to_csv("fresh.csv", index=False)
    evidence = cli("promote", "m", "data.path=fresh.csv", "margin=1", "--json").json["evidence"]
    assert evidence["rows"] == 300
    shutil.rmtree(store / ".harness")  # as on a teammate's machine
    assert "lacks the rows" in cli("promote", "m").out
    table(300, seed=1).to_csv("fresh.csv", index=False)
    assert cli("promote", "m", "data.path=fresh.csv").status == 0


@pytest.mark.parametrize("seed", range(3))
def test_unseen_rows_are_those_outside_both_training_sets(pose, table, seed):
    whole = table(300, seed)
    first, reseeded = pose(whole), pose(whole, seed=9)
    other_table = pose(whole.iloc[100:].sample(frac=1, random_state=seed).drop(columns="c"))
    for second in (reseeded, other_table):
        learnt = [Learnt(problem, problem.train) for problem in (first, second)]
        trained = {
            tuple(row) for one in learnt for row in one.problem.X[["a", "b"]].values[one.rows]
        }
        expected = [
            i for i, row in enumerate(first.X[["a", "b"]].values) if tuple(row) not in trained
        ]
        assert unseen_rows(first, learnt).tolist() == expected != []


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
