"""A sheet of an Excel or OpenDocument workbook."""

import zipfile
from collections.abc import Iterator
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from harness.errors import ConfigError, DataError, suggest
from harness.features.columns.cells import spell
from harness.features.columns.names import find_names, name_key
from harness.features.columns.notes import abridged
from harness.io.request import HEAD_ROWS, WORKBOOK_SWELL, Request, check_shape, check_size


class Sheet:
    """The sheet that holds the table. `head` has its first rows as text."""

    def __init__(self, path: Path, request: Request) -> None:
        self.rows = _read_rows(path, request)
        self.head = _as_text(self.rows[: (request.settings.skip or 0) + HEAD_ROWS])

    def row_as_written(self, place: int) -> list[Any]:
        return self.rows[place]

    def batches(self, names: list[str], start: int) -> Iterator[pd.DataFrame]:
        """Yield the rows from `start` on, with the columns `names`."""
        frame = pd.DataFrame(self.rows[start:], columns=names, dtype=object)
        yield frame.mask(frame == "")

    def line_numbers(self, start: int, rows: int) -> np.ndarray:
        """Number, as the sheet does, the `rows` that `batches` gave from `start` on."""
        return start + 1 + np.arange(rows)


def _read_rows(path: Path, request: Request) -> list[list[Any]]:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            expanded = sum(member.file_size for member in archive.infolist())
        check_size(WORKBOOK_SWELL * expanded, "the workbook, once expanded,")
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheet = _choose_sheet(book, request)
            last_row, last_column = sheet.end or (0, 0)
            check_shape(4 * last_row, last_column)  # each cell becomes a Python object
            return sheet.to_python(skip_empty_area=False)
    except CalamineError as error:
        raise DataError(
            f"{path.name} is not a readable workbook ({error}). It may be cut off, need a "
            "password, have a stray cell far from the table, or be text with the wrong extension."
        ) from error


def _as_text(rows: list[list[Any]]) -> list[list[str]]:
    return [
        [cell.isoformat() if isinstance(cell, date) else spell(cell) or "" for cell in row]
        for row in rows
    ]


def _choose_sheet(book: CalamineWorkbook, request: Request) -> Any:
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    load = partial(book.get_sheet_by_name, load_merged_cells=False)
    wanted = request.settings.sheet
    if wanted is not None:
        for name in sorted(names, key=lambda name: name != wanted):
            if name_key(name) == name_key(wanted):
                return load(name)
        if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
            return load(names[int(wanted) - 1])
        raise ConfigError(f"data.sheet: there is no sheet '{wanted}'. {suggest(wanted, names)}")

    def rank(sheet: Any) -> tuple[int, bool]:
        """Count the expected names in a sheet's best row, and tell if it is more than a cover."""
        rows = _as_text(sheet.to_python(nrows=20))
        named = max((len(find_names(request.expected, row)) for row in rows), default=0)
        return (named, sheet.height > 2) if sheet.width > 1 else (0, False)

    visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    if not names:
        raise DataError("The workbook has no sheet of cells.")
    chosen = max(map(load, visible or names), key=rank)
    others = [name for name in visible if name != chosen.name]
    if others:
        request.notes.add(f"Read the sheet '{chosen.name}', not {abridged(others)}", "data.sheet")
    return chosen
