"""Numbers, dates, labels and missing values, however they are spelt."""

import random
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from harness.errors import DataError

NAN = np.nan


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", " ", "?", "NA", "NULL", "n/a", "None", "#DIV/0!", "2"], [1, *[NAN] * 7, 2]),
        ([" $32,370.00 ", " $(4,533.75)", " $-   ", "-$2"], [32370, -4533.75, 0, -2]),
        (["1.234,50 €", "12,00 €", "1.000 €"], [1234.5, 12, 1000]),
        (["12.3%", "7 %", "-0.5%"], [0.123, 0.07, -0.005]),
        (["1,234", "1,234,567"], [1234, 1234567]),
        (["1,234", "2,5"], [1.234, 2.5]),
        (["1\xa0234,5", "1'000", "12,34,567"], [1234.5, 1000, 1234567]),
        (["\u22125", "5-", "(5)", "+5", "5e-1"], [-5, -5, -5, 5, 0.5]),
        (["1", "inf", "-Infinity", "1e999"], [1, NAN, NAN, NAN]),
    ],
)
def test_numbers(read_column, cells, expected):
    table = read_column(cells)
    assert table.schema.kinds["x"] == "numeric"
    np.testing.assert_array_equal(table.frame["x"], expected)


@pytest.mark.parametrize("seed", range(10))
def test_formatted_amounts_come_back_exactly(read_column, seed):
    rng = random.Random(seed)
    amounts = [round(rng.uniform(-1, 1) * 10 ** rng.randrange(9), 2) for _ in range(40)]
    marks = str.maketrans(",.", rng.choice([",.", ".,", " ,", "'."]))
    form = rng.choice(["{}", "${}", "{} €"])
    cells = [form.format(f"{amount:,.2f}".translate(marks)) for amount in amounts]
    assert read_column(cells).frame["x"].tolist() == amounts


def test_a_comma_that_fits_both_readings_is_refused(read_column):
    cells = ["950", "1,234", "12,500"]
    with pytest.raises(DataError, match=r"'x' has '1,234' in data row 2.*data\.decimal"):
        read_column(cells)
    assert read_column(cells, decimal="point").frame["x"].tolist() == [950, 1234, 12500]
    assert read_column(cells, thousands=",").frame["x"].tolist() == [950, 1234, 12500]
    assert read_column(cells, decimal="comma").frame["x"].tolist() == [950, 1.234, 12.5]


def test_other_columns_settle_a_mark_and_the_user_is_told(read):
    table = read("a;b\n1.234;2,5\n950;3,75\n")
    assert table.frame["a"].tolist() == [1234, 950]
    assert "'.' marks thousands in: a (data.decimal)." in table.notes


def test_mixed_currencies_are_pointed_out(read_column):
    assert "Different currencies" in read_column(["$5", "€6"]).notes[0]
    assert "Different currencies" not in read_column(["$5", "6"]).notes[0]


def test_a_stray_word(read_column):
    cells = [*map(str, range(0, 60, 2)), "unknown"]
    with pytest.raises(DataError, match=r"'unknown' in data row 31.*data\.types\.x=numeric"):
        read_column(cells)
    for keys in ({"missing": "unknown"}, {"types": {"x": "numeric"}}):
        assert read_column(cells, **keys).frame["x"].isna().tolist() == [False] * 30 + [True]
    assert read_column(cells, types={"x": "category"}).frame["x"].iloc[-1] == "unknown"


def test_grades_and_codes_are_labels(read_column):
    assert read_column(["0", "1", "2", "3+"] * 5).schema.columns["x"].levels == (
        "0",
        "1",
        "2",
        "3+",
    )
    assert read_column(["02134", "10001"] * 5).schema.columns["x"].levels == ("02134", "10001")


def test_a_number_can_mean_missing(read_column):
    table = read_column(["1.5", "-200", "-200.0"], missing=[-200])
    np.testing.assert_array_equal(table.frame["x"], [1.5, NAN, NAN])


def test_none_and_na_are_not_lost_silently(read_column):
    assert read_column(["None", "Low", "High"]).frame["x"].notna().all()
    assert read_column(["NA", "EU", "AS"]).frame["x"].notna().all()
    assert read_column(["NA", "EU", "AS"], missing="NA").frame["x"].isna().sum() == 1
    table = read_column(["NA", "red", "blue"])
    assert table.frame["x"].isna().sum() == 1
    assert table.notes == ("'NA' is read as missing in: x (data.keep).",)
    assert read_column(["NA", "red", "blue"], keep="NA").frame["x"].notna().all()


def test_labels_merge_into_their_commonest_spelling(read_column):
    cells = ["yes", "Yes", " Yes ", "NO", "no", "no"]
    assert read_column(cells).frame["x"].tolist() == ["Yes"] * 3 + ["no"] * 3
    assert read_column(cells, exact="x").frame["x"].tolist() == cells


@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d.%m.%y", "%m-%d-%y"),
        *("%d %b %Y", "%d-%b-%y", "%B %d, %Y", "%a, %d %b %Y", "%d%b%Y", "%Y.%m.%d"),
        *("%Y-%m-%dT%H:%M:%SZ", "%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M:%S %p", "%d/%m/%y %I:%M %p"),
    ],
)
def test_dates(read_column, spelling):
    step = timedelta(days=47, minutes=611 if "%M" in spelling else 0)
    dates = [datetime(1998, 1, 2) + i * step for i in range(30)]
    assert read_column([date.strftime(spelling) for date in dates]).frame["x"].tolist() == dates


def test_unpadded_dates_and_time_zones(read_column):
    table = read_column(["1/2/2024 3:04", "1/31/2024", "2024-03-01T12:00:00+02:00", ""])
    expected = pd.to_datetime(["2024-01-02 03:04", "2024-01-31 00:00", "2024-03-01 12:00", None])
    np.testing.assert_array_equal(table.frame["x"], expected)


def test_dates_that_fit_both_orders(read_column):
    cells = ["01/02/2024", "03/04/2024"]
    assert "Ambiguous" in read_column(cells).notes[0]
    assert read_column(cells, dayfirst=True).frame["x"].dt.month.tolist() == [2, 4]
    assert read_column(cells, dayfirst=False).frame["x"].dt.month.tolist() == [1, 3]
    with pytest.raises(DataError, match=r"'x'.*data\.dayfirst"):
        read_column(cells, time="x")


def test_dates_in_both_orders_are_refused(read_column):
    with pytest.raises(DataError, match="'01/31/2024' in data row 3"):
        read_column(["30/01/2024", "29/01/2024", "01/31/2024"])


def test_numbers_become_dates_on_request(read_column):
    for cells in (["45322", "45323"], ["20240131", "20240201"]):
        days = read_column(cells, types={"x": "date"}).frame["x"]
        assert days.tolist() == [datetime(2024, 1, 31), datetime(2024, 2, 1)]
    assert "=date" in read_column(range(45000, 45100, 7)).notes[0]


def test_versions_are_not_dates(read_column):
    assert read_column(["1.2.10", "1.3.11"] * 3).schema.kinds["x"] == "category"


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["1", "2.0", "1"], [1, 2, 1]),
        (["true", "FALSE", "True"], [True, False, True]),
        (["Yes", "yes ", "Yes", "No"], ["Yes", "Yes", "Yes", "No"]),
        (["0.5", "2"], [0.5, 2.0]),
    ],
)
def test_the_target_keeps_the_users_labels(read, cells, labels):
    table = read("x,y\n" + "".join(f"{i},{cell}\n" for i, cell in enumerate(cells)), target="y")
    assert repr(table.frame["y"].tolist()) == repr(labels)
    assert "y" not in table.schema.kinds


@pytest.mark.parametrize(
    "labels",
    [("01", "02"), ("1.50", "2"), ("0.0", "1.0"), ("+1", "-1"), ("TRUE", "FALSE"), (" a ", "b  c")],
)
def test_the_targets_spellings_are_remembered(read, labels):
    table = read("x,y\n" + "".join(f"{i},{labels[i % 2]}\n" for i in range(8)), target="y")
    assert tuple(table.schema.spelt(label) for label in table.frame["y"][:2]) == labels


def test_a_space_after_every_separator_is_not_part_of_a_label(read):
    assert read("x, z, y\n1, 2, no\n3, 4, yes\n", target="y").schema.spelt("no") == "no"


@pytest.mark.parametrize(
    ("usual", "other"), [("a b", "a  b"), ("a", "a "), ("a", "A"), ("1.5", "1.50"), ("1", "1.0")]
)
def test_merged_labels_are_named_and_can_be_kept_apart(read, usual, other):
    text = "x,y\n" + "".join(f"{i},{cell}\n" for i, cell in enumerate([usual, usual, other, 7]))
    table = read(text, target="y")
    assert table.frame["y"].nunique() == 2
    assert f"reading {other!r} as {usual!r}, in: y (data.exact)" in table.notes[0]
    assert read(text, target="y", exact="y").frame["y"].tolist() == [usual, usual, other, "7"]
