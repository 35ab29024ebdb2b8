"""Columns of numbers as people write them: 1,234.5 and 1.234,5, $(12.00) and 7%."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from harness.errors import DataError
from harness.features.columns.base import FEW, FEWEST_CELLS, RETYPE, Column, Reading, only
from harness.features.columns.cells import (
    Distinct,
    Strings,
    any_match,
    holds_numbers,
    matches,
    sample,
    spell,
    value_text,
)
from harness.features.columns.names import names_entities
from harness.features.columns.profile import ColumnProfile, Mismatch, profile_numbers

CURRENCY = r"(?:US|[RCA])?\p{Sc}|USD|EUR|GBP|CHF"
LARGEST = 1e100  # arithmetic on larger numbers overflows
PLAIN = r"[+-]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?|(?i:inf|infinity))"
DECIMAL_COMMA = r"[+-]?(?:\d*|[1-9]\d{0,2}(?:\.\d{3})+),\d+(?:[eE][+-]?\d+)?"
GROUPED_BY = {
    ",": r"[+-]?[1-9]\d{0,2}(?:,\d{2,3})*,\d{3}(?:\.\d*)?",
    ".": r"[+-]?[1-9]\d{0,2}(?:\.\d{3})+(?:,\d+)?",
    " ": r"[+-]?[1-9]\d{0,2}(?:[ '\x{2019}]\d{3})+(?:[.,]\d+)?",
}
EITHER_WAY = {",": r"[+-]?[1-9]\d{0,2},\d{3}", ".": r"[+-]?[1-9]\d{0,2}\.\d{3}"}
OTHER_MARK = {",": ".", ".": ","}
_DURATION = r"-?\d+ days?,? \+?\d+:\d\d:\d\d(?:\.\d+)?|-?P\d+DT[\d.HM]+S"  # as pandas writes one
FAR = 10  # times larger or smaller than is usual
_CODE = r"0\d+|\d{16,}"  # as a float, it would lose its leading zeros or its last digits

_SYMBOL_RULES = (
    (r"[\x{a0}\x{202f}\x{2009}]", " "),
    (r"[\x{2212}\x{2013}]", "-"),
    (rf"^(?:(?:{CURRENCY}) *-|- *(?:{CURRENCY}))$", "0"),  # an accountant's zero
    (rf"^([(+-]?) *(?:{CURRENCY}) *", r"\1"),
    (rf" *(?:{CURRENCY}|%)([)-]?)$", r"\1"),
    (r"^\( *(.+?) *\)$", r"-\1"),
    (r"^([^-]+)-$", r"-\1"),
)


@dataclass(frozen=True, kw_only=True)
class Numeric(Column):
    """Amounts, as floats. Its marks settle only what new cells leave open, such as 1,234."""

    kind: Literal["numeric"] = "numeric"
    thousands: str | None = None
    decimal_comma: bool = False

    @classmethod
    def detect(cls, cells: pd.Series, reading: Reading) -> tuple[Self, Any] | None:
        name, column = cells.name, cls(lenient=cells.name in reading.forced)
        if column.lenient and cells.dtype.kind == "M":
            raise DataError(f"data.types: '{name}' holds dates, which cannot be numeric.")
        if not (column.lenient or _looks_numeric(cells, reading)):
            return None
        values = _plain_numbers(cells, reading.missing, judged=sample(cells))
        if values is None:
            text = _number_text(cells, reading.missing)
            written = WrittenNumbers(cells, _truth_as_digits(text) if column.lenient else text)
            decimal = column._decimal_mark(written, reading)
            values, stray = written.read(decimal)
            if not column.accepts_strays(cells, stray, reading):
                return None
            written.refuse_ambiguity(decimal)
            column = column._with_marks(written, decimal, reading)
        if (np.abs(values) > LARGEST).any():
            finding = "Infinities, and numbers beyond 1e100, are read as missing in"
            reading.notes.add(finding, "data.drop leaves a column out", name)
        if not column.lenient and _may_be_serials(values):
            reading.notes.add("Kept as numbers, but like spreadsheet dates", f"{RETYPE}=date", name)
        return column, _finite(values, reading.missing)

    def parse(self, cells: pd.Series, reading: Reading) -> Any:
        values = _plain_numbers(cells, reading.missing)
        if values is None:
            written = WrittenNumbers(cells, _truth_as_digits(_number_text(cells, reading.missing)))
            decimal = self._decimal_mark(written, reading)
            written.refuse_ambiguity(decimal)
            values, stray = written.read(decimal)
            self.refuse_strays(cells, stray, "a number")
        return _finite(values, reading.missing)

    @property
    def needs_text(self) -> bool:
        return self.thousands is not None

    def profile(self, values: pd.Series, ordered: bool) -> ColumnProfile:
        profile, filled = profile_numbers(values), values.dropna().to_numpy()
        sizes = np.abs(filled[filled != 0])
        if not len(sizes) or names_entities(values.name):
            return profile
        small, middle, large = np.quantile(sizes, [0.02, 0.5, 0.99]).tolist()
        parts = np.array_split(filled, min(FEW, len(filled)))
        steps = np.sign(np.diff([np.median(part) for part in parts])).sum()
        return replace(
            profile,
            usual_sizes=(min(small, middle / FAR), max(large, middle * FAR)),
            zeros=1 - len(sizes) / len(filled),
            trend=int(np.sign(steps)) if abs(steps) == FEW - 1 else 0,
        )

    def mismatch(self, profile: ColumnProfile, values: pd.Series, growth: float) -> Mismatch | None:
        blank = super().mismatch(profile, values, growth)
        smallest, largest = profile.usual_sizes
        if blank or largest == np.inf:
            return blank
        filled = values.to_numpy()[~np.isnan(values.to_numpy())]
        filled = filled[filled != 0] if profile.zeros else filled  # a zero is the same at any scale
        low, middle, high = profile.quantiles[::10]  # the minimum, median and maximum
        reach = max(FAR * (high - low), abs(middle))  # beyond the range, as other units may be
        if profile.trend:  # it goes on as it began, and the further the more rows there are
            reach *= max(1, growth)
            largest = max(largest, abs(middle) + reach)
            smallest = smallest if profile.trend * middle > 0 else 0
        sizes = np.abs(filled)
        far = (
            (sizes < smallest)
            | (sizes > largest)
            | (filled < low - reach)
            | (filled > high + reach)
        )
        if far.sum() <= len(filled) / 2 or far.sum() < min(FEWEST_CELLS, len(values) / 2):
            return None
        found = f"its values are around {np.median(filled[far]):.4g}"
        return Mismatch(
            "range", f"{found}, against {middle:.4g} in training ({low:.4g} to {high:.4g})", 0
        )

    def _decimal_mark(self, written: "WrittenNumbers", reading: Reading) -> str | None:
        """Ask the user's settings, the cells, the training file and the other columns, in turn."""
        decimal = reading.decimal or only(_proven_marks(written.bare))
        if decimal or not (written.fits_both(",") or written.fits_both(".")):
            return decimal
        if self.thousands and written.fits_both(self.thousands):
            return OTHER_MARK[self.thousands]
        if self.decimal_comma and written.fits_both(","):
            return ","
        return reading.consensus(_marks_of_column)

    def _with_marks(self, written: "WrittenNumbers", mark: str | None, reading: Reading) -> Self:
        """Remember the marks that the training cells have, and tell the user how they are read."""
        name, note, grouping = written.cells.name, reading.notes.add, OTHER_MARK[mark or "."]
        thousands = grouping if any_match(written.bare, GROUPED_BY[grouping]) else None
        decimal_comma = mark == "," and any_match(written.bare, DECIMAL_COMMA)
        if thousands:
            note(f"'{thousands}' marks thousands in", "data.decimal", name)
        if decimal_comma:
            note("Decimal commas in", "data.decimal", name)
        if mark is None and written.fits_both("."):
            note("'.' is taken to mark decimals, not thousands, in", "data.decimal", name)
        signs = pc.extract_regex(written.text, r"(?P<sign>\p{Sc})").drop_null().field("sign")
        if len(pc.unique(signs)) > 1:
            note("Different currencies are read as one in", f"{RETYPE}=category", name)
        elif any_match(written.text, ".*%.*"):
            note("Percentages are read as fractions in", f"{RETYPE}=category", name)
        elif any_match(written.text, _DURATION):
            note("Durations are read as seconds in", f"{RETYPE}=category", name)
        elif not written.bare.equals(written.text):
            note("Currency or accounting numbers in", f"{RETYPE}=category", name)
        return replace(self, thousands=thousands, decimal_comma=decimal_comma)


class WrittenNumbers(Distinct):
    """A column of text that may hold numbers."""

    def __init__(self, cells: pd.Series, text: Strings) -> None:
        super().__init__(cells, text)
        self.bare = _strip_symbols(self.text)

    def fits_both(self, mark: str) -> bool:
        """Tell whether, in some cell, `mark` could stand for either decimals or thousands."""
        return any_match(self.bare, EITHER_WAY[mark])

    def read(self, decimal: str | None) -> tuple[np.ndarray, np.ndarray]:
        """Return each cell's number, and whether it holds something else."""
        return self.spread(_parse(self.text, self.bare, decimal or "."))

    def refuse_ambiguity(self, decimal: str | None) -> None:
        if decimal is None and self.fits_both(","):
            self.refuse(
                matches(self.bare, EITHER_WAY[","]),
                "where the comma may mark thousands or decimals. Set data.decimal=point for "
                "thousands or data.decimal=comma for decimals.",
            )


def _looks_numeric(cells: pd.Series, reading: Reading) -> bool:
    """Judge from a sample whether the whole column is worth parsing."""
    if cells.dtype.kind in "iufmM":
        return cells.dtype.kind != "M"
    text = _number_text(sample(cells), reading.missing).drop_null()
    if not len(text):
        return True
    if isinstance(cells.dtype, pd.CategoricalDtype) or not any_match(text, r".*\d.*"):
        return False
    if np.isnan(_parse(text, _strip_symbols(text), ".")).mean() > 0.5:
        return False
    if any_match(text, _CODE):
        reading.notes.add("Digits that are codes, not amounts", f"{RETYPE}=numeric", cells.name)
        return False
    return True


def _may_be_serials(values: np.ndarray) -> bool:
    """Tell whether these are all days of 1990 to 2040, as a spreadsheet counts them."""
    some = values[:2000][~np.isnan(values[:2000])]
    return len(some) >= FEW and bool(
        ((some > 32_874) & (some < 51_502) & (some == some.round())).all()
    )


def _plain_numbers(
    cells: pd.Series, missing: Collection[str], judged: pd.Series | None = None
) -> np.ndarray | None:
    """Read numbers, durations in seconds, or text as a program writes it; return None otherwise.

    A cell such as 1.234 may be a thousand. It is looked for in `judged`, or else in all cells.
    """
    if cells.dtype.kind in "iufbm":
        cells = cells.dt.total_seconds() if cells.dtype.kind == "m" else cells
        return cells.to_numpy("float64", na_value=np.nan)
    with suppress(pa.ArrowInvalid):
        _floats(_number_text(cells.iloc[:50], missing))  # a failing cast is slow, so fail on a few
        text = _number_text(cells, missing)
        if not any_match(
            text if judged is None else _number_text(judged, missing), EITHER_WAY["."]
        ):
            return _floats(text)
    return None


def _number_text(column: pd.Series, missing: Collection[str]) -> Strings:
    """Return the cells to be parsed, null where they are missing."""
    if column.dtype == object:
        # A real 1.234 among text cells gets an exponent, so it cannot be taken for thousands.
        cells = [_with_exponent(cell) for cell in column.to_numpy()]
        return value_text(pa.array(cells, pa.large_string()), missing)
    return value_text(column, missing)


def _truth_as_digits(text: Strings) -> Strings:
    for word, digit in (("true", "1"), ("false", "0")):
        text = pc.replace_substring_regex(text, f"(?i)^{word}$", digit)
    return text


def _with_exponent(cell: object) -> str | None:
    text = spell(cell)
    is_exact = text and not isinstance(cell, str) and "." in text and "e" not in text
    return f"{text}e0" if is_exact else text


def _strip_symbols(text: Strings) -> Strings:
    """Keep the digits, sign and marks alone: `$(1,200.50)` gives `-1,200.50`."""
    for pattern, replacement in _SYMBOL_RULES:
        text = pc.replace_substring_regex(text, pattern, replacement)
    return _without(text, matches(text, GROUPED_BY[" "]), r"[ '\x{2019}]")


def _without(text: Strings, where: object, marks: str) -> Strings:
    return pc.if_else(where, pc.replace_substring_regex(text, marks, ""), text)


def _proven_marks(bare: Strings) -> set[str]:
    """Return the decimal marks that bare values prove; 1,234 and 1.234 prove nothing."""
    telling = bare.filter(pc.invert(matches(bare, "|".join(EITHER_WAY.values()))))
    proofs = {
        ".": rf"[+-]?\d*\.\d+|{GROUPED_BY[',']}",
        ",": f"{DECIMAL_COMMA}|{GROUPED_BY['.']}",
    }
    return {mark for mark, pattern in proofs.items() if any_match(telling, pattern)}


def _marks_of_column(cells: pd.Series, missing: Collection[str]) -> set[str]:
    """Return the decimal marks that a column proves, if it holds numbers."""
    if holds_numbers(cells):
        return {"."} if (cells % 1 > 0).any() else set()
    text = _number_text(cells, {""}).drop_null()
    bare = _strip_symbols(text)
    is_numeric = len(text) and np.isnan(_parse(text, bare, ".")).mean() < 0.5
    return _proven_marks(bare) if is_numeric else set()


def _parse(text: Strings, bare: Strings, decimal: str) -> np.ndarray:
    """Return floats, NaN for what is no number. `decimal` settles values that fit both marks."""
    grouped = {mark: matches(bare, GROUPED_BY[mark]) for mark in ".,"}
    grouped[decimal] = pc.and_not(grouped[decimal], matches(bare, EITHER_WAY[decimal]))
    bare = _without(_without(bare, grouped["."], r"\."), grouped[","], ",")
    bare = pc.if_else(matches(bare, DECIMAL_COMMA), pc.replace_substring(bare, ",", "."), bare)
    # Shifting the exponent makes 12.3% the same float as 0.123, which dividing does not.
    hundredths = pc.replace_substring_regex(bare, r"^(.+)$", r"\1e-2")
    bare = pc.if_else(pc.match_substring(text, "%"), hundredths, bare)
    numbers = _floats(pc.if_else(matches(bare, PLAIN), bare, None))
    if any_match(text, _DURATION):
        durations = pc.if_else(matches(text, _DURATION), text, None).to_pandas()
        seconds = pd.to_timedelta(durations, errors="coerce").dt.total_seconds()
        numbers = np.where(np.isnan(numbers), seconds, numbers)
    return numbers


def _floats(text: Strings) -> np.ndarray:
    return text.cast(pa.float64()).to_numpy(zero_copy_only=False)


def _finite(numbers: np.ndarray, missing: Collection[str]) -> np.ndarray:
    """Replace infinite or overflowing numbers, and missing codes such as -999, by NaN."""
    gone = np.abs(numbers) > LARGEST
    for word in missing:
        if word.lstrip("-").replace(".", "", 1).isdecimal():
            gone |= numbers == float(word)
    return np.where(gone, np.nan, numbers) if gone.any() else numbers
