"""The columns learnt in training, and how new rows are brought to them."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import pandas as pd

from harness.errors import DataError, suggest
from harness.features.columns import AnyColumn, Category, Date, Numeric, Text
from harness.features.columns.base import Reading
from harness.features.columns.cells import MISSING, spell
from harness.features.columns.files import PATH, File
from harness.features.columns.names import clean_names, find_names
from harness.features.columns.notes import abridged
from harness.features.media.encoder import Encoder


@dataclass(frozen=True)
class Schema:
    """How a model reads each column of a table."""

    columns: dict[str, AnyColumn | None]  # None for one that is no feature
    missing: tuple[str, ...] = tuple(sorted(MISSING))
    spellings: dict[str, str] = field(default_factory=dict)  # of the target's labels, in the file
    written_names: dict[str, str] = field(default_factory=dict)  # before they were tidied

    # What the user says about the new rows, which overrules what was learnt.
    given_decimal: str | None = None
    given_dayfirst: bool | None = None
    folders: tuple[str, ...] = (".",)  # that paths are relative to; with none, no file is opened

    @cached_property
    def kinds(self) -> dict[str, str]:
        return {name: one.kind if one else "ignored" for name, one in self.columns.items()}

    @property
    def features(self) -> list[str]:
        return [name for name, column in self.columns.items() if column]

    @property
    def texts(self) -> list[str]:
        return [name for name, kind in self.kinds.items() if kind == "text"]

    @property
    def files(self) -> list[str]:
        """List the columns of pictures and recordings."""
        return [name for name, column in self.columns.items() if isinstance(column, File)]

    @property
    def encoders(self) -> dict[str, tuple[Encoder, ...]]:
        """Map each column whose cells have vectors to the encoders that give them."""
        return {name: one.encoders for name, one in self.columns.items() if one and one.encoders}

    @property
    def libraries(self) -> set[str]:
        """Return the modules that the encoders import."""
        encoders = (encoder for some in self.encoders.values() for encoder in some)
        return {library for encoder in encoders for library in encoder.libraries}

    @property
    def input_names(self) -> list[str]:
        """List the features, then the other names that they had in the training file."""
        written = [old for name, old in self.written_names.items() if self.columns.get(name)]
        return list(dict.fromkeys(self.features + written))

    def spelt(self, label: object) -> str:
        """Return one of the target's labels as the training file most often wrote it."""
        return self.spellings.get(spell(label) or "", str(label))

    def with_blank_labels(self, labels: dict[str, str]) -> "Schema":
        """Return a schema in which blanks mean these labels, by column, and no others."""
        categories = {
            name: replace(column, blank_label=labels.get(name))
            for name, column in self.columns.items()
            if isinstance(column, Category)
        }
        return replace(self, columns=self.columns | categories)

    def ignoring(self, names: list[str]) -> "Schema":
        """Return a schema in which the columns in `names` are not features."""
        return replace(self, columns=self.columns | dict.fromkeys(names))

    def conform(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Return the feature columns, with the types learnt in training.

        Args:
            frame: Raw rows, with the features in any order and among any other columns.
        """
        found, reading = self._find(frame)
        values = {name: column.parse(cells, reading) for name, column, cells in found}
        return pd.DataFrame(values, index=frame.index)

    def following(self, frame: pd.DataFrame) -> "Schema":
        """Return the schema for the rest of a file: a date order that `frame` proves holds on."""
        found, reading = self._find(frame)
        proven = {name: column.following(cells, reading) for name, column, cells in found}
        return replace(self, columns=self.columns | proven)

    def _find(self, frame: pd.DataFrame) -> tuple[list[tuple[str, AnyColumn, pd.Series]], Reading]:
        """Find each feature's cells in `frame`, and say how they are to be read."""
        names = {name: name for name in self.features}
        if not (frame.columns.is_unique and set(frame.columns).issuperset(names)):
            frame = frame.set_axis(clean_names(self._as_learnt(frame.columns)), axis="columns")
            names = find_names(names, frame.columns)
            if len(self.files) == 1 and PATH in frame and PATH not in self.columns:
                names.setdefault(self.files[0], PATH)  # a folder stands for the column of files
            absent = [name for name in self.features if name not in names]
            if absent:
                others = frame.columns.difference([*names.values(), *self.columns], sort=False)
                raise DataError(_describe_absent(absent, list(others)))
        found = [(name, one, frame[names[name]]) for name, one in self.columns.items() if one]
        numbers = [cells for _, column, cells in found if isinstance(column, Numeric)]
        given = self.given_decimal, self.given_dayfirst, self.folders
        return found, Reading(numbers, set(self.missing), *given)

    def _as_learnt(self, columns: pd.Index) -> list[object]:
        """Give columns their training names. Tidying alone tells `a` from `a ` only by order."""
        learnt = {written: name for name, written in self.written_names.items()}
        taken = {name for name in columns if name not in learnt}
        return [name if learnt.get(name) in taken else learnt.get(name, name) for name in columns]

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "columns" not in state:  # format 1
            columns = {name: _format_1_column(name, state) for name in state["kinds"]}
            written = dict(state["written_names"])
            spellings = dict(zip(("False", "True"), state["booleans"], strict=True))
            state = vars(Schema(columns, state["missing"], spellings, written))
        vars(self).update(state)


def _format_1_column(name: str, state: dict[str, Any]) -> AnyColumn | None:
    """Gather one column from format 1's schema, which has a field for each fact."""
    kind, lenient = state["kinds"][name], name in state["lenient"]
    if kind == "numeric":
        thousands, comma = state["thousands"].get(name), name in state["decimal_commas"]
        return Numeric(thousands=thousands, decimal_comma=comma, lenient=lenient)
    if kind == "date":
        return Date(dayfirst=state["dayfirst"].get(name), zone=0, lenient=lenient, format_1=True)
    if kind == "category":
        blank_label = dict(state["blank_labels"]).get(name)
        return Category(levels=state["levels"][name], blank_label=blank_label, format_1=True)
    return Text() if kind == "text" else None


def _describe_absent(absent: list[str], others: list[str]) -> str:
    named, hint = abridged([f"'{name}'" for name in absent], 10), suggest(absent[0], others)
    return (
        f"The table lacks the {'columns' if len(absent) > 1 else 'column'} {named}, which the "
        f"model was trained on. {hint if hint.startswith('Did') else 'Blank cells will do.'}"
    )
