"""CSV and its relatives: through Arrow while a file is regular, line by line where it is not."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from harness.errors import DataError
from harness.features.columns.cells import MISSING, spell
from harness.features.columns.names import find_names
from harness.io.request import HEAD_ROWS, LONGEST_LINE, Request, batch_rows, check_shape
from harness.io.sources.textfile import TextFile
from harness.settings.data import MARKS

SEPARATORS = "\t;|,"  # a tie goes to the one least likely to be part of a value
_HEAD_BYTES = 4 * 2**20
_BLOCK_BYTES = 4 * 2**20
# No leading zero and at most 15 digits, or it may be a code that a float would spoil.
_PLAIN_NUMBER = re.compile(r" *-?(0|[1-9]\d{0,14})(\.\d+)?([eE][-+]?\d+)? *")
_COMMA_NUMBER = re.compile(r"\W*\d[\d. ]*,\d+\W*")
_MAYBE_THOUSANDS = re.compile(r" *-?[1-9]\d{0,2}\.\d{3} *")


@dataclass(frozen=True)
class Dialect:
    sep: str
    quote: str

    def reader(self, lines: Iterable[str], strict: bool = False) -> Any:
        csv.field_size_limit(LONGEST_LINE)
        return csv.reader(
            (line.strip() + "\n" for line in lines) if self.sep == " " else lines,
            delimiter=self.sep,
            quotechar=self.quote or None,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            skipinitialspace=True,
            strict=strict,
        )

    def records(
        self, lines: Iterable[str], first: int = 1
    ) -> Iterator[tuple[int, list[str], bool]]:
        """Yield each record's line number, its cells, and whether a line end closes it."""
        taken: list[str] = []

        def remembered() -> Iterator[str]:
            for line in lines:
                taken.append(line)
                yield line

        try:
            for row in self.reader(remembered()):
                ended = taken[-1].endswith(("\n", "\r"))
                # A stray quote would swallow the lines after it without a word.
                if len(taken) > 1 or not ended or (row and row[-1].endswith("\n")):
                    list(self.reader(taken, strict=True))
                yield first, row, ended
                first += len(taken)
                taken.clear()
        except csv.Error:
            raise DataError(
                f"Line {first} opens a quote that is not closed properly. The file may be cut "
                "off; if its quotes are ordinary text, set data.quote=none."
            ) from None


def find_dialect(head: list[str], request: Request) -> Dialect:
    """Find a file's separator from the lines of its `head`, unless `request` sets one."""
    settings = request.settings
    if settings.sep:
        return Dialect(settings.sep, settings.quote)
    hint = head[0].strip('"\r\n')
    if hint.startswith("sep=") and len(hint) == 5:  # as Excel writes
        return Dialect(hint[-1], settings.quote)

    lines = [line for line in head[settings.skip or 0 :] if line.strip()]

    def widths(sep: str) -> list[int]:
        return [len(row) for row in Dialect(sep, settings.quote).reader(lines)]

    def regularity(sep: str) -> int:
        split = Counter(width for width in widths(sep) if width > 1)
        return split.total() + max(split.values(), default=0)

    sep = max(SEPARATORS, key=regularity)
    if regularity(sep) < len(lines) / 2 or not lines:
        by_spaces = set(widths(" "))
        sep = " " if len(by_spaces) == 1 and by_spaces != {1} else ","
    if sep != ",":
        word = next(word for word, mark in MARKS.items() if mark == sep)
        request.notes.add(f"Columns are separated by {word}s", "data.sep")
    return Dialect(sep, settings.quote)


class _IrregularError(Exception):
    """Arrow may have misread the file."""


def _has_line_break(text: pa.ChunkedArray) -> bool:
    contents = (bytes(chunk.buffers()[2] or b"") for chunk in text.chunks)
    return any(b"\n" in content or b"\r" in content for content in contents)


def _are_spelt_labels(cells: set[str]) -> bool:
    """Tell whether these numbers may be classes that floats would spell otherwise, like 1.50."""
    return len(cells) <= HEAD_ROWS / 4 and any(cell != spell(float(cell)) for cell in cells)


class DelimitedFile:
    """A text file of separated cells. `head` has the cells of each of its first lines."""

    def __init__(self, file: TextFile, request: Request) -> None:
        self.file, self.request = file, request
        self.lines = self._first_lines()
        if not self.lines:
            raise DataError(f"{file.path.name} is empty.")
        self.dialect = find_dialect(self.lines, request)
        self.head: list[list[str]] = []
        with closing(file.lines()) as lines:
            for number, row, _ in self.dialect.records(lines):
                self.head += [[]] * (number - 1 - len(self.head))  # a row may span many lines
                self.head.append(row)
                if number >= len(self.lines):
                    break

    def row_as_written(self, place: int) -> list[str]:
        """Read a row as pandas would, which keeps the spaces that follow a separator."""
        with suppress(csv.Error):
            return next(csv.reader(self.lines[place:], delimiter=self.dialect.sep), [])
        return []

    def batches(self, names: list[str], start: int) -> Iterator[pd.DataFrame]:
        """Yield the rows from line `start` on, with the columns `names`."""
        # A name with a line break in it leaves empty entries behind; data starts after them.
        while start < len(self.head) and not self.head[start]:
            start += 1
        self.names, self.start = names, start
        self.first_rows = [row for row in self.head[start:] if row]
        if not self.first_rows:
            return
        if not self.request.streaming:
            size = self.file.expanded_size()
            lines = self.lines[self.start :]
            check_shape(size * len(lines) / sum(map(len, lines)), len(self.names), size)
        # Each reader is slower and more tolerant than the last, and takes over where it stopped.
        done = 0
        for floats in self._arrow_attempts():
            with suppress(pa.ArrowInvalid, _IrregularError, UnicodeError):
                seen = 0
                for table in self._by_arrow(floats):
                    fresh, seen = table.slice(max(done - seen, 0)), seen + len(table)
                    done += len(fresh)
                    yield fresh.to_pandas(split_blocks=True)
                return
        rows = islice(self._by_line(), done, None)
        while batch := list(islice(rows, batch_rows(len(self.names)))):
            yield pd.DataFrame(batch, columns=self.names, dtype="str")

    def line_numbers(self, start: int, rows: int) -> np.ndarray:
        """Find the line on which each of the `rows` that `batches` gave from `start` on begins."""
        line_ends, at_the_end = 0, 0
        for block in self.file.blocks(_BLOCK_BYTES, self.start):
            line_ends += block.count("\n") - 1  # `blocks` adds one
            at_the_end = block[len(block.rstrip()) :].count("\n") - 1
        if line_ends - at_the_end + 1 == rows:  # no line is blank, and no cell has a line break
            return self.start + 1 + np.arange(rows)
        return np.array([number for number, _, _ in self._records()])

    def _records(self) -> Iterator[tuple[int, list[str], bool]]:
        """Yield the records of the table's body, without its blank lines."""
        lines = islice(self.file.lines(), self.start, None)
        for number, row, ended in self.dialect.records(lines, self.start + 1):
            if row and not (len(self.names) > 1 and len(row) == 1 and not row[0].strip()):
                yield number, row, ended

    def _first_lines(self) -> list[str]:
        head, size, skip = [], 0, self.request.settings.skip or 0
        with closing(self.file.lines()) as lines:
            for line in islice(lines, skip + HEAD_ROWS):
                head.append(line)
                size += len(line)
                if size > _HEAD_BYTES and len(head) > skip + 5:
                    break
        return head

    def _arrow_attempts(self) -> list[set[str]]:
        """List, for each try, the columns that Arrow reads as floats; the rest come as text."""
        sep, quote = self.dialect.sep, self.dialect.quote
        pads_quotes = quote and any(f"{sep} {quote}" in line for line in self.lines)
        is_ragged = any(len(row) != len(self.names) for row in self.first_rows)
        if sep == " " or pads_quotes or is_ragged:
            return []
        columns = dict(zip(self.names, map(set, zip(*self.first_rows, strict=True)), strict=True))
        if self.request.settings.decimal_mark == "," or any(
            _COMMA_NUMBER.fullmatch(cell) for cells in columns.values() for cell in cells
        ):
            return [set()]
        floats = {name for name, cells in columns.items() if self._are_plain(cells - MISSING)}
        floats -= set(find_names(self.request.as_written, self.names).values())
        wanted = self.request.target or ""
        target = self.names[-1] if wanted == "-1" else find_names([wanted], self.names).get(wanted)
        if target in floats and _are_spelt_labels(columns[target] - MISSING):
            floats.remove(target)
        return [floats, set()] if floats else [set()]

    def _are_plain(self, cells: set[str]) -> bool:
        if not cells or not all(map(_PLAIN_NUMBER.fullmatch, cells)):
            return False
        pointed = [cell for cell in cells if "." in cell]
        may_be_grouped = pointed and all(map(_MAYBE_THOUSANDS.fullmatch, pointed))
        return self.dialect.sep == "," or not may_be_grouped

    def _by_arrow(self, floats: set[str]) -> Iterator[pa.Table]:
        types = {name: pa.float64() if name in floats else pa.large_string() for name in self.names}
        dialect, block_size = self.dialect, max(_BLOCK_BYTES, 200 * len(self.lines[-1]))
        # Where a space follows every separator, it is no part of the next cell.
        lines, sep = self.lines[self.start :], dialect.sep
        is_spaced = (
            all(line.count(sep) == line.count(f"{sep} ") for line in lines) and len(types) > 2
        )
        for source, skip in self._pieces():
            table = arrow_csv.read_csv(
                source,
                arrow_csv.ReadOptions(
                    column_names=self.names, skip_rows=skip, block_size=block_size
                ),
                arrow_csv.ParseOptions(
                    delimiter=dialect.sep,
                    quote_char=dialect.quote or False,
                    newlines_in_values=True,
                ),
                arrow_csv.ConvertOptions(column_types=types, null_values=list(MISSING)),
            )
            # Only the line reader can tell a line break in a cell from a stray quote.
            if any(_has_line_break(table[name]) for name in types.keys() - floats):
                raise _IrregularError
            for place, name in enumerate(self.names):
                if is_spaced and name not in floats:
                    table = table.set_column(place, name, pc.utf8_ltrim(table[name], " "))
            yield table

    def _pieces(self) -> Iterator[tuple[Any, int]]:
        """Yield what Arrow reads at once, and how many of its lines to skip."""
        if not self.request.streaming and self.file.is_plain():
            yield self.file.path, self.start
            return
        # Arrow's own streaming reads ahead in a thread, which can hang a process that stops early.
        size = batch_rows(len(self.names)) * sum(map(len, self.lines)) // len(self.lines)
        for block in self.file.blocks(min(max(size, 2**20), LONGEST_LINE), self.start):
            yield pa.BufferReader(pa.scalar(block).as_buffer()), 0

    def _by_line(self) -> Iterator[list[str]]:
        width, shortest = len(self.names), len(self.names)
        for number, row, ended in self._records():
            if len(row) > width and any(cell.strip() for cell in row[width:]):
                raise DataError(
                    f"Line {number} has {len(row)} cells, but the table has {width} columns. "
                    "Quote any value that holds the separator, or set data.sep or data.skip."
                )
            is_first_short_row = 1 < len(row) < width and shortest == width
            if is_first_short_row and not ended and self.request.settings.footer is None:
                raise DataError(
                    f"{self.file.path.name} seems cut off: it stops in line {number}, after "
                    f"{len(row)} of {width} cells. Copy it again, or set data.footer=1 to leave "
                    "that row out (data.footer=0 keeps it)."
                )
            shortest = min(shortest, len(row))
            yield row if len(row) == width else (row + [""] * width)[:width]
