"""What every kind of column does, and what it is told about the table around it."""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from harness.features.columns.cells import as_text, blanked, refuse_cell, sample
from harness.features.columns.notes import Notes
from harness.features.columns.profile import ColumnProfile, Mismatch
from harness.features.media.encoder import Encoder

MOSTLY = 0.9  # with this share of numbers or dates, the other cells are taken for mistakes
FEW = 10  # this few distinct values may be grades, such as 0, 1, 2 and 3+
FEWEST_CELLS = 10  # that a judgement of new cells rests on
RETYPE = "data.types.NAME"


@dataclass
class Reading:
    """One table's raw columns, and what the user said about how they are written."""

    table: Collection[pd.Series]
    missing: Collection[str]  # every word that stands for a missing value
    decimal: str | None = None
    dayfirst: bool | None = None
    folders: tuple[str, ...] = ()  # where the files that cells name may be; with none, nowhere

    # For `detect` only.
    given_missing: Collection[str] = ()  # data.missing
    forced: Collection[str] = ()  # the columns in data.types
    exact: Collection[str] = ()
    time: str | None = None
    keep_blanks: Collection[object] = ()  # columns in which a blank never becomes a label
    notes: Notes = field(default_factory=Notes)
    instants: dict[str, np.ndarray] = field(default_factory=dict)  # receives `Table.instants`
    _consensus: dict[object, Any] = field(default_factory=dict)

    def consensus(self, evidence: Callable[[pd.Series, Collection[str]], set[Any]]) -> Any:
        """Return the one convention that `evidence` finds across the table's columns, or None."""
        if evidence not in self._consensus:
            found = [evidence(sample(cells), self.missing) for cells in self.table]
            self._consensus[evidence] = only(set().union(*found))
        return self._consensus[evidence]


@dataclass(frozen=True, kw_only=True)
class Column:
    """A kind of column. An instance holds what training learnt about how one column is written."""

    kind: str
    lenient: bool = False  # a cell that does not fit is missing
    format_1: bool = False  # its model knew fewer spellings, and must go on reading as it did

    @classmethod
    def detect(cls, cells: pd.Series, reading: Reading) -> tuple[Self, Any] | None:
        """Learn how a training column is written, and read it as `parse` will.

        Args:
            cells: The raw column.
            reading: The table around it, and the user's settings.

        Returns:
            The column and its values, or None if the cells are not of this kind.
        """
        raise NotImplementedError

    def parse(self, cells: pd.Series, reading: Reading) -> Any:
        """Return an array of the values that raw cells stand for.

        Args:
            cells: The raw column, of any dtype.
            reading: The table around it, and the user's settings.
        """
        raise NotImplementedError

    @property
    def needs_text(self) -> bool:
        """Tell whether a source must pass on the cells as written, rather than as floats."""
        return True

    @property
    def encoders(self) -> tuple[Encoder, ...]:
        """Return the frozen encoders that give each of its cells a vector."""
        return ()

    def following(self, cells: pd.Series, reading: Reading) -> Self:
        """Return the column with what `cells` prove about the later batches of their file."""
        return self

    def profile(self, values: pd.Series, ordered: bool) -> ColumnProfile:
        """Summarise a column's training values.

        Args:
            values: The parsed values, or a sample of them, in the table's order.
            ordered: Whether that order is by time.
        """
        return ColumnProfile(float(values.isna().mean()))

    def mismatch(self, profile: ColumnProfile, values: pd.Series, growth: float) -> Mismatch | None:
        """Say how most of the new values are unlike the training values, if they are.

        Args:
            profile: The training values' summary.
            values: The new values, or a sample of them.
            growth: How many new rows there are for each training row.
        """
        expected = (1 - profile.blank) * len(values)
        # A few rows of a sparse column are often all blank.
        if values.count() >= expected / 2 or expected < min(FEWEST_CELLS, 0.9 * len(values)):
            return None
        found = f"{values.isna().mean():.0%} of its cells are blank"
        return Mismatch("blank", f"{found}, against {profile.blank:.0%} in training", profile.blank)

    @staticmethod
    def encoder(values: pd.Series, auto: Any) -> Any:
        """Choose the encoder that turns parsed values into numbers.

        Import it here, so that reading a table does not load scikit-learn.

        Args:
            values: The training rows' values.
            auto: The `Auto` step, which knows the model's `needs` and the problem's `context`.
        """
        raise NotImplementedError

    def refuse_strays(self, cells: pd.Series, stray: np.ndarray, wanted: str) -> None:
        """Raise an error at the first cell that could not be parsed, unless this is lenient."""
        if stray.any() and not self.lenient:
            advice = "Correct it, or list it in data.missing."
            refuse_cell(cells, stray, f"where the model needs {wanted}. {advice}")

    def accepts_strays(self, cells: pd.Series, stray: np.ndarray, reading: Reading) -> bool:
        """Judge whether a training column is of this kind despite cells that could not be parsed.

        Raise an error if those cells look like mistakes.
        """
        if not stray.any():
            return True
        name, kind = str(cells.name), self.kind
        words = Counter(cells[stray].astype("str").str.strip())
        count = words.total()
        if self.lenient:
            finding = f"Cells that are not {kind} are read as missing in"
            reading.notes.add(finding, RETYPE, f"{name} ({count:,})")
            return True
        rest = blanked(as_text(cells[~stray]), reading.missing).drop_null()
        if kind == "numeric" and len(pc.unique(rest)) <= FEW:
            is_mistake = count == 1 and len(rest) > 2
        elif len(words) <= 2:
            is_mistake = len(rest) > count
        else:
            is_mostly = len(rest) >= MOSTLY * (len(rest) + count)
            is_mistake = is_mostly and (kind != "numeric" or len(words) <= 2 * FEW)
        if is_mistake:
            key = f"data.types.{name.replace(' ', '_')}"
            refuse_cell(
                cells,
                stray,
                f"but is otherwise {kind if kind == 'numeric' else f'{kind}s'} ({count:,} such "
                f"{'cells' if count > 1 else 'cell'}). Correct the file, list the word in "
                f"data.missing, or set {key}={kind} to read such cells as missing "
                f"({key}=category keeps them).",
            )
        if kind == "numeric" and len(rest):
            reading.notes.add("Numbers mixed with words are labels in", f"{RETYPE}=numeric", name)
        return False


def only(options: set[Any]) -> Any:
    """Return the option if there is exactly one, and otherwise None."""
    return options.pop() if len(options) == 1 else None
