"""Columns of times of day: 14:05, 14:05:33.2, 2:05 PM and 14.05.33."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from harness.features.columns.base import MOSTLY, RETYPE, Column, Reading
from harness.features.columns.cells import (
    Distinct,
    as_series,
    holds_numbers,
    matches,
    sample,
    value_text,
)
from harness.features.columns.profile import ColumnProfile, profile_numbers

DAY = 86_400
_CLOCK = r"(?:[01]?\d|2[0-4]):[0-5]\d(?::[0-5]\d(?:[.,]\d+)?)?|(?:[01]\d|2[0-4])(?:\.[0-5]\d){2}"
_HALF = r" ?(?i:[ap]\.?m\.?)"
TIME = rf"(?:{_CLOCK})(?:{_HALF})?(?: ?(?:Z|[+-]\d\d:?\d\d))?|(?:0?[1-9]|1[0-2]){_HALF}"
_DATE_BEFORE = r"^(?:\d{4}-\d\d-\d\d[T ]|0 days )"  # from formats that have no type for a time


@dataclass(frozen=True, kw_only=True)
class Time(Column):
    """Times of day, as seconds since midnight."""

    kind: Literal["time"] = "time"

    @classmethod
    def detect(cls, cells: pd.Series, reading: Reading) -> tuple[Self, Any] | None:
        forced = cells.name in reading.forced
        if not forced:
            some = value_text(sample(cells), reading.missing).drop_null()
            if (pc.mean(matches(some, TIME)).as_py() or 0) < MOSTLY:
                return None
        values, stray = _read(cells, reading)
        # Among cells such as 25:10 or 1:100, the others are durations or ratios too.
        if not forced and cells[stray].astype("str").str.contains(r"\d:\d").any():
            return None
        column = cls(lenient=forced or bool(stray.any()))
        column.accepts_strays(cells, stray, reading)
        reading.notes.add("Times of day in", f"{RETYPE}=category", cells.name)
        return column, values

    def parse(self, cells: pd.Series, reading: Reading) -> Any:
        values, stray = _read(cells, reading)
        self.refuse_strays(cells, stray, "a time of day")
        return values

    def profile(self, values: pd.Series, ordered: bool) -> ColumnProfile:
        return profile_numbers(values)

    @staticmethod
    def encoder(values: pd.Series, auto: Any) -> Any:
        from harness.features.steps.encoders import TimeParts

        return TimeParts(circular="scaled" in auto.needs and "non_negative" not in auto.needs)


def _read(cells: pd.Series, reading: Reading) -> tuple[np.ndarray, np.ndarray]:
    """Return each cell's seconds since midnight, and whether it holds something else."""
    if holds_numbers(cells):
        numbers = cells.to_numpy("float64", na_value=np.nan)
        is_fraction = cells.between(0, 1).sum() == cells.count() and (cells % 1 > 0).any()
        stray = (numbers < 0) | (numbers > DAY)
        # A spreadsheet counts in days.
        return np.where(stray, np.nan, (numbers * DAY).round(3) if is_fraction else numbers), stray
    distinct = Distinct(cells, value_text(cells, reading.missing))
    text = pc.replace_substring_regex(distinct.text, _DATE_BEFORE, "")
    parts = pc.extract_regex(
        pc.if_else(matches(text, TIME), pc.replace_substring(text, ",", "."), None),
        r"^(?P<h>\d+)[:.]?(?P<m>\d*)[:.]?(?P<s>[\d.]*) ?(?P<half>[apAP]?)",
    )
    *numbers, half = (as_series(part) for part in parts.flatten())
    hours, minutes, seconds = (part.replace("", "0").astype(float) for part in numbers)
    hours = hours.where(half == "", hours % 12 + 12 * (half.str.lower() == "p"))
    return distinct.spread((3600 * hours + 60 * minutes + seconds).to_numpy())
