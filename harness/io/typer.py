"""From a table of raw cells to typed columns and the schema that describes them."""

from contextlib import suppress

import pandas as pd
import pyarrow.compute as pc

from harness.data.target import columns_in
from harness.errors import DataError
from harness.features.columns.cells import as_text, holds_numbers
from harness.features.columns.levels import Levels, free_text
from harness.features.schema import Kind, Schema
from harness.io.codes import note_missing_codes
from harness.io.inference import RETYPE, ValueReader
from harness.io.labels import blank_label, is_prose, learn_levels, lost_in_csv
from harness.io.request import Notes
from harness.io.roles import Roles, is_id, is_leftover_index
from harness.settings.data import DataSettings

_EXACT_IN_FLOAT = 2**53


class TableTyper:
    """Types every column of `raw`, and decides which are features."""

    def __init__(
        self, raw: pd.DataFrame, roles: Roles, settings: DataSettings, notes: Notes, fill: bool
    ) -> None:
        self.fill = fill
        self.raw, self.roles, self.settings, self.notes = raw, roles, settings, notes
        self.values = ValueReader(raw, settings, notes)
        self.columns: dict[str, pd.Series] = {}
        self.kinds: dict[str, Kind] = {}
        self.levels: dict[str, tuple[str, ...]] = {}
        self.lost: dict[str, set[str]] = {}
        self.blank_labels: dict[str, str] = {}
        self.ids: list[str] = [roles.id] if roles.id else []
        for place, name in enumerate(raw.columns):
            if name == roles.target:
                self.columns[name] = self._target(name)
            elif name in (roles.id, roles.group, *roles.drop):
                self.kinds[name], self.columns[name] = "ignored", self._set_aside(name)
            else:
                self.kinds[name], self.columns[name] = self._feature(name, place)
        used = (name for name in self.columns if self.kinds.get(name) != "ignored")
        note_missing_codes({name: self.columns[name] for name in used}, notes)

    def schema(self, written_names: dict[str, str]) -> Schema:
        return Schema(
            self.kinds,
            {name: self.levels[name] for name, kind in self.kinds.items() if kind == "category"},
            missing=tuple(sorted(self.values.missing)),
            lenient=tuple(self.roles.types),
            booleans=self._boolean_spelling(),
            thousands=self.values.thousands,
            decimal_commas=tuple(self.values.decimal_commas),
            dayfirst=self.values.dayfirst,
            blank_labels=tuple(self.blank_labels.items()),
            written_names=tuple(written_names.items()),
        )

    def _values(self, name: str) -> tuple[Kind, pd.Series] | None:
        found = self.values.read(name, self.roles.types.get(name), name == self.roles.time)
        return found and (found[0], pd.Series(found[1], copy=False))

    def _labels(self, name: str) -> pd.Series:
        text, missing = as_text(self.raw[name]), self.values.missing
        exact = name in self.roles.exact
        tally = pc.value_counts(text)
        found = learn_levels(name, tally, missing, self.settings.missing, exact, self.notes)
        levels, distinct = Levels(found, missing), tally.field("values")
        self.levels[name], self.lost[name] = found, lost_in_csv(distinct, levels)
        return levels.apply(text, distinct)

    def _feature(self, name: str, place: int) -> tuple[Kind, pd.Series]:
        chosen = self.roles.types.get(name)
        kind, column = self._values(name) or ("category", self.raw[name])
        if kind == "category":
            # Ids and prose have too many values to be worth learning one by one.
            few = chosen == "category" or (chosen is None and _repeats_much(column))
            column = self._labels(name) if few else free_text(column, self.values.missing)
        if chosen is None and name != self.roles.time and self._is_useless(name, column, place):
            return "ignored", column
        if kind == "category" and (chosen == "text" or (chosen is None and is_prose(column))):
            self.notes.add("Read as free text", f"{RETYPE}=category", name)
            return "text", free_text(self.raw[name], self.values.missing)
        if kind == "category" and name not in self.levels:
            column = self._labels(name)
        may_fill = kind == "category" and self.fill
        if may_fill and (label := blank_label(name, column, self.lost[name], self.notes)):
            self.blank_labels[name], column = label, column.fillna(label)
        return kind, column

    def _is_useless(self, name: str, column: pd.Series, place: int) -> bool:
        # Blanks beside one value tell rows apart, so such a column is not constant.
        parts = (column.iloc[:50], column)
        if len(column) > 1 and all(part.nunique(dropna=False) == 1 for part in parts):
            reason = "empty" if column.isna().all() else "constant"
        elif is_leftover_index(name, column, place):
            reason = "a leftover index"
        elif is_id(name, column, alone=self.raw.shape[1] <= 2):
            reason = "an id"
            self.ids.append(name)
        else:
            return False
        self.notes.forget(name)
        self.notes.add(f"Left out as {reason}", f"{RETYPE} makes it a feature", name)
        return True

    def _set_aside(self, name: str) -> pd.Series:
        """A column that is no feature, but may serve the split, the output or a derived target."""
        roles, raw = self.roles, self.raw[name]
        key = {roles.group: "data.group", roles.id: "data.id"}.get(name, "data.drop")
        self.notes.add("Not used as a feature", key, name)
        expression = "" if roles.target else self.settings.target or ""
        if name == roles.time or columns_in(expression, [name]):
            found = self._values(name)
            return found[1] if found else self._labels(name)
        if name == roles.group:
            return self._labels(name)
        if name == roles.id:
            return free_text(raw, {""})
        # Nothing depends on a dropped column, so it is not worth a refusal or a note.
        with suppress(DataError):
            quiet = ValueReader(self.raw, self.settings, Notes())
            if values := quiet.read(name, roles.types.get(name), orders_rows=False):
                return pd.Series(values[1], copy=False)
        return free_text(raw, self.values.missing)

    def _target(self, name: str) -> pd.Series:
        raw = self.raw[name]
        if isinstance(raw.dtype, pd.CategoricalDtype) and holds_numbers(raw.cat.categories):
            self.raw[name] = raw.astype(float)
        if found := self._values(name):
            kind, column = found
            if kind == "numeric" and ((column % 1 == 0) & (column.abs() < _EXACT_IN_FLOAT)).all():
                return column.astype("int64")
            return column
        column = self._labels(name)
        if self.levels[name] == ("False", "True"):
            truth = column == "True"
            return truth.astype("boolean").mask(column.isna()) if column.hasnans else truth
        return column

    def _boolean_spelling(self) -> tuple[str, str]:
        target = self.roles.target
        if target is None or self.columns[target].dtype.kind != "b":
            return "False", "True"
        text, truth = free_text(self.raw[target], ()), self.columns[target]
        no, yes = (text[truth == value].mode()[0] for value in (False, True))
        return no, yes


def _repeats_much(column: pd.Series) -> bool:
    return len(set(as_text(column.iloc[:1000]).to_pylist())) <= min(len(column), 1000) / 10
