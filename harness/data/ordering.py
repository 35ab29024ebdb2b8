"""Putting rows in time order, and finding the column that may give that order."""

import re

import numpy as np
import pandas as pd

FEWEST_MOMENTS = 8  # for a holdout and five folds
ENOUGH_MOMENTS = 30  # a coarser column is refined by the next: a year by its month
MOST_BLANKS = 0.1  # of the rows
LIFETIME = pd.Timedelta(days=20 * 365)  # scattered dates over more than this describe people

# The parts of a date, coarsest first.
PARTS = (
    "year|yr|yyyy",
    "month|mnth|mo|week|quarter|qtr",
    "day|dayofmonth",
    "hour|hr|hourofday|time|timeofday",
)
COUNTER = re.compile("t|time|timestamp|ts|epoch|unixtime|date|datetime|period|step|timestep")
BIRTH = re.compile(r"birth|born|\bdob\b|bday|geburt|geboort|naiss|nacim|nasc[ei]|urodz|生")
# Such a date is a trait of the row, unless the file is sorted by it.
TRAIT = re.compile(
    r"expir|\bdue\b|built|found|since|hire|join|sign ?up|regist|releas|\b(first|last|end)\b"
)


def words_of(name: str) -> list[str]:
    """Split a column's name into lower-case words, at marks and at capitals."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def moments(frame: pd.DataFrame, name: str) -> np.ndarray:
    """Number the rows' moments from the earliest. Rows with a blank come first.

    Args:
        frame: The table.
        name: Its column of dates or numbers. If that has few values, the columns that
            divide it further are used too: a date's hour, or a year's month and day.
    """
    ranks = pd.factorize(frame[name], sort=True)[0] + 1
    coarsest = len(PARTS) - 2 if frame[name].dtype.kind == "M" else _part_of(name)
    for part in range(coarsest + 1, len(PARTS)):
        finer = [other for other in frame.select_dtypes("number") if _part_of(other) == part]
        if ranks.max() >= ENOUGH_MOMENTS or not finer:
            break
        within = pd.factorize(frame[finer[0]], sort=True)[0] + 1
        ranks = pd.factorize(ranks * (within.max() + 1) + within, sort=True)[0] + 1
    return ranks - ranks.min()


def can_order(column: pd.Series) -> bool:
    """Tell whether a column holds a date or a number in nearly every row."""
    return column.dtype.kind in "iufM" and column.isna().mean() <= MOST_BLANKS


def is_time_name(name: str) -> bool:
    """Tell whether a name is that of a clock or of a date's part, such as `t` or `day`."""
    return _part_of(name) < len(PARTS) or bool(COUNTER.fullmatch("".join(words_of(name))))


def time_candidate(frame: pd.DataFrame) -> str | None:
    """Return the column that most plausibly says when each row arose, if there is one."""
    dates = [name for name in frame.select_dtypes("datetime") if _dates_rows(frame, name)]
    if dates:
        return max(dates, key=lambda name: (_is_sorted(frame[name]), frame[name].median()))
    numbers = sorted(filter(is_time_name, frame.select_dtypes("number")), key=_part_of)
    return next((name for name in numbers if _counts_time(frame, name)), None)


def _part_of(name: str) -> int:
    """Return a name's place in PARTS, or one past the last."""
    squashed = "".join(words_of(name))
    return next((i for i, part in enumerate(PARTS) if re.fullmatch(part, squashed)), len(PARTS))


def _dates_rows(frame: pd.DataFrame, name: str) -> bool:
    column, words = frame[name], " ".join(words_of(name))
    if BIRTH.search(words) or not can_order(column):
        return False
    if moments(frame, name).max() + 1 < FEWEST_MOMENTS:
        return False
    if _is_sorted(column) or is_time_name(name):
        return True
    return not TRAIT.search(words) and column.quantile(0.99) - column.quantile(0.01) < LIFETIME


def _counts_time(frame: pd.DataFrame, name: str) -> bool:
    """Tell a clock from a duration or a model's year, which leave no trace in the rows' order."""
    column = frame[name]
    if not can_order(column):
        return False
    ranks = moments(frame, name)
    if ranks.max() + 1 < FEWEST_MOMENTS:
        return False
    if _part_of(name) == 0:
        is_whole_date = {1, 2} <= set(map(_part_of, frame)) and np.ptp(column.dropna()) < 20
        return is_whole_date or _is_sorted(pd.Series(ranks))
    if column.min() > 1e8:  # seconds since 1970
        return True
    gaps = np.diff(np.unique(column.dropna()))
    is_regular = len(gaps) and np.isclose(gaps, np.median(gaps)).mean() >= 0.8
    known = column.dropna()
    return bool(is_regular and (known.is_monotonic_increasing or known.is_monotonic_decreasing))


def _is_sorted(column: pd.Series) -> bool:
    """Tell whether a column runs one way, through the file or within each of its series."""
    steps = np.diff(pd.factorize(column.dropna(), sort=True)[0])
    rises, falls = (steps > 0).sum(), (steps < 0).sum()
    return bool(max(rises, falls) > 5 * min(rises, falls))
