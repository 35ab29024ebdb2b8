"""Columns of labels, and the other spellings that mean those labels."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from harness.data.ordering import words_of
from harness.features.columns.base import FEWEST_CELLS, Column, Reading
from harness.features.columns.cells import LOST_IN_CSV, Strings, as_series, as_text, narrow
from harness.features.columns.names import names_entities, tidy
from harness.features.columns.notes import abridged
from harness.features.columns.profile import ColumnProfile, Mismatch

# Trees split poorly on many thin 0/1 columns; models that weigh columns do not mind them.
MAX_LEVELS_FOR_TREES = 15
MAX_LEVELS = 40
FEW_BLANKS = 0.05  # of a label's rows
MOST_PROFILED = 100  # labels
_PERIODS = {"year", "season", "quarter", "month", "week", "period", "date", "cohort", "version"}
_MIDNIGHT = re.compile(r"(?<=^\d{4}-\d\d-\d\d)[T ]00:00:00(\.0+)?Z?$")
_LONG_DECIMAL = re.compile(r"-?\d{1,6}\.\d{8,}")
_BOOLEANS = {"true": "True", "false": "False"}
_POINT_ZERO = re.compile(r"^(-?\d+)\.0+$")


@dataclass(frozen=True, kw_only=True)
class Category(Column):
    """Labels. One that training never saw is passed on as it is."""

    kind: Literal["category"] = "category"
    levels: tuple[str, ...] = ()
    blank_label: str | None = None  # the label that a blank means

    @classmethod
    def detect(cls, cells: pd.Series, reading: Reading) -> tuple[Self, Any]:
        name, text = str(cells.name), as_text(cells)
        distinct, counts = pc.value_counts(text).flatten()
        column = cls(levels=_learn_levels(name, distinct.to_pylist(), counts.to_pylist(), reading))
        labels = column._labels(text, distinct, reading.missing)
        words = LOST_IN_CSV.intersection(pc.utf8_trim_whitespace(distinct).to_pylist())
        lost = {column._find(word, reading.missing) or "" for word in words} - {""}
        if lost and name not in reading.keep_blanks:
            column = replace(column, blank_label=_blank_label(name, labels, lost, reading))
        return column, column._filled(labels)

    def parse(self, cells: pd.Series, reading: Reading) -> Any:
        text = as_text(cells)
        return self._filled(self._labels(text, pc.unique(text), reading.missing))

    def profile(self, values: pd.Series, ordered: bool) -> ColumnProfile:
        filled = values.dropna()
        counts, total = filled.value_counts(), max(len(filled), 1)
        novelty = (counts == 1).sum() / total  # Good and Turing's estimate
        if ordered and len(filled):
            past = len(filled) * 4 // 5
            novelty = max(novelty, 1 - filled.iloc[past:].isin(filled.iloc[:past]).mean())
        if names_entities(values.name) or _PERIODS.intersection(words_of(str(values.name))):
            novelty = 1
        shares = (counts.iloc[:MOST_PROFILED] / total).to_dict()
        return replace(super().profile(values, ordered), shares=shares, novelty=float(novelty))

    def mismatch(self, profile: ColumnProfile, values: pd.Series, growth: float) -> Mismatch | None:
        if self.blank_label:  # blanks have become this label
            profile = replace(profile, blank=profile.shares.get(self.blank_label, 0))
            values = values.mask(values == self.blank_label)
        blank = super().mismatch(profile, values, growth)
        if blank or profile.novelty > 0.5:
            return blank
        counts = values.value_counts()
        unseen = counts[[label not in self._known for label in counts.index]]
        if counts.sum() - unseen.sum() >= (1 - profile.novelty) * counts.sum() / 2:
            return None
        if unseen.sum() < min(FEWEST_CELLS, len(values) / 2):
            return None
        new, known = (
            ", ".join(repr(label[:40]) for label in list(labels)[:3])
            for labels in (unseen.index, profile.shares)
        )
        found = f"{unseen.sum() / counts.sum():.0%} of its labels are unseen, such as {new}"
        return Mismatch("unseen", f"{found}, where training had {known}", profile.novelty)

    @staticmethod
    def encoder(values: pd.Series, auto: Any) -> Any:
        from harness.features.steps.encoders import OneHot, TargetMeans

        most = auto.max_levels or (MAX_LEVELS if "scaled" in auto.needs else MAX_LEVELS_FOR_TREES)
        return OneHot() if values.nunique() <= most else TargetMeans(auto.context)

    def _labels(self, text: Strings, distinct: Strings, missing: Collection[str]) -> pd.Series:
        cells = distinct.drop_null().to_pylist()
        found = [self._find(cell, missing) for cell in cells]
        if found != cells:
            text = pa.array(found, text.type).take(pc.index_in(text, distinct.drop_null()))
        return as_series(text)

    def _filled(self, labels: pd.Series) -> Any:
        return (labels.fillna(self.blank_label) if self.blank_label else labels).array

    def _find(self, cell: str, missing: Collection[str]) -> str | None:
        """Return the level that a cell means: None if it is missing, itself if it is unseen."""
        cell = cell if cell in self._known else _label(cell)
        if cell in self._known:
            return cell
        if cell in missing:
            return None
        folded, numbered = self._lookups
        return folded.get(self._key(cell)) or numbered.get(_number(cell), cell)

    def _key(self, label: str) -> str:
        return label.casefold() if self.format_1 else _folded(label)

    @cached_property
    def _known(self) -> set[str]:
        return set(self.levels)

    @cached_property
    def _lookups(self) -> tuple[dict[str, str], dict[float | None, str]]:
        folded = {self._key(level): level for level in reversed(self.levels)}
        # JSON and CSV readers turn the level 007 into 7, and True into 1, before we see it.
        numbered = {_number(level): level for level in reversed(self.levels)}
        numbered.pop(None, None)
        return folded, numbered

    def __getstate__(self) -> dict[str, Any]:
        # The lookups are rebuilt on first use.
        return {item.name: getattr(self, item.name) for item in fields(self)}


def _is_plain(cell: str) -> bool:
    """Tell quickly that a cell, like most codes, has nothing to tidy."""
    return cell.isascii() and cell.isalnum()


def _label(cell: str) -> str:
    return cell if _is_plain(cell) else _POINT_ZERO.sub(r"\1", tidy(cell))


def _folded(cell: str) -> str:
    """Return what the spellings of one label have in common."""
    if _is_plain(cell):
        return cell.lower()
    label = _label(narrow(cell))
    if _LONG_DECIMAL.fullmatch(label):  # 0.1 comes back from 32 bits as 0.1000000015
        return str(np.float32(label))
    return _MIDNIGHT.sub("", label).casefold()


def _number(text: str) -> float | None:
    if text.casefold() in _BOOLEANS:
        return float(text.casefold() == "true")
    # Past 15 digits, different codes would round to one float.
    return float(text) if re.fullmatch(r"-?\d{1,15}(\.\d+)?", text) else None


def _learn_levels(
    name: str, cells: list[str | None], counts: list[int], reading: Reading
) -> tuple[str, ...]:
    """Return the distinct labels, each in its most common spelling."""
    written = Counter({cell: count for cell, count in zip(cells, counts, strict=True) if cell})
    labels = {cell: _label(cell) for cell in written}
    tally: Counter[str] = Counter()
    for cell, count in written.items():
        tally[labels[cell]] += count

    blanks = {word for word in tally if word in reading.missing}
    if "NA" in blanks and "NA" not in reading.given_missing and _are_codes(tally.keys() - blanks):
        blanks.remove("NA")
        reading.notes.add("'NA' is kept as a label in", "data.missing=NA", name)
    for word in sorted(blanks - {""}):
        reading.notes.add(f"'{word}' is read as missing in", "data.keep", name)

    kept = [cell for cell, _ in written.most_common() if labels[cell] not in blanks]
    levels: dict[str, str] = {}
    if name in reading.exact:
        levels = dict(zip(kept, kept, strict=True))
    else:
        for label, _ in tally.most_common():
            if label not in blanks:
                levels.setdefault(_folded(label), label)
    if len(kept) > len(levels):
        note_merged(name, {cell: _folded(cell) for cell in kept}, reading)
    if levels.keys() <= _BOOLEANS.keys():
        return tuple(sorted(_BOOLEANS[level] for level in levels))
    return tuple(sorted(levels.values()))


def note_merged(name: object, meanings: dict[str, Any], reading: Reading) -> None:
    """Name the spellings that mean one label. `meanings` lists the most common spelling first.

    Args:
        name: The column.
        meanings: The label that each spelling means.
        reading: Receives the note.
    """
    usual: dict[Any, str] = {}
    merged = [
        f"{cell[:40]!r} as {usual[meaning][:40]!r}"
        for cell, meaning in meanings.items()
        if usual.setdefault(meaning, cell) != cell
    ]
    if merged:
        reading.notes.add(f"Labels are merged, reading {abridged(merged)}, in", "data.exact", name)


def _are_codes(labels: set[str]) -> bool:
    """Tell whether these are labels such as EU, AS and APAC, among which NA is one more."""
    are_capitals = all(re.fullmatch("[A-Z]{2,5}", text) for text in labels)
    return are_capitals and (any(len(text) == 2 for text in labels - {"NO"}) or "EMEA" in labels)


def _blank_label(name: str, labels: pd.Series, lost: set[str], reading: Reading) -> str | None:
    """Choose the label that a blank must mean, given that pandas blanks the labels in `lost`."""
    first, *others = sorted(lost)
    blanks, note = int(labels.isna().sum()), reading.notes.add
    if others or blanks >= FEW_BLANKS * (labels == first).sum():
        named = " or ".join(f"'{label}'" for label in (first, *others))
        finding = f"Post JSON to a server, as in CSV it cannot tell {named} from a blank in"
        note(finding, "data.missing merges them", name)
        return None
    why = f"the label '{first}', which pandas and MLflow turn into a blank, in"
    if blanks:
        note(f"A few blanks are read as {why}", "data.missing", f"{name} ({blanks:,})")
    else:
        note(f"Blanks in new rows will be read as {why}", "data.missing", name)
    return first
