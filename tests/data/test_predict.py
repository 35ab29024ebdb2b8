"""`predict`, with a model that a real study stored."""

import shutil
import subprocess
import sys
from contextlib import chdir

import numpy as np
import pandas as pd
import pytest

from harness.settings.location import Location, StoreSettings


def customers(count, seed):
    rng = np.random.default_rng(seed)
    days = pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(0, 700, count), "D")
    return pd.DataFrame(
        {
            "id": [f"{n:07}" for n in rng.permutation(count)],
            "pay": rng.uniform(500, 9000, count).round(2),
            "zip": rng.choice(["02134", "10001", "00501"], count),
            "joined": days,
        }
    )


NEW = customers(40, seed=1)


@pytest.fixture(scope="module")
def trained(tmp_path_factory, empty_databases, workers):
    from harness.config.compose import compose_experiment
    from harness.study.progress import Progress
    from harness.study.run import run_study
    from harness.tracking.loading import load_model

    store = tmp_path_factory.mktemp("trained")
    shutil.copytree(empty_databases, store, dirs_exist_ok=True)
    table = customers(120, seed=0)
    table["gone"] = np.where(table["pay"] > 4000, "true", "false")
    table.to_csv(store / "shop.csv", index=False)
    words = [f"data.path={store}/shop.csv", "data.target=gone", f"store={store}", "name=shop"]
    experiment = compose_experiment([*words, "model=logistic", "search=defaults", "cv.folds=2"])
    with chdir(store):
        run_study(experiment, workers, Progress(quiet=True), None)
    return store, load_model(Location.of(StoreSettings(store=str(store))), "shop")


@pytest.fixture
def predict(cli, trained):
    return lambda *words: cli("predict", "model=shop", f"store={trained[0]}", *words)


def written():
    return pd.read_csv("predictions.csv", dtype={"id": str, "gone": str})


SAVERS = {
    "new.csv": lambda path: NEW.to_csv(path, index=False),
    "german.csv": lambda path: NEW.to_csv(path, sep=";", decimal=",", date_format="%d.%m.%Y"),
    "new.xlsx": lambda path: NEW.iloc[:, ::-1].to_excel(path, index=False),
    "new.parquet": lambda path: NEW.set_index("id").to_parquet(path),
    "new.jsonl": lambda path: NEW.to_json(path, orient="records", lines=True, date_format="iso"),
}


@pytest.mark.parametrize("name", SAVERS)
def test_the_same_rows_saved_any_way_predict_alike(predict, trained, name):
    SAVERS[name](name)
    assert predict(f"input={name}", "probabilities=true", "--json").json["rows"] == 40
    answers, model = written(), trained[1]
    assert list(answers) == ["id", "gone", "p_False", "p_True"]
    assert answers["id"].tolist() == NEW["id"].tolist()
    assert answers["gone"].tolist() == [str(label).lower() for label in model.predict(NEW)]
    np.testing.assert_allclose(answers["p_True"], model.predict_proba(NEW)[:, 1], atol=1e-12)


def test_a_long_file_keeps_its_rows_when_it_turns_irregular(predict, trained, store):
    rows = customers(1000, seed=2).sample(120_000, replace=True, random_state=0)
    rows.iloc[-1, 3] = pd.NaT
    (store / "long.csv").write_text(rows.to_csv(index=False).removesuffix(",\n") + "\n")
    assert predict("input=long.csv", "probabilities=true").status == 0
    assert written()["id"].tolist() == rows["id"].tolist()
    np.testing.assert_allclose(written()["p_True"], trained[1].predict_proba(rows)[:, 1], atol=1e-9)


def test_without_ids_an_empty_row_keeps_its_place(predict, store):
    (store / "new.csv").write_text("pay,zip,joined\n600,02134,\n,,\n8000,10001,\n,,\n")
    assert "no ids" in predict("input=new.csv").err
    assert list(written()) == ["gone"]
    assert written()["gone"][[0, 2]].tolist() == ["false", "true"]
    assert len(written()) == 4


def test_reading_keys_settle_what_one_row_leaves_open(predict, store):
    (store / "new.csv").write_text('id,pay,zip,joined\n1,"8,000",02134,01/02/2024\n')
    assert "data.decimal" in predict("input=new.csv").err
    assert "data.dayfirst" in predict("input=new.csv", "data.decimal=point").err
    for mark, answer in [("point", "true"), ("comma", "false")]:
        assert predict("input=new.csv", f"data.decimal={mark}", "data.dayfirst=true").status == 0
        assert written()["gone"].tolist() == [answer]


def test_refusals_write_nothing(predict, store):
    NEW.drop(columns="pay").to_csv("new.csv", index=False)
    before = {path: path.read_bytes() for path in store.iterdir()}
    for words, cause in [
        (["input=new.csv"], "'pay'"),
        (["input=new.csv", "output=./new.csv"], "is the input"),
        (["input=nwe.csv"], "Did you mean 'new.csv'"),
    ]:
        done = predict(*words)
        assert (done.status, cause in done.err) == (2, True)
    assert {path: path.read_bytes() for path in store.iterdir()} == before


def test_a_process_that_stops_reading_early_exits_cleanly(tmp_path):
    customers(1000, seed=3).sample(300_000, replace=True).to_csv(tmp_path / "long.csv")
    script = """
from harness.io.table import Request, read_batches
from harness.settings.data import ReadingSettings
for batch in read_batches("long.csv", "input", Request(ReadingSettings(), streaming=True)):
    raise SystemExit(2 if len(batch) < 300_000 else 1)
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path, timeout=30).returncode == 2
