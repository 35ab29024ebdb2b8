"""The column types learnt in training, and how new rows are brought to them."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from functools import cache, cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from harness.errors import DataError, suggest
from harness.features.columns import cells, dates, numbers
from harness.features.columns.levels import Levels, free_text
from harness.features.columns.names import clean_names, find_names

Kind = Literal["numeric", "category", "text", "date", "ignored"]


@dataclass(frozen=True)
class Schema:
    kinds: dict[str, Kind]
    levels: dict[str, tuple[str, ...]] = field(default_factory=dict)
    missing: tuple[str, ...] = tuple(sorted(cells.MISSING))
    lenient: tuple[str, ...] = ()  # columns in which a stray word counts as missing
    booleans: tuple[str, str] = ("False", "True")  # as a true-or-false target was spelt

    # How columns were written in training. These settle only what new rows leave open.
    thousands: dict[str, str] = field(default_factory=dict)
    decimal_commas: tuple[str, ...] = ()
    dayfirst: dict[str, bool] = field(default_factory=dict)

    # Pairs, since a dict cannot be the class-level default that older pickles fall back on.
    blank_labels: tuple[tuple[str, str], ...] = ()  # a column, and the label that its blanks mean
    written_names: tuple[tuple[str, str], ...] = ()  # a column, and its name before tidying

    # What the user says about the new rows, which settles everything.
    given_decimal: str | None = None
    given_dayfirst: bool | None = None

    @property
    def features(self) -> list[str]:
        return [name for name, kind in self.kinds.items() if kind != "ignored"]

    @property
    def texts(self) -> list[str]:
        return [name for name, kind in self.kinds.items() if kind == "text"]

    @property
    def input_names(self) -> list[str]:
        """The features, then the other names that they had in the training file."""
        features = dict.fromkeys(self.features)
        written = [written for name, written in self.written_names if name in features]
        return list(features | dict.fromkeys(written))

    def conform(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The feature columns of `frame`, with the types learnt in training."""
        columns = self._find(frame)
        shared_decimal = cache(
            lambda: numbers.shared_decimal(
                column for name, column in columns.items() if self.kinds[name] == "numeric"
            )
        )
        typed: dict[str, Any] = {}
        for name, column in columns.items():
            match self.kinds[name]:
                case "numeric":
                    values = self._numbers(name, column, shared_decimal)
                    typed[name] = numbers.finite(values, self._missing_codes)
                case "date":
                    typed[name] = self._dates(name, column)
                case "category" if name in self.levels:
                    labels = self._levels[name].apply(cells.as_text(column))
                    blank = self._blank_labels.get(name)
                    typed[name] = (labels.fillna(blank) if blank else labels).array
                case _:
                    typed[name] = free_text(column, self.missing).array
        return pd.DataFrame(typed, index=frame.index)

    def following(self, frame: pd.DataFrame) -> "Schema":
        """The schema for the rest of a file: a date order that `frame` proves holds there too."""
        proven = {
            name: dates.WrittenDates(column, self.missing).proven_dayfirst()
            for name, column in self._find(frame).items()
            if self.kinds[name] == "date" and column.dtype.kind != "M"
        }
        order = self.dayfirst | {name: first for name, first in proven.items() if first is not None}
        return self if order == self.dayfirst else replace(self, dayfirst=order)

    def _find(self, frame: pd.DataFrame) -> dict[str, pd.Series]:
        features = self.features
        if not (frame.columns.is_unique and set(frame.columns).issuperset(features)):
            frame = frame.set_axis(clean_names(self._as_learnt(frame.columns)), axis="columns")
            found = find_names(features, frame.columns)
            if absent := [name for name in features if name not in found]:
                others = [name for name in frame if name not in {*found.values(), *self.kinds}]
                raise DataError(_describe_absent(absent, others))
            return {name: frame[found[name]] for name in features}
        return {name: frame[name] for name in features}

    def _as_learnt(self, columns: pd.Index) -> list[object]:
        """Tidying alone would tell `a` from `a ` by their order, which a caller may change."""
        learnt = {written: name for name, written in self.written_names}
        taken = {name for name in columns if name not in learnt}
        return [name if learnt.get(name) in taken else learnt.get(name, name) for name in columns]

    def _numbers(
        self, name: str, column: pd.Series, shared_decimal: Callable[[], str | None]
    ) -> np.ndarray:
        if column.dtype.kind in "iufbm":
            return numbers.as_floats(column)
        text = numbers.number_text(column, self.missing)
        plain = numbers.plain_numbers(text)
        if plain is not None and not cells.any_match(text, numbers.EITHER_WAY["."]):
            return plain
        for word, digit in (("true", "1"), ("false", "0")):
            text = pc.replace_substring_regex(text, f"(?i)^{word}$", digit)
        written = numbers.WrittenNumbers(column, text)
        decimal = self.given_decimal or written.proven_decimal()
        if not decimal and (written.fits_both(",") or written.fits_both(".")):
            decimal = self._usual_decimal(name, written) or shared_decimal()
            if not decimal:
                written.refuse_ambiguity()
        values, stray = written.read(decimal or ".")
        self._refuse_strays(name, column, stray, "number")
        return values

    def _usual_decimal(self, name: str, written: numbers.WrittenNumbers) -> str | None:
        if name in self.thousands and written.fits_both(self.thousands[name]):
            return numbers.OTHER_MARK[self.thousands[name]]
        return "," if name in self.decimal_commas and written.fits_both(",") else None

    def _dates(self, name: str, column: pd.Series) -> np.ndarray:
        if column.dtype.kind == "M":
            return column.to_numpy() if column.dtype == dates.DTYPE else dates.naive(column)
        written = dates.WrittenDates(column, self.missing)
        opinions = (self.given_dayfirst, written.proven_dayfirst(), self.dayfirst.get(name))
        dayfirst = next((opinion for opinion in opinions if opinion is not None), None)
        if dayfirst is None:
            written.refuse_ambiguity()
        values, stray = written.read(bool(dayfirst))
        self._refuse_strays(name, column, stray, "date")
        return values

    def _refuse_strays(self, name: str, column: pd.Series, stray: np.ndarray, what: str) -> None:
        if stray.any() and name not in self.lenient:
            cells.refuse_cell(
                column,
                stray,
                f"where the model needs a {what}. Correct it, or list it in data.missing.",
            )

    @cached_property
    def _levels(self) -> dict[str, Levels]:
        return {name: Levels(levels, set(self.missing)) for name, levels in self.levels.items()}

    @cached_property
    def _blank_labels(self) -> dict[str, str]:
        return dict(self.blank_labels)

    @cached_property
    def _missing_codes(self) -> set[str]:
        return set(self.missing) - cells.MISSING

    def __getstate__(self) -> dict[str, Any]:
        # Plain data only: the cached lookups are rebuilt on first use.
        return {item.name: getattr(self, item.name) for item in fields(self)}


def _describe_absent(absent: list[str], others: list[str]) -> str:
    named = ", ".join(f"'{name}'" for name in absent[:10])
    more = f" and {len(absent) - 10} more" if len(absent) > 10 else ""
    if not (hint := suggest(absent[0], others)).startswith("Did"):
        hint = "Blank cells will do."
    return (
        f"The table lacks the {'columns' if len(absent) > 1 else 'column'} {named}{more}, which "
        f"the model was trained on. {hint}"
    )
