"""Which columns are features."""

import numpy as np
import pandas as pd
import pytest

from harness.data.target import infer_target
from harness.errors import ConfigError
from harness.evaluation.problem import Problem
from harness.io.table import read_table
from harness.settings.data import DataSettings
from harness.settings.experiment import Experiment

SHUFFLED = np.random.default_rng(0).permutation(5000)[:60]


def test_titanic():
    table = read_table(DataSettings(path="harness:titanic", target="survived"))
    kinds = [table.schema.kinds[name] for name in ("PassengerId", "Name", "Ticket", "Cabin", "Age")]
    assert kinds == ["ignored", "text", "category", "category", "numeric"]
    assert (table.id_column, table.target) == ("PassengerId", "Survived")


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("customer_id", SHUFFLED, "ignored"),
        ("CUSTOMERID", SHUFFLED, "ignored"),
        ("instant", range(1, 61), "ignored"),
        ("Unnamed: 0", SHUFFLED, "ignored"),
        ("token", [f"a{n}-x" for n in SHUFFLED], "ignored"),
        ("same", [3] * 60, "ignored"),
        ("nothing", [None] * 60, "ignored"),
        ("amount_paid", SHUFFLED, "numeric"),
        ("weight", SHUFFLED / 7, "numeric"),
        ("price_index", SHUFFLED, "numeric"),
        ("year", range(1960, 2020), "numeric"),
        ("store_id", SHUFFLED % 5, "numeric"),
        ("wait", pd.to_timedelta(SHUFFLED % 9, "h"), "numeric"),
        ("raw", [b"a", b"b"] * 30, "category"),
        ("cut", pd.Series(["a\ud83d", "b"] * 30, dtype=object), "category"),
        ("ticked", ["x", None] * 30, "category"),
        ("flag", [True, False] * 30, "category"),
        ("grade", pd.Categorical([1, 2, 3] * 20), "category"),
        ("seen", pd.date_range("2024-01-01", periods=60, tz="Europe/Paris"), "date"),
    ],
)
def test_kinds(name, values, kind):
    frame = pd.DataFrame({name: values, "x": [1, 2, 4] * 20, "y": [0, 1] * 30})
    before = frame.copy()
    table = read_table(DataSettings(target="y"), frame)
    assert table.schema.kinds == {name: kind, "x": "numeric"}
    assert kind != "ignored" or name in table.notes[-1]
    pd.testing.assert_frame_equal(frame, before)


def test_a_counter_that_is_the_only_feature_stays(read_column):
    assert read_column(range(50)).schema.features == ["x"]


def test_types_of_a_column_with_dots_in_its_name(read):
    table = read("a.b,y\n1,2\n3,5\n", types={"a": {"b": "category"}})
    assert table.schema.kinds["a.b"] == "category"


def test_given_roles_win(read):
    rows = "".join(f"{i:03},{i},{i},g{i % 3},{i % 2},{i % 4}\n" for i in range(30))
    keys = {"id": "Key", "time": "day", "group": "shop", "drop": "old", "types": {"n": "numeric"}}
    table = read("key,day,n,shop,old,num\n" + rows, target="num > 0", **keys)
    assert table.schema.features == ["day", "n", "num"]
    assert (table.id_column, table.target) == ("key", None)
    assert table.frame["key"][7] == "007"


def test_a_dropped_column_is_never_refused(read_column):
    assert read_column(["1,234", "2,345"], drop="x").schema.features == []


def test_a_dropped_column_is_not_part_of_a_target_whose_name_contains_it(read):
    rows = "".join(f"{age},{i % 3},{i}\n" for i, age in enumerate(["oops", *range(20, 50)]))
    assert read("age,x,wage\n" + rows, target="wage", drop="age").schema.features == ["x"]


@pytest.mark.parametrize("key", ["group", "time"])
def test_groups_and_times_split_alike_however_they_are_typed(key):
    frame = pd.DataFrame({"Shop Day": SHUFFLED % 20, "x": SHUFFLED / 7, "y": [0, 1] * 30})

    def problem(name):
        data = DataSettings(target="y", **{key: name})
        return Problem.of(read_table(data, frame), Experiment(data=data))

    assert problem("shop_day").fingerprint == problem("Shop Day").fingerprint


@pytest.mark.parametrize(
    ("labels", "given", "positive"), [("aA", "a", "a"), ("aA", "A", "A"), ("ab", "A", "a")]
)
def test_case_counts_in_the_positive_class_only_to_tell_labels_apart(labels, given, positive):
    target = infer_target(pd.Series([*labels * 2], name="y"), DataSettings(positive=given))
    assert target.classes[1] == positive


@pytest.mark.parametrize("key", ["id", "drop", "group", "time", "exact", "types"])
def test_a_wrong_name_gets_the_nearest(key):
    value = {"Tiket": "text"} if key == "types" else "Tiket"
    with pytest.raises(ConfigError, match=f"data.{key}: .*Did you mean 'Ticket'"):
        read_table(DataSettings(path="harness:titanic", **{key: value}))
