"""How the lines of a text file split into cells."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from harness.errors import DataError
from harness.io.limits import LONGEST_LINE
from harness.io.request import Request
from harness.settings.data import MARKS

SEPARATORS = "\t;|,"  # a tie goes to the one least likely to be part of a value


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
        """Each record's line number, its cells, and whether a line end closes it."""
        taken: list[str] = []

        def noting() -> Iterator[str]:
            for line in lines:
                taken.append(line)
                yield line

        try:
            for row in self.reader(noting()):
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
    settings = request.settings
    if settings.sep:
        return Dialect(settings.sep, settings.quote)
    if (hint := head[0].strip('"\r\n')).startswith("sep=") and len(hint) == 5:  # as Excel writes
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
