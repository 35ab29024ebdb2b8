"""Time zones: which one a column's UTC offsets belong to, and what its clocks show."""

from datetime import timedelta, timezone, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pandas as pd

MINUTE = np.timedelta64(1, "m")
_MOST_CHECKED = 200  # times, when offsets are compared with every zone's


def find_zone(
    instants: np.ndarray, offsets: np.ndarray
) -> tuple[str | int | None, tuple[int, ...]]:
    """Work out where times were written.

    Args:
        instants: The times, in UTC.
        offsets: The minutes by which each was written ahead of UTC.

    Returns:
        The zone's name or its one offset, or None if the times come from several zones; and the
        offsets that local times may have there, such as a summer's that the column does not reach.
    """
    seen = sorted(set(pd.unique(offsets).tolist()))
    if seen == [0]:
        return 0, ()
    names = _zones_that_fit(instants, offsets)
    if not names and 0 in seen:  # some rows were written in UTC
        return find_zone(instants[offsets != 0], offsets[offsets != 0])
    later = pd.Timestamp(instants.max(), tz="UTC") + pd.to_timedelta([90, 180, 270], "D")
    coming = {_offset(time, name) for name in names for time in later.to_pydatetime()}
    zone = seen[0] if len(seen) == 1 else next(iter(names), None)
    return zone, tuple(sorted({*seen, *coming} - {0}))


def in_zone(instants: np.ndarray, zone: str | int) -> pd.DatetimeIndex:
    """Convert UTC `instants` to `zone`, which is a name or an offset in minutes."""
    there: tzinfo = ZoneInfo(zone) if isinstance(zone, str) else timezone(timedelta(minutes=zone))
    return pd.DatetimeIndex(instants, tz="UTC").tz_convert(there)


def _zones_that_fit(instants: np.ndarray, offsets: np.ndarray) -> list[str]:
    order = np.argsort(instants)
    spread = np.linspace(0, len(order) - 1, _MOST_CHECKED, dtype=int)
    # The times on either side of a change of offset tell zones apart best.
    changes = np.flatnonzero(np.diff(offsets[order]))[:_MOST_CHECKED]
    rows = order[np.unique([*spread, *changes, *(changes + 1)])]
    times = pd.DatetimeIndex(instants[rows], tz="UTC").to_pydatetime()
    checks = list(zip(times, offsets[rows].tolist(), strict=True))
    names = list(_zone_names())
    for time, offset in checks:
        names = [name for name in names if _offset(time, name) == offset]
    return names


def _offset(time: pd.Timestamp, name: str) -> int:
    return time.astimezone(_zone_names()[name]).utcoffset() // timedelta(minutes=1)


@cache
def _zone_names() -> dict[str, ZoneInfo]:
    """Load the zones that every system knows. Europe's come first, as others copy its rules."""
    regions = ("Europe/", "America/", "Australia/", "Pacific/", "Asia/", "Africa/", "Atlantic/")
    names = sorted(available_timezones())
    return {name: ZoneInfo(name) for region in regions for name in names if name.startswith(region)}
