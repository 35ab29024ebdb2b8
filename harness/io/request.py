"""What a reader is told, and how large a table may be."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import psutil

from harness.errors import DataError
from harness.features.columns.notes import Notes
from harness.settings.data import ReadingSettings

HEAD_ROWS = 200  # how many rows the separator and the layout are judged by


BATCH_CELLS = 2_000_000
MOST_COLUMNS = 100_000
LONGEST_LINE = 16 * 2**20
WORKING_COPIES = 4  # reading and fitting hold about this many copies of a table
WORKBOOK_SWELL = 3  # a sheet takes this many times its XML to read
CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


@dataclass(frozen=True)
class Request:
    """How to read one source."""

    settings: ReadingSettings
    expected: Sequence[str] = ()  # names that mark a row as the header
    as_written: Sequence[str] = ()  # columns that must not be turned into floats early
    target: str | None = None  # nor must this one, if floats would respell its labels
    streaming: bool = False  # batches are used one at a time, so the table may exceed memory
    notes: Notes = field(default_factory=Notes)
    lines: list[np.ndarray] = field(default_factory=list)  # receives each row's line, if known
    written_names: dict[str, str] = field(default_factory=dict)  # receives those that were tidied


def usable_memory() -> int:
    """Return the bytes of memory, or fewer in a container or under `ulimit -v`."""
    caps = [psutil.virtual_memory().total]
    for path in CGROUP_LIMITS:
        with suppress(OSError, ValueError):
            caps.append(int(Path(path).read_text()))
    if hasattr(psutil, "RLIMIT_AS"):
        caps.append(psutil.Process().rlimit(psutil.RLIMIT_AS)[0])
    return min(cap for cap in caps if cap > 0)


def check_size(size: float, what: str) -> None:
    """Refuse a table that would take `size` bytes; `what` says where that figure comes from."""
    limit = usable_memory() / WORKING_COPIES
    if size > limit:
        raise DataError(
            f"The table is too large: {what} would take about {size / 2**30:,.2f} GB, and the "
            f"limit is {limit / 2**30:,.2f} GB, a quarter of the memory. Use fewer rows or "
            "columns, or a machine with more memory."
        )


def check_shape(rows: float, columns: int, text_bytes: float = 0) -> None:
    """Refuse a table whose `rows` and `columns`, or whose `text_bytes`, would not fit in memory."""
    check_columns(columns)
    check_size(max(8 * rows * columns, text_bytes), f"{rows:,.0f} rows by {columns:,} columns")


def check_columns(columns: int) -> None:
    """Refuse a table with more `columns` than the limit."""
    if columns > MOST_COLUMNS:
        raise DataError(
            f"The table has {columns:,} columns, and the limit is {MOST_COLUMNS:,}. "
            "Keep fewer, or check that its rows end with line breaks."
        )


def batch_rows(columns: int) -> int:
    """Return how many rows of this width to read at a time."""
    return max(100, min(100_000, BATCH_CELLS // max(columns, 1)))
