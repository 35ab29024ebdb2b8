"""Deciding what each column of a training table holds."""

from collections import Counter
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from harness.errors import DataError
from harness.features.columns import cells, dates, numbers
from harness.features.schema import Kind
from harness.io.request import Notes
from harness.settings.data import DataSettings

MOSTLY = 0.9  # with this share of numbers or dates, the other cells are taken for mistakes
FEW = 10  # this few distinct values may be grades, such as 0, 1, 2 and 3+
_CODE = r"0\d+|\d{16,}"  # as a float, it would lose its leading zeros or its last digits
RETYPE = "data.types.NAME"


class ValueReader:
    """Finds numbers and dates in the columns of one table, and remembers how they were written."""

    def __init__(self, frame: pd.DataFrame, settings: DataSettings, notes: Notes) -> None:
        self.frame, self.settings, self.notes = frame, settings, notes
        self.missing = (cells.MISSING | set(settings.missing)) - set(settings.keep) | {""}
        self.thousands: dict[str, str] = {}
        self.decimal_commas: list[str] = []
        self.dayfirst: dict[str, bool] = {}

    def read(
        self, name: str, kind: str | None, orders_rows: bool
    ) -> tuple[Kind, np.ndarray] | None:
        """The column as numbers or dates, or None if it holds labels. `kind` is the user's say."""
        column, forced = self.frame[name], kind is not None
        if kind in ("category", "text"):
            return None
        if column.dtype.kind == "M":
            if kind == "numeric":
                raise DataError(f"data.types: '{name}' holds dates, which cannot be numeric.")
            return "date", dates.naive(column)
        if kind != "date" and (values := self._numbers(name, column, forced)) is not None:
            if np.isinf(values).any():
                self.notes.add(
                    "Infinities are read as missing in", "data.drop leaves a column out", name
                )
            if not forced and _may_be_serials(values):
                self.notes.add(
                    "FitStore as numbers, but like spreadsheet dates", f"{RETYPE}=date", name
                )
            return "numeric", numbers.finite(values, self.settings.missing)
        values = None if kind == "numeric" else self._dates(name, column, forced, orders_rows)
        return None if values is None else ("date", values)

    def _numbers(self, name: str, column: pd.Series, forced: bool) -> np.ndarray | None:
        if column.dtype.kind in ("iufmb" if forced else "iufm"):
            return numbers.as_floats(column)
        some = numbers.number_text(cells.sample(column), self.missing).drop_null()
        if not forced and len(some):
            has_digits = cells.any_match(some, r".*\d.*")
            if isinstance(column.dtype, pd.CategoricalDtype) or not has_digits:
                return None
            if np.isnan(numbers.parse(some, numbers.undress(some), ".")).mean() > 0.5:
                return None
            if cells.any_match(some, _CODE):
                self.notes.add("Digits that are codes, not amounts", f"{RETYPE}=numeric", name)
                return None
        text = numbers.number_text(column, self.missing)
        plain = numbers.plain_numbers(text)
        if plain is not None and not cells.any_match(some, numbers.EITHER_WAY["."]):
            return plain

        written = numbers.WrittenNumbers(column, text)
        decimal = self.settings.decimal_mark or written.proven_decimal() or self._shared_decimal
        values, stray = written.read(decimal or ".")
        if not self._accepts(name, column, stray, "numeric", forced):
            return None
        if decimal is None:
            written.refuse_ambiguity()
        self._remember_marks(name, written, decimal)
        return values

    def _remember_marks(self, name: str, written: numbers.WrittenNumbers, mark: str | None) -> None:
        grouping = numbers.OTHER_MARK[mark or "."]
        if written.is_grouped_by(grouping):
            self.thousands[name] = grouping
            self.notes.add(f"'{grouping}' marks thousands in", "data.decimal", name)
        if mark == "," and cells.any_match(written.bare, numbers.DECIMAL_COMMA):
            self.decimal_commas.append(name)
            self.notes.add("Decimal commas in", "data.decimal", name)
        if mark is None and written.fits_both("."):
            self.notes.add("'.' is taken to mark decimals, not thousands, in", "data.decimal", name)
        signs = pc.extract_regex(written.distinct, r"(?P<sign>\p{Sc})").drop_null().field("sign")
        if len(pc.unique(signs)) > 1:
            self.notes.add("Different currencies are read as one in", f"{RETYPE}=category", name)
        elif cells.any_match(written.distinct, ".*%.*"):
            self.notes.add("Percentages are read as fractions in", f"{RETYPE}=category", name)
        elif not written.bare.equals(written.distinct):
            self.notes.add("Currency or accounting numbers in", f"{RETYPE}=category", name)

    def _dates(self, name: str, column: pd.Series, forced: bool, orders: bool) -> np.ndarray | None:
        if not forced:
            blanks = {*self.missing, *cells.PLACEHOLDERS}
            some = cells.blanked(cells.as_text(cells.sample(column)), blanks).drop_null()
            if (pc.mean(cells.matches(some, dates.DATE)).as_py() or 0) < 0.5:
                return None
        written = dates.WrittenDates(column, self.missing)
        dayfirst = self.settings.dayfirst
        if dayfirst is None and (dayfirst := written.proven_dayfirst()) is None:
            dayfirst = self._shared_dayfirst
        is_guess = dayfirst is None
        dayfirst = written.likely_dayfirst() if dayfirst is None else dayfirst
        values, stray = written.read(dayfirst)
        if not self._accepts(name, column, stray, "date", forced):
            return None
        if written.order_matters():
            if is_guess and orders:
                written.refuse_ambiguity()  # a wrong guess would score the past on the future
            self.dayfirst[name] = dayfirst
            order = "day first" if dayfirst else "month first"
            doubt = "Ambiguous dates that fit both orders" if is_guess else "Dates"
            self.notes.add(f"{doubt} are read {order} in", "data.dayfirst", name)
        return values

    def _accepts(
        self, name: str, column: pd.Series, stray: np.ndarray, kind: str, forced: bool
    ) -> bool:
        """Whether a column is of this kind despite its `stray` cells; an error if it is unclear."""
        if not stray.any():
            return True
        words = Counter(column[stray].astype("str").str.strip())
        count = words.total()
        if forced:
            finding = f"Cells that are not {kind} are read as missing in"
            self.notes.add(finding, RETYPE, f"{name} ({count:,})")
            return True
        rest = cells.blanked(cells.as_text(column[~stray]), self.missing).drop_null()
        if kind == "numeric" and len(pc.unique(rest)) <= FEW:
            is_mistake = count == 1 and len(rest) > 2
        elif len(words) <= 2:
            is_mistake = len(rest) > count
        else:
            is_mostly = len(rest) >= MOSTLY * (len(rest) + count)
            is_mistake = is_mostly and (kind == "date" or len(words) <= 2 * FEW)
        if is_mistake:
            key = f"data.types.{name.replace(' ', '_')}"
            cells.refuse_cell(
                column,
                stray,
                f"but is otherwise {'numeric' if kind == 'numeric' else 'dates'} ({count:,} such "
                f"{'cells' if count > 1 else 'cell'}). Correct the file, list the word in "
                f"data.missing, or set {key}={kind} to read such cells as missing "
                f"({key}=category keeps them).",
            )
        if kind == "numeric" and len(rest):
            self.notes.add("Numbers mixed with words are labels in", f"{RETYPE}=numeric", name)
        return False

    @cached_property
    def _shared_decimal(self) -> str | None:
        return numbers.shared_decimal(column for _, column in self.frame.items())

    @cached_property
    def _shared_dayfirst(self) -> bool | None:
        proven = {
            dates.WrittenDates(cells.sample(column), self.missing).proven_dayfirst()
            for _, column in self.frame.items()
            if pd.api.types.is_string_dtype(column.dtype)
        } - {None}
        return proven.pop() if len(proven) == 1 else None


def _may_be_serials(values: np.ndarray) -> bool:
    """Whether these are all days of 1990 to 2040, as a spreadsheet counts them."""
    some = values[:2000][~np.isnan(values[:2000])]
    return len(some) >= FEW and bool(((some > 32_874) & (some < 51_502) & (some % 1 == 0)).all())
