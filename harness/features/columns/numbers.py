"""Numbers as people write them: 1,234.5 and 1.234,5, $(12.00) and 7%."""

from collections.abc import Collection, Iterable
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from harness.features.columns.cells import (
    PLACEHOLDERS,
    Text,
    any_match,
    as_text,
    blanked,
    encode,
    holds_numbers,
    matches,
    refuse_cell,
    sample,
    spell,
)

CURRENCY = r"(?:US|[RCA])?\p{Sc}|USD|EUR|GBP|CHF"
PLAIN = r"[+-]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?|(?i:inf|infinity))"
DECIMAL_COMMA = r"[+-]?(?:\d*|[1-9]\d{0,2}(?:\.\d{3})+),\d+(?:[eE][+-]?\d+)?"
GROUPED_BY = {
    ",": r"[+-]?[1-9]\d{0,2}(?:,\d{2,3})*,\d{3}(?:\.\d*)?",
    ".": r"[+-]?[1-9]\d{0,2}(?:\.\d{3})+(?:,\d+)?",
    " ": r"[+-]?[1-9]\d{0,2}(?:[ '\x{2019}]\d{3})+(?:[.,]\d+)?",
}
EITHER_WAY = {",": r"[+-]?[1-9]\d{0,2},\d{3}", ".": r"[+-]?[1-9]\d{0,2}\.\d{3}"}
OTHER_MARK = {",": ".", ".": ","}

_UNDRESS = (
    (r"[\x{a0}\x{202f}\x{2009}]", " "),
    (r"[\x{2212}\x{2013}]", "-"),
    (rf"^(?:(?:{CURRENCY}) *-|- *(?:{CURRENCY}))$", "0"),  # an accountant's zero
    (rf"^([(+-]?) *(?:{CURRENCY}) *", r"\1"),
    (rf" *(?:{CURRENCY}|%)([)-]?)$", r"\1"),
    (r"^\( *(.+?) *\)$", r"-\1"),
    (r"^([^-]+)-$", r"-\1"),
)


def as_floats(column: pd.Series) -> np.ndarray:
    """A column of numbers, booleans or durations, the last in seconds."""
    if column.dtype.kind == "m":
        column = column.dt.total_seconds()
    return column.to_numpy("float64", na_value=np.nan)


def number_text(column: pd.Series, missing: Collection[str]) -> Text:
    """The cells to be parsed, null where they are missing."""
    if column.dtype == object:
        # A real 1.234 among text cells gets an exponent, so it cannot be taken for thousands.
        cells = [_with_exponent(cell) for cell in column.to_numpy()]
        return blanked(pa.array(cells, pa.large_string()), {*missing, *PLACEHOLDERS})
    return blanked(as_text(column), {*missing, *PLACEHOLDERS})


def _with_exponent(cell: object) -> str | None:
    text = spell(cell)
    is_exact = text and not isinstance(cell, str) and "." in text and "e" not in text
    return f"{text}e0" if is_exact else text


def undress(text: Text) -> Text:
    """Digits, sign and marks alone: `$(1,200.50)` gives `-1,200.50`."""
    for pattern, replacement in _UNDRESS:
        text = pc.replace_substring_regex(text, pattern, replacement)
    return _without(text, matches(text, GROUPED_BY[" "]), r"[ '\x{2019}]")


def _without(text: Text, where: object, marks: str) -> Text:
    return pc.if_else(where, pc.replace_substring_regex(text, marks, ""), text)


def decimal_marks(bare: Text) -> set[str]:
    """The decimal marks that these undressed values prove; 1,234 and 1.234 prove nothing."""
    telling = bare.filter(pc.invert(matches(bare, "|".join(EITHER_WAY.values()))))
    proofs = {
        ".": rf"[+-]?\d*\.\d+|{GROUPED_BY[',']}",
        ",": f"{DECIMAL_COMMA}|{GROUPED_BY['.']}",
    }
    return {mark for mark, pattern in proofs.items() if any_match(telling, pattern)}


def shared_decimal(columns: Iterable[pd.Series]) -> str | None:
    """The decimal mark of a table, if its columns of numbers agree on one."""
    marks: set[str] = set()
    for column in map(sample, columns):
        if holds_numbers(column):
            marks |= {"."} if (column % 1 > 0).any() else set()
        elif len(text := number_text(column, {""}).drop_null()):
            bare = undress(text)
            if np.isnan(parse(text, bare, ".")).mean() < 0.5:
                marks |= decimal_marks(bare)
    return marks.pop() if len(marks) == 1 else None


def parse(text: Text, bare: Text, decimal: str) -> np.ndarray:
    """Floats, NaN for what is no number. `decimal` settles the values that fit both marks."""
    grouped = {mark: matches(bare, GROUPED_BY[mark]) for mark in ".,"}
    grouped[decimal] = pc.and_not(grouped[decimal], matches(bare, EITHER_WAY[decimal]))
    bare = _without(_without(bare, grouped["."], r"\."), grouped[","], ",")
    bare = pc.if_else(matches(bare, DECIMAL_COMMA), pc.replace_substring(bare, ",", "."), bare)
    # Shifting the exponent makes 12.3% the same float as 0.123, which dividing does not.
    hundredths = pc.replace_substring_regex(bare, r"^(.+)$", r"\1e-2")
    bare = pc.if_else(pc.match_substring(text, "%"), hundredths, bare)
    return _floats(pc.if_else(matches(bare, PLAIN), bare, None))


def _floats(text: Text) -> np.ndarray:
    return text.cast(pa.float64()).to_numpy(zero_copy_only=False)


def plain_numbers(text: Text) -> np.ndarray | None:
    """The quick way, for cells written as a program would write them; None if any is not."""
    with suppress(pa.ArrowInvalid):
        _floats(text[:50])  # a failing cast is slow, so fail on a few
        return _floats(text)
    return None


class WrittenNumbers:
    """A column of text that may hold numbers."""

    def __init__(self, column: pd.Series, text: Text) -> None:
        self.column = column
        self.distinct, self._places = encode(text)
        self.bare = undress(self.distinct)

    def proven_decimal(self) -> str | None:
        marks = decimal_marks(self.bare)
        return marks.pop() if len(marks) == 1 else None

    def fits_both(self, mark: str) -> bool:
        return any_match(self.bare, EITHER_WAY[mark])

    def is_grouped_by(self, mark: str) -> bool:
        return any_match(self.bare, GROUPED_BY[mark])

    def read(self, decimal: str) -> tuple[np.ndarray, np.ndarray]:
        """Each cell's number, and whether it holds something else."""
        numbers = parse(self.distinct, self.bare, decimal)
        places = self._places.fill_null(len(numbers)).to_numpy()
        return np.append(numbers, np.nan)[places], np.append(np.isnan(numbers), False)[places]

    def refuse_ambiguity(self) -> None:
        if self.fits_both(","):
            refuse_cell(
                self.column,
                matches(self.bare, EITHER_WAY[","]).take(self._places).fill_null(False),
                "where the comma may mark thousands or decimals. Set data.decimal=point for "
                "thousands or data.decimal=comma for decimals.",
            )


def finite(numbers: np.ndarray, missing: Collection[str]) -> np.ndarray:
    """`numbers` with NaN for infinities and for codes such as -999 that mean missing."""
    gone = np.isinf(numbers)
    for word in missing:
        if word.lstrip("-").replace(".", "", 1).isdecimal():
            gone |= numbers == float(word)
    return np.where(gone, np.nan, numbers) if gone.any() else numbers
