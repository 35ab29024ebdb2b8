"""Taking off what surrounds the data in a file or sheet: empty rows, totals and footnotes."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from harness.features.columns.cells import spell
from harness.features.columns.names import find_names
from harness.io.request import Request

_TOTAL = re.compile(r"(?i)((grand |sub)?totals?|sum|summe|gesamt|totaal|totale):?")
_FOOTNOTE = re.compile(r"(?i)```|[#*©] |\x1a|(data )?(sources?|notes?)\b.*:|\(\d+ rows?\b")
_LONGEST_FOOTER = 20


def without_margins(
    batches: Iterator[pd.DataFrame], request: Request, id_column: str | None
) -> Iterator[pd.DataFrame]:
    held = None
    for batch in batches:
        # Predictions without ids are matched to rows by position, so there a gap is a row.
        has_ids = id_column is not None and find_names([id_column], batch.columns)
        keep_gaps = request.streaming and not has_ids
        if not keep_gaps and (empty := _empty_rows(batch)).any():
            batch = batch[~empty]
        if held is None:
            held = batch
        elif len(batch) > _LONGEST_FOOTER:
            yield held
            held = batch
        elif len(batch):
            held = pd.concat([held, batch])
    if held is not None:
        filled = np.flatnonzero(~_empty_rows(held))
        end = filled[-1] + 1 if len(filled) else 0
        # One empty row may be a case of which nothing is known; several are a sheet's padding.
        if len(held) - end > 1 and request.settings.footer != 0:
            request.notes.add(
                f"Left out {len(held) - end:,} empty rows at the end", "data.footer=0"
            )
            held = held.iloc[:end]
        yield _without_footer(held, request)


def blank_cells(column: pd.Series) -> np.ndarray:
    blank = column.isna()
    if pd.api.types.is_string_dtype(column.dtype):
        blank |= column.astype("str").str.strip() == ""
    return blank.to_numpy()


def _empty_rows(batch: pd.DataFrame) -> np.ndarray:
    empty = np.ones(len(batch), bool)
    for name in batch:
        empty &= blank_cells(batch[name])
        if not empty.any():
            break
    return empty


def _without_footer(batch: pd.DataFrame, request: Request) -> pd.DataFrame:
    if request.settings.footer is not None:
        return batch.iloc[: max(len(batch) - request.settings.footer, 0)]
    length = len(batch)
    for _ in range(min(_LONGEST_FOOTER, length - 1)):
        row = {name: (spell(cell) or "").strip() for name, cell in batch.iloc[-1].items()}
        cells = [(name, text) for name, text in row.items() if text]
        if not cells and len(batch) == length:
            break
        if cells:
            name, text = cells[0]
            is_total = _TOTAL.fullmatch(text) and (batch[name] == batch[name].iloc[-1]).sum() == 1
            if not (is_total or (len(cells) == 1 < len(row) and _FOOTNOTE.match(text))):
                break
            request.notes.add("Left out rows below the data", "data.footer", repr(text[:30]))
        batch = batch.iloc[:-1]
    return batch
