"""Columns of dates in their usual spellings."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from harness.data.ordering import words_of
from harness.features.columns.base import MOSTLY, RETYPE, Column, Reading
from harness.features.columns.cells import (
    Distinct,
    as_series,
    as_text,
    holds_numbers,
    matches,
    sample,
    value_text,
)
from harness.features.columns.profile import ColumnProfile, profile_numbers
from harness.features.columns.zones import MINUTE, find_zone, in_zone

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
_EAST_ASIAN = r"(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일]"
DATE = f"{_YEAR_FIRST}|{_YEAR_LAST}|{_NAMED_MONTH}|{_EAST_ASIAN}{_TIME}"
_PARTS = r"^(\d\d?)[-/.](\d\d?)[-/.]"
_OFFSET = r"(:\d\d(?:\.\d+)?(?: ?[AaPp][Mm])?) ?(?:Z|(?:UTC|GMT)?[+-]\d\d?(?::?\d\d)?|UTC|GMT)$"

# Numbers are dates only under a name that says so.
_COMPACT = r"(?:18|19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])"
_DATE_WORD = re.compile(
    r"(?!\w*(?:up|candi|vali|man|se|accommo|consoli)date$)\w*date|date(?:time|key|id|of\w+)|\w*datum"
    r"|dt|dob|birthday|timestamp|fecha|\w*(?:日付|日期|年月日)"
)
_TIME_WORDS = {"at", "on", "day", "time", "ts", "period", "created", "updated", "modified", "due"}


class Times(NamedTuple):
    """Each cell's time as it is written, and in UTC; the latter is NaT where it has no offset."""

    written: np.ndarray
    instants: np.ndarray


@dataclass(frozen=True, kw_only=True)
class Date(Column):
    """Dates, as what the clocks showed where the training rows were written.

    A time with no offset is taken as local. One in UTC, or from elsewhere, is converted.
    """

    kind: Literal["date"] = "date"
    dayfirst: bool | None = None  # settles only what new cells leave open, such as 01/02/2024
    zone: str | int | None = None  # a name, or minutes ahead of UTC; None keeps times as written
    offsets: tuple[int, ...] = ()  # those that mark a time as local already

    @classmethod
    def detect(cls, cells: pd.Series, reading: Reading) -> tuple[Self, Any] | None:
        name, column = cells.name, cls(lenient=cells.name in reading.forced)
        if cells.dtype.kind == "M":
            return column._with_zone(cells, _typed_times(cells), reading)
        counted = not column.lenient and _are_counted_dates(cells, reading.missing)
        if not (column.lenient or counted or _looks_like_dates(cells, reading.missing)):
            return None
        written = WrittenDates(cells, reading.missing)
        known = column._order(written, reading)
        if known is None and written.order_matters():
            known = reading.consensus(_orders_of_column)
        dayfirst = written.likely_dayfirst() if known is None else known
        times, stray = written.read(dayfirst)
        if counted:
            column = replace(column, lenient=bool(stray.any()))  # 0 often stands for no date
            reading.notes.add("Numbers are read as dates in", f"{RETYPE}=numeric", name)
        if not column.accepts_strays(cells, stray, reading):
            return None
        if name == reading.time:
            written.refuse_ambiguity(known)  # a wrong guess would score the past on the future
        if written.order_matters():
            column = replace(column, dayfirst=dayfirst)
            order = "day first" if dayfirst else "month first"
            doubt = "Ambiguous dates that fit both orders" if known is None else "Dates"
            reading.notes.add(f"{doubt} are read {order} in", "data.dayfirst", name)
        return column._with_zone(cells, times, reading)

    def parse(self, cells: pd.Series, reading: Reading) -> Any:
        if cells.dtype.kind == "M":
            return self._local(_typed_times(cells))
        written = WrittenDates(cells, reading.missing)
        dayfirst = self._order(written, reading)
        written.refuse_ambiguity(dayfirst)
        times, stray = written.read(bool(dayfirst), one_unit=not self.format_1)
        self.refuse_strays(cells, stray, "a date")
        return self._local(times)

    def profile(self, values: pd.Series, ordered: bool) -> ColumnProfile:
        return profile_numbers((values - pd.Timestamp(0, unit="s")).dt.total_seconds())

    def following(self, cells: pd.Series, reading: Reading) -> Self:
        if cells.dtype.kind == "M":
            return self
        return replace(self, dayfirst=self._order(WrittenDates(cells, reading.missing), reading))

    @staticmethod
    def encoder(values: pd.Series, auto: Any) -> Any:
        from harness.features.steps.encoders import DateParts, ForecastDateParts

        parts = ForecastDateParts if auto.context.ordered else DateParts
        return parts(circular="scaled" in auto.needs and "non_negative" not in auto.needs)

    def _with_zone(self, cells: pd.Series, times: Times, reading: Reading) -> tuple[Self, Any]:
        """Learn the training cells' time zone, and return the column with their local times."""
        zoned = ~np.isnat(times.instants)
        if not zoned.any():
            return self, times.written
        instants = times.instants[zoned]
        offsets = (times.written[zoned] - instants) // MINUTE
        zone, local = find_zone(instants, offsets)
        # A type may name its zone, where a winter's offsets would not give the summer's.
        zone = getattr(getattr(cells.dtype, "tz", None), "key", zone)
        column = replace(self, zone=zone, offsets=local)
        if (zoned | np.isnat(times.written)).all():
            reading.instants[str(cells.name)] = times.instants
        return column, column._local(times)

    def _local(self, times: Times) -> np.ndarray:
        zoned = ~np.isnat(times.instants)
        if self.zone is None or not zoned.any():
            return times.written
        offsets = (times.written - times.instants) / MINUTE
        foreign = zoned & ~np.isin(offsets, self.offsets)
        converted = in_zone(times.instants, self.zone).tz_localize(None).to_numpy()
        return np.where(foreign, converted, times.written)

    def _order(self, written: "WrittenDates", reading: Reading) -> bool | None:
        """Ask the user's settings, the cells and the training file whether the day comes first."""
        opinions = (reading.dayfirst, written.proven_dayfirst(), self.dayfirst)
        return next((opinion for opinion in opinions if opinion is not None), None)


class WrittenDates(Distinct):
    """A column of text or serial numbers that may hold dates."""

    def __init__(self, cells: pd.Series, missing: Collection[str]) -> None:
        super().__init__(cells, value_text(cells, missing))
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

    def read(self, dayfirst: bool, one_unit: bool = True) -> tuple[Times, np.ndarray]:
        """Return the cells' times, and whether each holds something else."""
        times = _parse(as_series(self.text), dayfirst, one_unit)
        written, stray = self.spread(times.written)
        return Times(written, self.spread(times.instants)[0]), stray

    def refuse_ambiguity(self, dayfirst: bool | None) -> None:
        if dayfirst is None and self.order_matters():
            self.refuse(
                self._year_last,
                "and no date in it shows whether the day or the month comes first. "
                "Set data.dayfirst=true or data.dayfirst=false.",
            )


def _looks_like_dates(cells: pd.Series, missing: Collection[str]) -> bool:
    if holds_numbers(cells):
        return False
    text = value_text(sample(cells), missing).drop_null()
    return (pc.mean(matches(text, DATE)).as_py() or 0) >= 0.5


def _are_counted_dates(cells: pd.Series, missing: Collection[str]) -> bool:
    """Tell whether numbers such as 20240131, 45322 or 1706659200 are dates, as their name hints."""
    words = words_of(str(cells.name))
    if not words or "per" in words or words[-2:] == ["to", "date"]:
        return False
    is_called_date = any(_DATE_WORD.fullmatch(word.strip("0123456789")) for word in words)
    if not (is_called_date or words[-1] in _TIME_WORDS):
        return False
    text = value_text(sample(cells), {*missing, "0"}).drop_null()
    numbers = pd.to_numeric(as_series(text), errors="coerce")
    # A spreadsheet's days: of 1927 to 2099, or under a vaguer name, of 1990 to 2040.
    serial = numbers.between(*((10_000, 73_050) if is_called_date else (32_874, 51_502)))
    unix = numbers.between(6e8, 2.5e9) | numbers.between(1e11, 4e12)
    counted = serial | unix | np.asarray(matches(text, _COMPACT))
    return bool(counted.any() and (counted | np.asarray(matches(text, DATE))).mean() >= MOSTLY)


def _orders_of_column(cells: pd.Series, missing: Collection[str]) -> set[bool | None]:
    is_text = pd.api.types.is_string_dtype(cells.dtype)
    return {WrittenDates(cells, missing).proven_dayfirst()} - {None} if is_text else set()


def _typed_times(cells: pd.Series) -> Times:
    if cells.dtype != DTYPE:
        cells = pd.Series(pd.DatetimeIndex(cells))
    if cells.dt.tz is None:
        return Times(cells.to_numpy(DTYPE), np.full(len(cells), "NaT", DTYPE))
    return Times(cells.dt.tz_localize(None).to_numpy(DTYPE), _in_utc(cells))


def _in_utc(dates: pd.Series) -> np.ndarray:
    return pd.to_datetime(dates, utc=True).dt.tz_localize(None).to_numpy(DTYPE, copy=True)


def _parse(text: pd.Series, dayfirst: bool, one_unit: bool) -> Times:
    """Parse distinct texts. With `one_unit`, one count of milliseconds makes every count so."""
    iso = (
        text.where(text.str.fullmatch(DATE) | text.str.fullmatch(r"\d{4}|\d{8}"))
        .str.replace(_EAST_ASIAN, r"\1-\2-\3", regex=True)
        .str.replace(_PARTS + r"(69|[7-9]\d)\b", r"\1/\2/19\3", regex=True)
        .str.replace(_PARTS + r"(\d\d)\b", r"\1/\2/20\3", regex=True)
        .str.replace(_PARTS + r"(\d{4}),?", r"\3-\2-\1" if dayfirst else r"\3-\1-\2", regex=True)
    )
    written, instants = _parse_iso(iso), np.full(len(text), "NaT", DTYPE)
    zoned = np.asarray(matches(as_text(iso), f".*{_OFFSET}")) & ~np.isnat(written)
    if zoned.any():
        local = iso[zoned].str.replace(_OFFSET, r"\1", regex=True)
        instants[zoned], written[zoned] = written[zoned], _parse_iso(local)

    # DataFrame.to_json writes milliseconds, which are few digits around 1970.
    milliseconds = r"-?\d{11,13}"
    if one_unit and text.str.fullmatch(milliseconds).any():
        milliseconds = r"-?\d{8,13}|0" if text.str.startswith("-").any() else r"\d{8,13}"
    for pattern, unit, origin in (
        (r"\d{5}(?:\.\d+)?", "D", "1899-12-30"),  # a spreadsheet's serial number
        (r"\d{9,10}(?:\.\d+)?", "s", "unix"),
        (milliseconds, "ms", "unix"),
    ):
        counted = text.str.fullmatch(pattern).to_numpy()
        if counted.any():
            counts = text[counted].astype(float)
            written[counted] = _in_utc(
                pd.to_datetime(counts, unit=unit, origin=origin).dt.round("ms")
            )
            if origin == "unix":
                instants[counted] = written[counted]
    return Times(written, instants)


def _parse_iso(iso: pd.Series) -> np.ndarray:
    """Parse dates that start with their year or name their month; an offset gives UTC."""
    dates = _in_utc(pd.to_datetime(iso, format="ISO8601", errors="coerce", utc=True))
    # The lenient parser swaps a day and month that do not fit, so it gets only dates with words.
    worded = np.isnat(dates) & iso.str.contains("[A-Za-z]{2}").to_numpy()
    if worded.any():
        dates[worded] = _in_utc(
            pd.to_datetime(iso[worded], format="mixed", errors="coerce", utc=True)
        )
    return dates
