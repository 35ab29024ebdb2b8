import json
import os

import pytest
import yaml

PIMA = ("data=pima", "model=tree", "search.trials=2", "log.trials=best")


def test_help_lists_groups_and_commands(cli):
    done = cli("--help")
    assert done.status == 0
    assert all(word in done.out for word in ("titanic_rf", "xgb", "halving", "predict", "--cfg"))
    assert "model=" in cli("predict", "--help").out


def test_cfg_prints_the_config_and_runs_nothing(cli, store):
    config = yaml.safe_load(cli("experiment=titanic_rf", "seed=3", "--cfg", "job").out)
    assert (config["seed"], config["data"]["target"]) == (3, "Survived")
    assert not (store / ".harness").exists()


def test_a_name_that_the_terminal_cannot_show_is_escaped(command, store):
    (store / "experiments").mkdir()
    (store / "experiments/mine.YAML").write_text("data: {target: größe}", "utf-8")
    done = command("experiment=mine", "--cfg", env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert done.status == 0, done.err
    assert r"gr\xf6\xdfe" in done.out


def test_a_sweep_runs_a_study_for_each_value(cli):
    done = cli("-m", *PIMA, "seed=1,2", "--json")
    first, second = map(json.loads, done.out.splitlines())
    assert first["study"] != second["study"]
    listed = cli("list", "--json").json["studies"]
    for found in ([first, second], listed):
        assert [(one["model"], one["seed"]) for one in found] == [("tree", 1), ("tree", 2)]
    assert first["trials"][0]["folds"] != second["trials"][0]["folds"]


@pytest.mark.parametrize(
    ("word", "hint"),
    [
        ("data.target=diabetis", "'diabetes'"),
        ("data.path=missing.csv", "missing.csv"),
        ("metric=rocauc", "'roc_auc'"),
        ("metric=r2_score", "r2"),
        ("model.tree.params.max_dept=3", "max_depth"),
        ("model.tree.params.max_depth=9..3", "3..9"),
        ("cv=loo", "accuracy"),
        ("threshold=yuden", "youden"),
        ("search.sampler.n_startup=3", "n_startup"),
        ("log.curve=max_dpth", "max_depth"),
        ("predcit", "predict"),
        ("--jsno", "--json"),
        ("--config-name", "experiment=NAME"),
    ],
)
def test_wrong_input_exits_2_before_any_fit(cli, store, word, hint):
    done = cli(word, *PIMA) if "=" not in word else cli(*PIMA, word)
    assert (done.status, done.out) == (2, "")
    assert hint in done.err
    assert not (store / ".harness" / "ledger.db").exists()
