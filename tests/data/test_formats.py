"""A cell means the same to a model whichever format, zone or script it arrives in."""

import pickle
from datetime import datetime

import numpy as np
import pandas as pd
import pytest

from harness.evaluation.problem import Problem
from harness.features.schema import Schema
from harness.io.request import Request
from harness.io.table import native, read_batches, read_table
from harness.settings.data import DataSettings, ReadingSettings
from harness.settings.experiment import Experiment

ROWS = 60
SAVERS = {
    "a.csv": lambda frame, path: frame.to_csv(path, index=False),
    "a.parquet": lambda frame, path: frame.to_parquet(path),
    "a.jsonl": lambda frame, path: frame.to_json(
        path, orient="records", lines=True, date_format="iso"
    ),
}


def moments(random):
    return pd.Timestamp("2023-01-01") + pd.to_timedelta(random.integers(0, 6e7, ROWS), "s")


def random_table(seed):
    """Make a column of each kind and flavour, with some blanks in most."""
    random = np.random.default_rng(seed)
    zone = random.choice(["Asia/Tokyo", "Asia/Kolkata", "America/New_York", "Europe/London", "UTC"])
    words = ["red", "été", "ox,", '"big"', "日本", "12", "cart"]
    frame = pd.DataFrame(
        {
            "amount": (random.normal(size=ROWS) * 10.0 ** random.integers(0, 9)).round(2),
            "count": pd.array(random.integers(-5, 5, ROWS), "Int64"),
            "wait": pd.to_timedelta(random.integers(0, 200_000, ROWS), "s"),
            "flag": pd.array(random.random(ROWS) < 0.5, "boolean"),
            "zip": random.choice(["02134", "10001", "00501"], ROWS),
            "label": random.choice(["a b", "Ünï", "x,y", "1.50"], ROWS),
            "grade": random.choice([0.1, 1.5, 2], ROWS).astype("float32"),
            "opened": moments(random).floor("D").to_period("Q").to_timestamp(),
            "remark": [" ".join(random.choice(words, 6)) for _ in range(ROWS)],
            "day": moments(random).date,
            "seen": moments(random),
            "sent": moments(random).tz_localize("UTC").tz_convert(str(zone)),
            "rang": moments(random).time,
        }
    )
    return frame.mask(random.random(frame.shape) < 0.1)


def conformed(schema, path):
    written = [name for name, column in schema.columns.items() if column.needs_text]
    request = Request(ReadingSettings(), schema.features, written, streaming=True)
    (batch,) = read_batches(str(path), "input", request)
    return schema.conform(batch.apply(native))


@pytest.mark.parametrize("seed", range(6))
def test_any_cell_reads_alike_from_every_format(tmp_path, seed):
    frame = random_table(seed)
    for name, save in SAVERS.items():
        save(frame, tmp_path / name)
    source = tmp_path / list(SAVERS)[seed % 2]
    types = {"grade": "category", "opened": "category"}
    table = read_table(DataSettings(path=str(source), types=types))
    kinds = ["numeric"] * 3 + ["category"] * 5 + ["text"] + ["date"] * 3 + ["time"]
    assert list(table.schema.kinds.values()) == kinds
    assert table.frame["sent"].equals(frame["sent"].dt.tz_localize(None).dt.as_unit("us"))
    for name, save in SAVERS.items():
        pd.testing.assert_frame_equal(conformed(table.schema, tmp_path / name), table.frame)
        row = np.random.default_rng(seed).integers(ROWS)
        save(frame.iloc[[row]], tmp_path / f"one{name}")
        alone = conformed(table.schema, tmp_path / f"one{name}").set_axis([row])
        pd.testing.assert_frame_equal(alone, table.frame.iloc[[row]])
    pd.testing.assert_frame_equal(table.schema.conform(table.frame), table.frame)


def schema_of(cells):
    return read_table(DataSettings(), pd.DataFrame({"x": cells})).schema


def parsed(schema, cells):
    return schema.conform(pd.DataFrame({"x": cells}))["x"].tolist()


@pytest.mark.parametrize(
    "zone", ["Asia/Tokyo", "Europe/Berlin", "Europe/London", "America/Chicago", "Australia/Sydney"]
)
def test_times_are_local_with_any_offset_or_none(zone):
    times = pd.date_range("2023-01-01", periods=1500, freq="11h", tz=zone)
    schema, later = schema_of(times[:800].astype(str)), times[800:]
    utc, local = later.tz_convert("UTC"), later.tz_localize(None)
    for cells in (
        *(later, later.astype(str), later.to_pydatetime(), local, local.astype(str)),
        *(utc, utc.strftime("%Y-%m-%dT%H:%M:%SZ"), utc.as_unit("ms").asi8),
        later.tz_convert("Asia/Kolkata").astype(str),
    ):
        assert parsed(schema, cells) == local.tolist()


def test_a_winter_of_training_reads_summer_times_as_local():
    winter = pd.date_range("2024-01-01", periods=50, tz="Europe/Paris")
    noon = [datetime(2024, 7, 1, 12)]
    assert parsed(schema_of(winter.astype(str)), ["2024-07-01T12:00+02:00"]) == noon
    assert parsed(schema_of(winter), ["2024-07-01T10:00Z"]) == noon
    fixed = pd.date_range("2024-01-01", periods=50, freq="W", tz="Africa/Lagos")
    assert parsed(schema_of(fixed.astype(str)), ["2024-07-01T13:00+02:00"]) == noon


def test_training_without_a_zone_or_with_many_keeps_the_hour_as_written():
    many = ["2024-01-01T09:00+09:00", "2024-01-01T10:00-05:00", "2024-01-02T11:00+01:00"]
    for training in (many, [cell[:16] for cell in many]):
        assert [time.hour for time in parsed(schema_of(training), many)] == [9, 10, 11]
    zoned = pd.date_range("2024-01-01 09:00", periods=1, tz="Asia/Tokyo")
    assert parsed(schema_of(training), zoned)[0].hour == 9


def test_rows_are_ordered_by_their_instants_and_keep_their_local_times():
    utc = pd.date_range("2024-01-01", periods=100, freq="h", tz="UTC")
    times = [time.tz_convert(["Asia/Tokyo", "America/Lima"][i % 2]) for i, time in enumerate(utc)]
    frame = pd.DataFrame({"At": map(str, times), "y": np.arange(100) / 3})[::-1]
    data = DataSettings(target="y", time="at")
    problem = Problem.of(read_table(data, frame), Experiment(data=data))
    assert problem.y.tolist() == sorted(frame["y"])
    assert problem.X["At"].dt.hour.tolist() == [time.hour for time in times]


def test_format_1_goes_on_reading_times_in_utc_and_labels_by_case_alone():
    schema = object.__new__(Schema)
    state = dict.fromkeys(["lenient", "decimal_commas", "blank_labels", "written_names"], ())
    state |= {"kinds": {"x": "date", "c": "category"}, "levels": {"c": ("A1",)}, "missing": ("",)}
    schema.__setstate__(state | {"booleans": ("no", "yes"), "thousands": {}, "dayfirst": {}})
    rows = pd.DataFrame(
        {"x": ["2024-01-01T09:00+09:00", "2024-01-01 09:00"], "c": ["a1", "A\uff11"]}
    )
    found = pickle.loads(pickle.dumps(schema)).conform(rows)
    assert (found["x"].dt.hour.tolist(), found["c"].tolist()) == ([0, 9], ["A1", "A\uff11"])
    assert schema.spelt(True) == "yes"


@pytest.mark.parametrize("spelling", ["%H:%M:%S", "%I:%M:%S %p", "%H.%M.%S", "%H:%M:%S.%f"])
def test_times_of_day(read_column, spelling):
    seconds = np.arange(0, 86_400, 997)
    table = read_column(pd.to_datetime(seconds, unit="s").strftime(spelling))
    assert table.schema.kinds["x"] == "time"
    assert table.frame["x"].tolist() == seconds.tolist()
    assert parsed(table.schema, ["9:30", "12 am", "3PM", "1900-01-01 00:01"]) == [
        34200,
        0,
        54000,
        60,
    ]
    assert parsed(table.schema, [0.25, 0.5]) == [21_600, 43_200]


def test_ratios_are_no_times(read_column):
    assert read_column(["1:10", "1:20", "1:50"] * 9 + ["1:100"]).schema.kinds["x"] == "category"


@pytest.mark.parametrize("first", [45322, 20240131, 1706659200, 1706659200000])
@pytest.mark.parametrize("name", ["order_date", "OrderDate", "shipdate", "created_at", "day"])
def test_numbers_under_a_name_for_dates(read, name, first):
    table = read(f"{name},x\n{first},1\n,2\n0,3\n{first},4\n")
    assert table.frame[name].dropna().tolist() == [datetime(2024, 1, 31)] * 2


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        *[(name, 45322) for name in ("salary", "sales_to_date", "cost_per_day", "candidate")],
        *[("day", 31), ("date", 2024), ("order_date", 20241399), ("time", 12_000)],
    ],
)
def test_other_numbers_stay_numbers(read, name, cell):
    assert read(f"{name},x\n{cell},1\n{cell - 1},2\n").schema.kinds[name] == "numeric"


def test_milliseconds_around_1970():
    born = pd.to_datetime(["1970-02-01", "1970-01-01", "1969-12-01", "1985-05-05"])
    assert parsed(schema_of(born), born.as_unit("ms").asi8) == born.tolist()


@pytest.mark.parametrize(
    "cells",
    [
        ["12", "-3.5", "1,200.25"],
        ["2024-01-31", "2024/02/01 14:05"],
        ["14:05", "9:00"],
        ["A1", "B2"],
    ],
)
def test_full_width_characters_are_the_usual_ones(cells):
    wide = ["".join(chr(ord(c) + 0xFEE0) if c != " " else "\u3000" for c in cell) for cell in cells]
    expected = parsed(schema_of(cells), cells)
    assert parsed(schema_of(cells), wide) == expected
    assert parsed(schema_of(cells * 2 + wide), wide) == expected


def test_other_scripts(read_column):
    assert read_column(["١٢", "३"]).frame["x"].tolist() == [12, 3]
    assert read_column(["2024年1月31日", "2024年12月1日"]).frame["x"].dt.month.tolist() == [1, 12]
    assert read_column(["10²", "10³"]).schema.kinds["x"] == "category"
