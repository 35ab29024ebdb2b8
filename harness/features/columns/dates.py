"""Dates in their usual spellings, as naive timestamps; those with a time zone become UTC."""

from collections.abc import Collection

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from harness.features.columns.cells import (
    PLACEHOLDERS,
    as_series,
    as_text,
    blanked,
    encode,
    matches,
    refuse_cell,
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


def naive(dates: pd.Series) -> np.ndarray:
    return pd.to_datetime(dates, utc=True).dt.tz_localize(None).to_numpy(DTYPE)


class WrittenDates:
    """A column of text or serial numbers that may hold dates."""

    def __init__(self, column: pd.Series, missing: Collection[str]) -> None:
        self.column = column
        self._text, self._places = encode(blanked(as_text(column), {*missing, *PLACEHOLDERS}))
        self._year_last = matches(self._text, _YEAR_LAST)
        parts = pc.extract_regex(self._text.filter(self._year_last), r"^(?P<a>\d+).(?P<b>\d+)")
        self._first, self._second = (parts.field(part).cast("int8").to_numpy() for part in "ab")

    def proven_dayfirst(self) -> bool | None:
        day_first, month_first = (self._first > 12).sum(), (self._second > 12).sum()
        return bool(day_first > month_first) if day_first or month_first else None

    def order_matters(self) -> bool:
        return bool((self._first != self._second).any())

    def likely_dayfirst(self) -> bool:
        """A guess: a part that never changes is the day of monthly data, and dots are European."""
        if (len(set(self._first)) == 1) != (len(set(self._second)) == 1):
            return len(set(self._first)) == 1
        return bool(pc.any(matches(self._text, r"\d+\..*")).as_py())

    def read(self, dayfirst: bool) -> tuple[np.ndarray, np.ndarray]:
        """Each cell's date, and whether it holds something else."""
        dates = _parse(as_series(self._text), dayfirst)
        places = self._places.fill_null(len(dates)).to_numpy()
        blank = np.array(["NaT"], DTYPE)
        return np.append(dates, blank)[places], np.append(np.isnat(dates), False)[places]

    def refuse_ambiguity(self) -> None:
        if self.order_matters():
            refuse_cell(
                self.column,
                self._year_last.take(self._places).fill_null(False),
                "and no date in it shows whether the day or the month comes first. "
                "Set data.dayfirst=true or data.dayfirst=false.",
            )


def _parse(text: pd.Series, dayfirst: bool) -> np.ndarray:
    written = text.where(text.str.fullmatch(DATE) | text.str.fullmatch(r"\d{4}|\d{8}"))
    iso = (
        written.str.replace(_PARTS + r"(69|[7-9]\d)\b", r"\1/\2/19\3", regex=True)
        .str.replace(_PARTS + r"(\d\d)\b", r"\1/\2/20\3", regex=True)
        .str.replace(_PARTS + r"(\d{4}),?", r"\3-\2-\1" if dayfirst else r"\3-\1-\2", regex=True)
    )
    dates = naive(pd.to_datetime(iso, format="ISO8601", errors="coerce", utc=True)).copy()
    # The lenient parser swaps a day and month that do not fit, so it gets only dates with words.
    if (worded := np.isnat(dates) & iso.str.contains("[A-Za-z]{2}").to_numpy()).any():
        dates[worded] = naive(
            pd.to_datetime(iso[worded], format="mixed", errors="coerce", utc=True)
        )
    for pattern, unit, origin in (
        (r"\d{5}(?:\.\d+)?", "D", "1899-12-30"),  # a spreadsheet's serial number
        (r"\d{9,10}(?:\.\d+)?", "s", "unix"),
        (r"-?\d{11,13}", "ms", "unix"),  # what DataFrame.to_json writes
    ):
        if (counted := text.str.fullmatch(pattern).to_numpy()).any():
            counts = text[counted].astype(float)
            dates[counted] = naive(pd.to_datetime(counts, unit=unit, origin=origin).dt.round("ms"))
    return dates
