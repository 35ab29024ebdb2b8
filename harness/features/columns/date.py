"""Columns of dates in their usual spellings."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from harness.features.columns.base import Column, Reading
from harness.features.columns.cells import (
    PLACEHOLDERS,
    Distinct,
    as_series,
    as_text,
    blanked,
    matches,
    sample,
)

DTYPE = "datetime64[us]"

_TIME = r"(?:(?:T|,? +)\d{1,2}:\d\d.{0,22})?"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]{0,6}\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th|\.)?"
_YEAR_FIRST = rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?{_TIME}|(?:19|20)\d\d-(?:0[1-9]|1[0-2])"
# 1.2.10 is a version, so a short year after dots needs a padded day and month.
_YEAR_LAST = rf"(?:\d\d?[-/.]\d\d?[-/.]\d{{4}}|\d\d?[-/]\d\d?[-/]\d\d|\d\d\.\d\d\.\d\d){_TIME}"
_NAMED_MONTH = (
    rf"(?:[A-Za-z]{{3,9}},? )?(?:{_DAY}[-/ ]?{_MONTH}[-/, ]*|{_MONTH}[-/ ]{_DAY}[-/, ]+)"
    rf"(?:\d{{4}}|\d\d){_TIME}|{_MONTH}[-/, ]+\d{{4}}"
)
DATE = f"{_YEAR_FIRST}|{_YEAR_LAST}|{_NAMED_MONTH}"
_PARTS = r"^(\d\d?)[-/.](\d\d?)[-/.]"


@dataclass(frozen=True, kw_only=True)
class Date(Column):
    """Dates, as naive timestamps; those with a time zone become UTC."""

    kind: Literal["date"] = "date"
    dayfirst: bool | None = None  # settles only what new cells leave open, such as 01/02/2024

    @classmethod
    def detect(cls, cells: pd.Series, reading: Reading) -> tuple[Self, Any] | None:
        column = cls(lenient=cells.name in reading.forced)
        if cells.dtype.kind == "M":
            return column, column.parse(cells, reading)
        if not (column.lenient or _looks_like_dates(cells, reading.missing)):
            return None
        written = WrittenDates(cells, reading.missing)
        known = column._order(written, reading)
        known = reading.consensus(_orders_of_column) if known is None else known
        dayfirst = written.likely_dayfirst() if known is None else known
        values, stray = written.read(dayfirst)
        if not column.accepts_strays(cells, stray, reading):
            return None
        if cells.name == reading.time:
            written.refuse_ambiguity(known)  # a wrong guess would score the past on the future
        if written.order_matters():
            column = replace(column, dayfirst=dayfirst)
            order = "day first" if dayfirst else "month first"
            doubt = "Ambiguous dates that fit both orders" if known is None else "Dates"
            reading.notes.add(f"{doubt} are read {order} in", "data.dayfirst", cells.name)
        return column, values

    def parse(self, cells: pd.Series, reading: Reading) -> Any:
        if cells.dtype.kind == "M":
            return cells.to_numpy() if cells.dtype == DTYPE else _naive(cells)
        written = WrittenDates(cells, reading.missing)
        dayfirst = self._order(written, reading)
        written.refuse_ambiguity(dayfirst)
        values, stray = written.read(bool(dayfirst))
        self.refuse_strays(cells, stray, "a date")
        return values

    def following(self, cells: pd.Series, reading: Reading) -> Self:
        if cells.dtype.kind == "M":
            return self
        return replace(self, dayfirst=self._order(WrittenDates(cells, reading.missing), reading))

    @staticmethod
    def encoder(values: pd.Series, auto: Any) -> Any:
        from harness.features.steps.encoders import DateParts, ForecastDateParts

        parts = ForecastDateParts if auto.context.ordered else DateParts
        return parts(circular="scaled" in auto.needs and "non_negative" not in auto.needs)

    def _order(self, written: "WrittenDates", reading: Reading) -> bool | None:
        """Ask the user's settings, the cells and the training file whether the day comes first."""
        opinions = (reading.dayfirst, written.proven_dayfirst(), self.dayfirst)
        return next((opinion for opinion in opinions if opinion is not None), None)


class WrittenDates(Distinct):
    """A column of text or serial numbers that may hold dates."""

    def __init__(self, cells: pd.Series, missing: Collection[str]) -> None:
        super().__init__(cells, blanked(as_text(cells), {*missing, *PLACEHOLDERS}))
        self._year_last = matches(self.text, _YEAR_LAST)
        parts = pc.extract_regex(self.text.filter(self._year_last), r"^(?P<a>\d+).(?P<b>\d+)")
        self._first, self._second = (parts.field(part).cast("int8").to_numpy() for part in "ab")

    def proven_dayfirst(self) -> bool | None:
        day_first, month_first = (self._first > 12).sum(), (self._second > 12).sum()
        return bool(day_first > month_first) if day_first or month_first else None

    def order_matters(self) -> bool:
        return bool((self._first != self._second).any())

    def likely_dayfirst(self) -> bool:
        """Guess: a part that never changes is the day of monthly data, and dots are European."""
        if (len(set(self._first)) == 1) != (len(set(self._second)) == 1):
            return len(set(self._first)) == 1
        return bool(pc.any(matches(self.text, r"\d+\..*")).as_py())

    def read(self, dayfirst: bool) -> tuple[np.ndarray, np.ndarray]:
        """Return each cell's date, and whether it holds something else."""
        return self.spread(_parse(as_series(self.text), dayfirst))

    def refuse_ambiguity(self, dayfirst: bool | None) -> None:
        if dayfirst is None and self.order_matters():
            self.refuse(
                self._year_last,
                "and no date in it shows whether the day or the month comes first. "
                "Set data.dayfirst=true or data.dayfirst=false.",
            )


def _looks_like_dates(cells: pd.Series, missing: Collection[str]) -> bool:
    text = blanked(as_text(sample(cells)), {*missing, *PLACEHOLDERS}).drop_null()
    return (pc.mean(matches(text, DATE)).as_py() or 0) >= 0.5


def _orders_of_column(cells: pd.Series, missing: Collection[str]) -> set[bool | None]:
    is_text = pd.api.types.is_string_dtype(cells.dtype)
    return {WrittenDates(cells, missing).proven_dayfirst()} - {None} if is_text else set()


def _naive(dates: pd.Series) -> np.ndarray:
    return pd.to_datetime(dates, utc=True).dt.tz_localize(None).to_numpy(DTYPE)


def _parse(text: pd.Series, dayfirst: bool) -> np.ndarray:
    written = text.where(text.str.fullmatch(DATE) | text.str.fullmatch(r"\d{4}|\d{8}"))
    iso = (
        written.str.replace(_PARTS + r"(69|[7-9]\d)\b", r"\1/\2/19\3", regex=True)
        .str.replace(_PARTS + r"(\d\d)\b", r"\1/\2/20\3", regex=True)
        .str.replace(_PARTS + r"(\d{4}),?", r"\3-\2-\1" if dayfirst else r"\3-\1-\2", regex=True)
    )
    dates = _naive(pd.to_datetime(iso, format="ISO8601", errors="coerce", utc=True)).copy()
    # The lenient parser swaps a day and month that do not fit, so it gets only dates with words.
    worded = np.isnat(dates) & iso.str.contains("[A-Za-z]{2}").to_numpy()
    dates[worded] = _naive(pd.to_datetime(iso[worded], format="mixed", errors="coerce", utc=True))
    for pattern, unit, origin in (
        (r"\d{5}(?:\.\d+)?", "D", "1899-12-30"),  # a spreadsheet's serial number
        (r"\d{9,10}(?:\.\d+)?", "s", "unix"),
        (r"-?\d{11,13}", "ms", "unix"),  # what DataFrame.to_json writes
    ):
        counted = text.str.fullmatch(pattern).to_numpy()
        if counted.any():
            counts = text[counted].astype(float)
            dates[counted] = _naive(pd.to_datetime(counts, unit=unit, origin=origin).dt.round("ms"))
    return dates
