"""The last step of reading a training table: each column's kind, and whether it is a feature."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from harness.data.target import MOST_CLASSES, MOST_GUESSED_CLASSES, columns_in
from harness.errors import DataError
from harness.features.columns import KINDS, AnyColumn, Category
from harness.features.columns.base import RETYPE, Reading
from harness.features.columns.category import note_merged
from harness.features.columns.cells import (
    MISSING,
    as_series,
    as_text,
    free_text,
    holds_numbers,
    sample,
    spell,
)
from harness.features.columns.files import File
from harness.features.columns.notes import Notes
from harness.features.schema import Schema
from harness.io.roles import Roles, is_id, is_saved_index
from harness.io.sources.folder import file_folders
from harness.settings.data import DataSettings

FEWEST_CELLS, SMALLEST_SHARE = 3, 0.005  # of a column, for a value to be frequent in it
FEWEST_OTHERS = 5  # different values, or nothing can be called far from them
_EXACT_IN_FLOAT = 2**53
_VALUES = ("numeric", "date", "time")  # the kinds tried for a column that is not a feature


class TypedColumns:
    """The values of every column of a training table, its id columns, and its schema.

    Args:
        raw: The table's cells, under tidy names.
        roles: The columns that the settings name.
        settings: The `data.*` keys.
        notes: Receives what was inferred.
        fill: Whether a blank may be read as a label.
    """

    def __init__(
        self, raw: pd.DataFrame, roles: Roles, settings: DataSettings, notes: Notes, fill: bool
    ) -> None:
        self.raw, self.roles, self.notes = raw, roles, notes
        self.expression = "" if roles.target else settings.target or ""
        set_aside = {roles.id, roles.group, roles.weight, *roles.drop}
        self.reading = Reading(
            [cells for _, cells in raw.items()],
            missing=(MISSING | set(settings.missing)) - set(settings.keep) | {""},
            decimal=settings.decimal_mark,
            dayfirst=settings.dayfirst,
            folders=file_folders(settings.path),
            given_missing=settings.missing,
            forced=roles.types,
            exact=roles.exact,
            time=roles.time,
            keep_blanks={roles.target, *set_aside} if fill else raw.columns,
            notes=notes,
        )
        self.ids: list[str] = [roles.id] if roles.id else []
        self.values: dict[str, pd.Series] = {}
        self.spellings: dict[str, str] = {}
        columns: dict[str, AnyColumn | None] = {}
        for place, (name, cells) in enumerate(raw.items()):
            if name == roles.target:
                self.values[name] = self._target(cells)
            elif name in set_aside:
                columns[name], self.values[name] = None, self._set_aside(cells)
            else:
                columns[name], self.values[name] = self._feature(cells, place)
        used = {name: values for name, values in self.values.items() if columns.get(name, True)}
        _note_missing_codes(used, notes)
        self.schema = Schema(columns, tuple(sorted(self.reading.missing)), self.spellings)
        if self.schema.files:
            # In Python, new rows' paths start from the working folder, or else as these did.
            self.schema = replace(self.schema, folders=(".", self.reading.folders[0]))
            self.ids += self.schema.files

    def _detect(
        self, cells: pd.Series, kinds: Iterable[str], reading: Reading | None = None
    ) -> tuple[AnyColumn, pd.Series] | None:
        """Return the first of `kinds` that fits the cells and data.types, with the values."""
        for kind in kinds:
            if self.roles.types.get(cells.name, kind) == kind:
                found = KINDS[kind].detect(cells, reading or self.reading)
                if found:
                    return found[0], pd.Series(found[1], copy=False)
        return None

    def _labels(self, cells: pd.Series) -> tuple[AnyColumn, pd.Series]:
        column, values = Category.detect(cells, self.reading)
        return column, pd.Series(values, copy=False)

    def _feature(self, cells: pd.Series, place: int) -> tuple[AnyColumn | None, pd.Series]:
        # Ids have too many labels to be worth learning, so they are left out before that.
        kinds = [kind for kind in KINDS if kind != "category" or _repeats_much(cells)]
        found = self._detect(cells, kinds)
        is_file = bool(found and isinstance(found[0], File))
        if not is_file and cells.name not in self.roles.types and cells.name != self.roles.time:
            values = found[1] if found else free_text(cells, self.reading.missing)
            if self._is_useless(
                cells.name, values, place, is_time=bool(found and found[0].kind == "time")
            ):
                return None, values
        return found or self._labels(cells)

    def _is_useless(self, name: str, column: pd.Series, place: int, is_time: bool) -> bool:
        # Blanks beside one value tell rows apart, so such a column is not constant.
        parts = (column.iloc[:50], column)
        if len(column) > 1 and all(part.nunique(dropna=False) == 1 for part in parts):
            reason = "empty" if column.isna().all() else "constant"
        elif is_saved_index(name, column, place):
            reason = "a leftover index"
        elif not is_time and is_id(name, column, alone=self.raw.shape[1] <= 2):
            reason = "an id"
            self.ids.append(name)
        else:
            return False
        self.notes.forget(name)
        self.notes.add(f"Left out as {reason}", f"{RETYPE} makes it a feature", name)
        return True

    def _set_aside(self, cells: pd.Series) -> pd.Series:
        """Read a column that is no feature, but may serve the split, the output or the target."""
        roles, name = self.roles, cells.name
        keys = {roles.weight: "data.weight", roles.group: "data.group", roles.id: "data.id"}
        self.notes.add("Not used as a feature", keys.get(name, "data.drop"), name)
        if name in (roles.time, roles.weight) or columns_in(self.expression, [name]):
            return (self._detect(cells, _VALUES) or self._labels(cells))[1]
        if name == roles.group:
            return self._labels(cells)[1]
        if name == roles.id:
            return free_text(cells, {""})
        found = None
        # Nothing depends on a dropped column, so it is not worth a refusal or a note.
        with suppress(DataError):
            found = self._detect(cells, _VALUES, replace(self.reading, notes=Notes()))
        return found[1] if found else free_text(cells, self.reading.missing)

    def _target(self, cells: pd.Series) -> pd.Series:
        if isinstance(cells.dtype, pd.CategoricalDtype) and holds_numbers(cells.cat.categories):
            cells = cells.astype(float)
        column, values = self._detect(cells, ("numeric", "date")) or self._labels(cells)
        meanings = _meanings(cells, values)
        if column.kind == "numeric" and len(set(meanings.values())) < len(meanings):
            if cells.name in self.roles.exact:
                return self._labels(cells)[1]
            if len(set(meanings.values())) <= MOST_GUESSED_CLASSES:
                note_merged(cells.name, meanings, self.reading)
        self.spellings = {label: cell for cell, label in reversed(meanings.items())}
        if column.kind == "numeric":
            is_whole = ((values % 1 == 0) & (values.abs() < _EXACT_IN_FLOAT)).all()
            return values.astype("int64") if is_whole else values
        if column.kind == "category" and column.levels == ("False", "True"):
            truth = values == "True"
            return truth.astype("boolean").mask(values.isna()) if values.hasnans else truth
        return values


def _meanings(cells: pd.Series, values: pd.Series) -> dict[str, str]:
    """Map each spelling in a target to its label, most common first; none if it has too many."""
    if sample(values).nunique() > MOST_CLASSES or values.nunique() > MOST_CLASSES:
        return {}
    pairs = pd.DataFrame({"cell": as_series(as_text(cells)), "value": values}).value_counts()
    return {cell: str(spell(value)) for cell, value in pairs.index}


def _repeats_much(column: pd.Series) -> bool:
    return len(set(as_text(column.iloc[:1000]).to_pylist())) <= min(len(column), 1000) / 10


def _note_missing_codes(columns: dict[str, pd.Series], notes: Notes) -> None:
    """Point out a number, such as -999, that seems to mean missing. Only the user can know."""
    extremes: dict[float, dict[str, np.ndarray]] = defaultdict(dict)
    for name, column in columns.items():
        if not holds_numbers(column):
            continue
        values = column.to_numpy()
        frequent = max(FEWEST_CELLS, SMALLEST_SHARE * len(values))
        for end in {float(np.fmin.reduce(values)), float(np.fmax.reduce(values))}:
            # Zero is the honest extreme of too many columns.
            if end and np.count_nonzero(values == end) >= frequent:
                extremes[end][name] = values
    for code, found in extremes.items():
        if len(found) > 1 and sum(_is_far(code, values) for values in found.values()) > 1:
            finding = f"{code:.15g} is kept as a number, but looks like a code for missing in"
            for name in found:
                notes.add(finding, f"data.missing={code:.15g}", name)


def _is_far(code: float, values: np.ndarray) -> bool:
    others = pd.unique(values[(values != code) & ~np.isnan(values)])
    if len(others) < FEWEST_OTHERS:
        return False
    low, high = np.percentile(others, [25, 75])
    return bool(np.abs(others - code).min() > high - low)
