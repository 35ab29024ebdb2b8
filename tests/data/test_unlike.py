"""`predict` refuses rows that are unlike a model's training, and answers in the file's labels."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from harness.io.table import read_table
from harness.model.predictions import Predictions
from harness.model.profile import Profile, RowSample
from harness.settings.data import DataSettings


def homes(count, start=0):
    random = np.random.default_rng(start)
    return pd.DataFrame(
        {
            "income": random.lognormal(4, 1, count),
            "town": random.choice(["Ayr", "Bath", "Cork"], count),
            "odometer": 3.5 * np.arange(start, start + count),
            "customer": [f"c{n // 10}" for n in range(start, start + count)],
            "day": pd.Timestamp("2020") + pd.to_timedelta(np.arange(start, start + count), "h"),
            "refund": np.where(random.random(count) < 0.9, np.nan, random.normal(size=count)),
            "minor": random.uniform(20, 70, count),
            "noise": random.normal(size=count),
        }
    )


def formula(X):
    parts = [X["income"] / 100, 2 * (X["town"] == "Ayr"), X["odometer"] / 600, X["minor"] / 200]
    parts += [X["customer"].str.endswith(("1", "2", "3")) * 2, X["day"].dt.hour / 7]
    return Predictions(sum(part.fillna(0) for part in [*parts, 3 * X["refund"]]).to_numpy(float))


@pytest.fixture(scope="module")
def learnt():
    table = read_table(DataSettings(), homes(600))
    return table.schema, Profile.of(table.schema, table.frame, False, formula, np.arange(600))


def refused(learnt, rows):
    schema, profile = learnt
    sample = RowSample()
    for start in range(0, len(rows), 7000):
        sample.add(schema.conform(rows.iloc[start : start + 7000]))
    return [found.column for found in profile.check(schema, sample, formula) if found.serious]


def test_the_profile_holds_quantiles_shares_and_reliance(learnt):
    columns, training = learnt[1].columns, homes(600)
    assert columns["income"].quantiles[10] == pytest.approx(training["income"].median())
    assert columns["town"].shares == training["town"].value_counts(normalize=True).to_dict()
    assert sum(column.reliance for column in columns.values()) == pytest.approx(1)
    assert columns["noise"].reliance == 0 < columns["minor"].reliance < 0.01
    assert columns["town"].reliance > 0.1


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("income", lambda cells: cells * 100),
        ("income", lambda cells: cells / 100),
        ("income", lambda cells: cells * 0),
        ("income", lambda cells: cells.where(cells.index % 3 == 0)),
        ("town", lambda cells: cells.str[0]),
        ("town", lambda cells: None),
        ("day", lambda cells: None),
        ("odometer", lambda cells: cells * 100),
        ("minor", lambda cells: cells * 100),
    ],
)
def test_unlike_columns_are_refused_unless_rows_are_few(learnt, name, change):
    rows = homes(200, start=600)
    rows[name] = change(rows[name])
    assert refused(learnt, rows) == [name]
    assert refused(learnt, rows[:10]) == []


@pytest.mark.parametrize("count", [1, 30, 300, 30_000])
def test_ordinary_rows_pass(learnt, count):
    rows = homes(count, start=700)
    assert refused(learnt, rows) == []
    rows.loc[::7, ["income", "town"]] = 1e9, "Derry"
    rows.loc[::5, "day"] = None
    assert refused(learnt, rows.assign(income=rows["income"] * 2)) == []
    assert refused(learnt, rows.assign(noise=rows["noise"] * 1000, minor=None)) == []


def test_trouble_late_in_a_long_input(learnt):
    rows = homes(50_000, start=600)
    rows.loc[40_000:, "income"] *= 100
    assert refused(learnt, rows) == ["income"]


def test_blanks_count_where_they_are_read_as_a_label():
    table = read_table(DataSettings(), pd.DataFrame({"wall": ["None", "Brick", "Stone"] * 50}))
    column = table.schema.columns["wall"]
    profile = column.profile(table.frame["wall"], False)
    blank = table.schema.conform(pd.DataFrame({"wall": [None] * 50}))["wall"]
    assert column.mismatch(profile, blank, 1).cause == "blank"
    assert column.mismatch(profile, table.frame["wall"], 1) is None


def test_a_wide_table_costs_one_bounded_prediction():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 400))).add_prefix("x")
    table, calls = read_table(DataSettings(), frame), []

    def predict(X):
        calls.append(len(X))
        return Predictions(X["x7"].to_numpy())

    profile = Profile.of(table.schema, table.frame, False, predict, np.arange(50))
    assert len(calls) == 1 and calls[0] <= 3000
    assert profile.columns["x7"].reliance > 0.3 and profile.columns["x8"].reliance == 0


def test_the_command_refuses_and_spells_labels_as_the_file_did(cli):
    rows = homes(200)[["income", "noise"]]
    rows.assign(y=np.where(rows["income"] > 50, "1.50", "2.0")).to_csv("homes.csv", index=False)
    words = "model=logistic", "search=defaults", "cv.folds=2", "log.trials=best"
    assert cli("data.path=homes.csv", "data.target=y", *words).status == 0
    rows.assign(income=rows["income"] * 100).to_csv("cents.csv", index=False)

    done = cli("predict", "model=homes", "input=cents.csv")
    assert (done.status, "'income'" in done.err, "unlike=allow" in done.err) == (2, True, True)
    assert not Path("predictions.csv").exists()
    assert "'income'" in cli("predict", "model=homes", "input=cents.csv", "unlike=allow").err
    assert Path("predictions.csv").exists()
    assert cli("predict", "model=homes", "input=homes.csv").err == ""
    assert set(Path("predictions.csv").read_text().split()) == {"y", "1.50", "2.0"}
