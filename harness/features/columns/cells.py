"""Cells as text, and the words that stand for a missing value."""

import unicodedata
from collections.abc import Collection
from typing import Any, NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from harness.errors import DataError

Strings = Any  # an Arrow array of strings, whole or in chunks

SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!")
MISSING = frozenset(
    {"", "?", "NA", "N/A", "n/a", "NULL", "null", "NaN", "nan", "<NA>", "\\N", *SPREADSHEET_ERRORS}
)
# Each of these can be a real label, but none can be a number or a date.
PLACEHOLDERS = frozenset(
    {"None", "none", "NONE", "na", "Na", "N/a", "n.a.", "N.A.", "Null", "NAN", "NaT"}
    | {"-", "--", "\N{EN DASH}", "\N{EM DASH}", ".", "..", "..."}
)
# pandas.read_csv, and so MLflow's server, turns these into blanks before a model sees them.
LOST_IN_CSV = frozenset(
    {"None", "NA", "N/A", "n/a", "NULL", "null", "NaN", "nan", "-NaN", "-nan", "<NA>"}
    | {"#N/A", "#N/A N/A", "#NA", "1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN"}
)
_OTHER_DIGITS = r"[\x{ff01}-\x{ff5e}\x{3000}]|[^\P{Nd}0-9]"
_ASCII = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)} | {0x3000: ord(" ")}
_ASCII |= {
    ord("\N{ARABIC DECIMAL SEPARATOR}"): ord("."),
    ord("\N{ARABIC THOUSANDS SEPARATOR}"): ord(","),
}


def holds_numbers(column: pd.Series) -> bool:
    """Tell whether a `column` has a dtype of integers or floats."""
    return column.dtype.kind in "iuf"


def as_text(column: pd.Series) -> Strings:
    """Return any column as text, with 1 and 1.0 spelt alike."""
    if isinstance(column.dtype, pd.StringDtype):
        return pa.array(column.array, pa.large_string())
    if column.dtype.kind in "iu":
        return pa.array(column).cast(pa.large_string())
    if column.dtype == object:
        return pa.array([spell(cell) for cell in column.to_numpy()], pa.large_string())
    codes, distinct = column.factorize()
    spelt = pa.array([spell(cell) for cell in distinct], pa.large_string())
    return spelt.take(pa.array(codes, mask=codes < 0))


def spell(cell: object) -> str | None:
    """Return one cell as text, or None if it is blank."""
    if isinstance(cell, str):
        return cell if cell.isascii() else cell.encode(errors="replace").decode()  # half an emoji
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    if pd.isna(cell) is True:
        return None
    if isinstance(cell, float | np.floating) and cell.is_integer():
        return str(int(cell))
    return str(cell)


def as_series(text: Strings) -> pd.Series:
    """Wrap Arrow's `text` as a pandas column, without copying it."""
    return pd.Series(pd.array(text, dtype="str"), copy=False)


def blanked(text: Strings, missing: Collection[str]) -> Strings:
    """Strip `text`, and make it null where it is one of the `missing` words."""
    text = pc.utf8_trim_whitespace(text)
    return pc.if_else(pc.is_in(text, pa.array(list(missing), text.type)), None, text)


def narrow(cell: str) -> str:
    """Spell full-width characters, and the digits of any script, in ASCII."""
    if cell.isascii():
        return cell
    return "".join(str(unicodedata.decimal(char, char)) for char in cell.translate(_ASCII))


def value_text(column: pd.Series | Strings, missing: Collection[str]) -> Strings:
    """Prepare cells to be parsed as numbers, dates or times: in ASCII digits, null if missing."""
    text = as_text(column) if isinstance(column, pd.Series) else column
    if pc.all(pc.string_is_ascii(text)).as_py() is False:
        wide = pc.unique(text.filter(pc.match_substring_regex(text, _OTHER_DIGITS)))
        narrowed = pa.array([narrow(cell) for cell in wide.to_pylist()], text.type)
        text = pc.coalesce(narrowed.take(pc.index_in(text, wide)), text)
    return blanked(text, {*missing, *PLACEHOLDERS})


def free_text(column: pd.Series, missing: Collection[str]) -> pd.Series:
    """Return a column as stripped text, with accents spelt one way and `missing` words blank."""
    text = as_series(blanked(as_text(column), missing))
    accented = ~text.str.isascii() & text.notna()
    if accented.any():
        text[accented] = text[accented].str.normalize("NFC").str.replace("\xa0", " ")
    return text


class Distinct:
    """A column's distinct texts, so that each is parsed only once."""

    def __init__(self, cells: pd.Series, text: Strings) -> None:
        encoded = pc.dictionary_encode(text)
        if isinstance(encoded, pa.ChunkedArray):
            encoded = encoded.combine_chunks()
        self.cells, self.text, self._places = cells, encoded.dictionary, encoded.indices

    def spread(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give each cell the value of its text, and mark the cells whose text has no value."""
        places = self._places.fill_null(len(values)).to_numpy()
        blank = np.array([None], values.dtype)
        return np.append(values, blank)[places], np.append(pd.isna(values), False)[places]

    def refuse(self, where: Any, problem: str) -> NoReturn:
        """Raise an error at the first cell that holds one of the texts that `where` marks."""
        refuse_cell(self.cells, where.take(self._places).fill_null(False), problem)


def sample(column: pd.Series, size: int = 2000) -> pd.Series:
    """Take runs of cells from all along a column: enough to see how it is written."""
    if len(column) <= size:
        return column
    starts = np.linspace(0, len(column) - size // 10, 10, dtype=int)
    return pd.concat([column.iloc[start : start + size // 10] for start in starts])


def matches(text: Strings, pattern: str) -> Any:
    """Mark the cells of `text` that the regular expression `pattern` matches in full."""
    return pc.match_substring_regex(text, f"^(?:{pattern})$").fill_null(False)


def any_match(text: Strings, pattern: str) -> bool:
    """Tell whether the regular expression `pattern` matches any cell of `text` in full."""
    return bool(pc.any(matches(text, pattern)).as_py())


def refuse_cell(column: pd.Series, where: Any, problem: str) -> NoReturn:
    """Raise an error at the first cell that `where` marks, saying where it is and what it holds.

    Args:
        column: The raw cells.
        where: A mask of the cells at fault.
        problem: The rest of the message.
    """
    place = int(np.argmax(np.asarray(where)))
    row = column.index[place] if isinstance(column.index, pd.RangeIndex) else place
    cell = str(column.iloc[place]).strip()[:60]
    raise DataError(f"Column '{column.name}' has {cell!r} in data row {row + 1}, {problem}")
