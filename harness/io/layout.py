"""Where the table is in a text file or sheet: below any titles, above totals and footnotes."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from harness.errors import DataError
from harness.features.columns.cells import MISSING, PLACEHOLDERS, spell
from harness.features.columns.names import clean_names, find_names, name_key
from harness.io.request import Request, check_columns

Row = Sequence[str]
_JUDGED_COLUMNS = 300
_SHORT_NUMBER = re.compile(r"-?\d{1,3}")

# Loose on purpose: a number, an amount or a date, as opposed to a name.
_VALUE = re.compile(r"[-+\u2212($€£¥ ]*[.,]?\d[-+\d.,:/ \xa0\u202f'TZeE]*[ )%$€£]*|-?inf|\$ *-")
_TOTAL = re.compile(r"(?i)((grand |sub)?totals?|sum|summe|gesamt|totaal|totale):?")
_FOOTNOTE = re.compile(r"(?i)```|[#*©] |\x1a|(data )?(sources?|notes?)\b.*:|\(\d+ rows?\b")
_LONGEST_FOOTER = 20


@dataclass(frozen=True)
class Layout:
    names: list[str]
    start: int  # the first row of data
    header: int | None = None  # the row that the names come from


def find_layout(head: Sequence[Row], request: Request) -> Layout:
    """Find the header and the first row of data.

    Args:
        head: The cells of each of the first lines or sheet rows, empty ones included.
        request: The user's settings, and the names that mark a row as the header.
    """
    settings, notes = request.settings, request.notes
    check_columns(max(map(len, head), default=0))
    rows = {
        place: [cell.strip() for cell in row]
        for place, row in enumerate(head)
        if place >= (settings.skip or 0) and any(cell.strip() for cell in row)
    }
    if not rows:
        raise DataError("The table is empty" + (" below data.skip." if settings.skip else "."))
    expected = {name_key(name) for name in request.expected}
    top = min(rows) if settings.skip is not None else _below_titles(rows, expected)
    if top > min(rows):
        notes.add(f"Skipped {top} {'lines' if top > 1 else 'line'} above the table", "data.skip")
    first, *body = (row for place, row in rows.items() if place >= top)

    header = settings.header
    if header is None:
        header = _names_expected(first, expected) or not _is_data(first, body)
    if not header:
        width = max(map(len, [first, *body]))
        names = [f"column_{number}" for number in range(1, width + 1)]
        if not settings.names:
            finding = f"No header row, so the columns are column_1 to column_{width}"
            notes.add(finding, "data.header, data.names")
        return Layout(_renamed(names, settings.names), top)

    if len(body) > 1 and all(len(row) == len(first) + 1 and row[-1] for row in body):
        first = ["", *first]
        notes.add("The header is one name short, so rows start with their names", "data.names")
    start = top + 1
    if body and (settings.subheader or (settings.subheader is None and _is_subheader(body))):
        start = min(place for place in rows if place > top) + 1
        notes.add(f"Skipped line {start}, a second header row", "data.subheader")
    return Layout(_renamed(first, settings.names), start, None if settings.names else top)


def _renamed(found: Row, given: Sequence[str]) -> list[str]:
    if given and len(given) != len(found):
        raise DataError(f"data.names has {len(given)} names for {len(found)} columns.")
    return clean_names(given or found)


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _names_expected(row: Row, expected: set[str]) -> bool:
    found = expected.intersection(map(name_key, row))
    # A few short numbers would also be found among the cells of a table that has no header.
    return any(not _SHORT_NUMBER.fullmatch(name) for name in found) or (
        found == expected and len(found) > 1
    )


def _below_titles(rows: dict[int, list[str]], expected: set[str]) -> int:
    """Return the place of the header, or of the first row of data where there is none."""
    fullest = max(map(_filled, rows.values()))
    wide = [place for place, row in rows.items() if _filled(row) > fullest / 2]
    places = [place for place in rows if place >= wide[0]]
    # A sparse row of values is data with blanks, not a title.
    for place in reversed([place for place in rows if place < wide[0]]):
        if _filled(rows[place]) < 2 or not _is_value(next(filter(None, rows[place]))):
            break
        places.insert(0, place)
    top = places[0]
    # A header may leave most columns unnamed.
    above_it = [place for place in rows if place < top]
    if above_it:
        header, first = rows[above_it[-1]], rows[top]
        is_named = _names_expected(header, expected) and not _names_expected(first, expected)
        if is_named and len(header) == len(first):
            return above_it[-1]
    for index, place in enumerate(places[1:4], 2):
        above, row = rows[top], rows[place]
        body = [rows[later] for later in places[index:]]
        named_above, named = _names_expected(above, expected), _names_expected(row, expected)
        is_remark = above[0].startswith("#") and above[0] != "#" and len(above) != len(row)
        is_richer = len(set(row) - {""}) > len(set(above) - {""}) and _has_names(row, body)
        if (named and not named_above) or (is_richer and named >= named_above) or is_remark:
            top = place
    return top


def _is_value(cell: str) -> bool:
    return _VALUE.fullmatch(cell) is not None


def _against_body(first: Row, body: Sequence[Row]) -> tuple[list[str], list[bool]]:
    """Return the cells of `first` that stand over values, and whether each other recurs below."""
    over_values, recurs = [], []
    for place, cell in enumerate(first[:_JUDGED_COLUMNS]):
        below = Counter(row[place] for row in body if place < len(row) and row != first)
        for blank in (MISSING | PLACEHOLDERS) & below.keys():
            del below[blank]
        if not below or cell in MISSING:
            continue
        if sum(count for text, count in below.items() if _is_value(text)) > 0.8 * below.total():
            over_values.append(cell)
        elif len(below) <= below.total() / 2:
            recurs.append(cell in below)
    return over_values, recurs


def _has_names(row: Row, body: Sequence[Row]) -> bool:
    over_values, recurs = _against_body(row, body)
    return bool(over_values) and not any(map(_is_value, over_values)) and not any(recurs)


def _is_data(row: Row, body: Sequence[Row]) -> bool:
    over_values, recurs = _against_body(row, body)
    if not over_values:
        return sum(recurs) > len(recurs) / 2 if body else any(map(_is_value, row))
    if not all(_is_value(cell) or cell in PLACEHOLDERS for cell in over_values):
        return False
    if any(recurs):
        return True
    # Years, or pandas' 0, 1, 2, are names although they are numbers.
    counts = [int(cell) for cell in over_values if cell.isdecimal()]
    steps = {b - a for a, b in pairwise(counts)}
    in_series = len(counts) == len(over_values) > 2 and len(steps) == 1 and min(steps) > 0
    return not in_series


def _is_subheader(body: Sequence[Row]) -> bool:
    over_values, _ = _against_body(body[0], body[1:])
    # A lone word over values is more likely a stray one, unless the row has little else.
    is_telling = len(over_values) > 1 or _filled(body[0]) < len(body[0])
    is_bracketed = any(cell[0] in "([" for cell in over_values)
    return (is_telling or is_bracketed) and _has_names(body[0], body[1:])


def without_margins(
    batches: Iterator[pd.DataFrame], request: Request, id_column: str | None
) -> Iterator[pd.DataFrame]:
    """Yield `batches` without their empty rows, and without a total or footnotes at the end.

    Args:
        batches: The rows below the header.
        request: How to read them.
        id_column: The column by which a streamed row is known, if there is one.
    """
    held = None
    for batch in batches:
        # Predictions without ids are matched to rows by position, so there a gap is a row.
        has_ids = id_column is not None and find_names([id_column], batch.columns)
        keep_gaps = request.streaming and not has_ids
        if not keep_gaps:
            empty = _empty_rows(batch)
            batch = batch[~empty] if empty.any() else batch
        if held is None:
            held = batch
        elif len(batch) > _LONGEST_FOOTER:
            yield held
            held = batch
        elif len(batch):
            held = pd.concat([held, batch])
    if held is not None:
        filled = np.flatnonzero(~_empty_rows(held))
        end = filled[-1] + 1 if len(filled) else 0
        # One empty row may be a case of which nothing is known; several are a sheet's padding.
        if len(held) - end > 1 and request.settings.footer != 0:
            request.notes.add(
                f"Left out {len(held) - end:,} empty rows at the end", "data.footer=0"
            )
            held = held.iloc[:end]
        yield _without_footer(held, request)


def blank_cells(column: pd.Series) -> np.ndarray:
    """Mark the cells of a `column` that are missing or hold only spaces."""
    blank = column.isna()
    if pd.api.types.is_string_dtype(column.dtype):
        blank |= column.astype("str").str.strip() == ""
    return blank.to_numpy()


def _empty_rows(batch: pd.DataFrame) -> np.ndarray:
    empty = np.ones(len(batch), bool)
    for name in batch:
        empty &= blank_cells(batch[name])
        if not empty.any():
            break
    return empty


def _without_footer(batch: pd.DataFrame, request: Request) -> pd.DataFrame:
    if request.settings.footer is not None:
        return batch.iloc[: max(len(batch) - request.settings.footer, 0)]
    length = len(batch)
    for _ in range(min(_LONGEST_FOOTER, length - 1)):
        row = {name: (spell(cell) or "").strip() for name, cell in batch.iloc[-1].items()}
        cells = [(name, text) for name, text in row.items() if text]
        if not cells and len(batch) == length:
            break
        if cells:
            name, text = cells[0]
            is_total = _TOTAL.fullmatch(text) and (batch[name] == batch[name].iloc[-1]).sum() == 1
            if not (is_total or (len(cells) == 1 < len(row) and _FOOTNOTE.match(text))):
                break
            request.notes.add("Left out rows below the data", "data.footer", repr(text[:30]))
        batch = batch.iloc[:-1]
    return batch
