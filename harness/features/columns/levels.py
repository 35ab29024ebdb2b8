"""The labels of a category, and the other spellings that mean them."""

import re
from collections.abc import Collection, Iterable

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from harness.features.columns.cells import Text, as_series, as_text, blanked
from harness.features.columns.names import tidy

_POINT_ZERO = re.compile(r"^(-?\d+)\.0+$")


def label(cell: str) -> str:
    return _POINT_ZERO.sub(r"\1", tidy(cell))


def _number(text: str) -> float | None:
    if text.casefold() in ("true", "false"):
        return float(text.casefold() == "true")
    # Past 15 digits, different codes would round to one float.
    return float(text) if re.fullmatch(r"-?\d{1,15}(\.\d+)?", text) else None


class Levels:
    """Finds the level that a cell means."""

    def __init__(self, levels: Iterable[str], missing: Collection[str]) -> None:
        self._missing = missing
        self._exact = dict.fromkeys(levels)
        self._folded = {level.casefold(): level for level in reversed(self._exact)}
        # JSON and CSV readers turn the level 007 into 7, and True into 1, before we see it.
        self._numbered = {_number(level): level for level in reversed(self._exact)}
        self._numbered.pop(None, None)

    def find(self, cell: str) -> str | None:
        if cell in self._exact or (cell := label(cell)) in self._exact:
            return cell
        if cell in self._missing:
            return None
        return self._folded.get(cell.casefold()) or self._numbered.get(_number(cell), cell)

    def apply(self, text: Text, distinct: Text | None = None) -> pd.Series:
        distinct = (pc.unique(text) if distinct is None else distinct).drop_null()
        cells = distinct.to_pylist()
        found = [self.find(cell) for cell in cells]
        if found != cells:
            text = pa.array(found, text.type).take(pc.index_in(text, distinct))
        return as_series(text)


def free_text(column: pd.Series, missing: Collection[str]) -> pd.Series:
    text = as_series(blanked(as_text(column), missing))
    if (accented := ~text.str.isascii() & text.notna()).any():
        text[accented] = text[accented].str.normalize("NFC").str.replace("\xa0", " ")
    return text
