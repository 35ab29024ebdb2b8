"""The one way through a table: source, layout, columns."""

import lzma
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from harness.errors import ConfigError, DataError
from harness.features.columns.cells import MISSING
from harness.features.columns.names import as_written, clean_names, is_unnamed
from harness.features.columns.notes import Notes
from harness.features.schema import Schema
from harness.io.columns import TypedColumns
from harness.io.layout import blank_cells, find_layout, without_margins
from harness.io.request import Request, check_columns, check_size
from harness.io.roles import Roles
from harness.io.sources import DelimitedFile, Sheet, loader, open_source
from harness.io.sources.folder import LABEL, is_folder
from harness.io.sources.location import describe_source
from harness.settings.data import DataSettings

_DAMAGE = (OSError, EOFError, pa.ArrowException, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
_NATIVE = {"integer": "Int64", "floating": "float64", "mixed-integer-float": "float64"}
_NATIVE |= {"decimal": "float64", "boolean": "boolean", "string": "str", "empty": "float64"}
_MOST_SEPARATE_COLUMNS = 90  # pandas slows down and warns with more arrays than about this


@dataclass(frozen=True)
class Table:
    """A user's table, read and typed."""

    frame: pd.DataFrame  # every column, features or not
    schema: Schema
    notes: tuple[str, ...]  # what was inferred, each with the key that overrides it
    source: str  # safe to log
    id_column: str | None
    target: str | None  # None if data.target names no column; it may be an expression
    # Dates that have UTC offsets, in UTC. The frame has local times, which can repeat or go back.
    instants: dict[str, np.ndarray] = field(default_factory=dict)
    lines: np.ndarray | None = None  # where each row is in a text file or sheet, counted from 1
    weight: str | None = None  # the column that data.weight names

    def row_labels(self) -> pd.DataFrame:
        """Return what a user would find each row by: its line or else its number, and its id."""
        place = {"line": self.lines} if self.lines is not None else {"row": self.frame.index + 1}
        labels = pd.DataFrame(place, self.frame.index)
        if self.id_column and self.id_column not in self.schema.files:
            name = f"{self.id_column} (id)" if self.id_column in labels else self.id_column
            labels[name] = self.frame[self.id_column]
        return labels


def read_table(
    settings: DataSettings, frame: pd.DataFrame | None = None, fill: bool = True
) -> Table:
    """Read a training table, and learn its schema.

    Args:
        settings: The `data.*` keys.
        frame: Rows to read by the same rules, instead of data.path or data.loader.
        fill: Whether a blank may become a label. Turn it off for rows that trained models read.
    """
    notes = Notes()
    written: dict[str, str] = {}
    lines = None
    if frame is not None:
        source = "a DataFrame"
    elif settings.path and settings.loader:
        raise ConfigError("data.path and data.loader are both set. Set one of them to null.")
    elif settings.loader:
        source, frame = settings.loader, loader.load(settings.loader, settings.options)
        if settings.target is None and loader.TARGET in frame:
            settings = settings.model_copy(update={"target": loader.TARGET})
    elif settings.path:
        source = describe_source(settings.path)
        path = settings.path
        settings = _for_folder(settings) if is_folder(path) else settings
        frame, request = _read_all(path, settings, notes)
        written, lines = request.written_names, next(iter(request.lines), None)
    else:
        raise ConfigError("No table was given. Set data.path, or data.loader for a function.")

    raw = _tidy(frame, source)
    roles = Roles.find(settings, list(raw.columns))
    typed = TypedColumns(raw, roles, settings, notes, fill)
    # Callers look these two up as the settings spell them: shop_id for the column Shop Id.
    spellings = {settings.group: roles.group, settings.time: roles.time}
    aliases = {given: typed.values[name] for given, name in spellings.items() if given and name}
    values = pd.DataFrame(typed.values | aliases, copy=raw.shape[1] > _MOST_SEPARATE_COLUMNS)
    written |= as_written(frame.columns, clean_names(frame.columns))
    schema = replace(typed.schema, written_names=written)
    id_column, instants = next(iter(typed.ids), None), typed.reading.instants
    if roles.time in instants:
        instants[str(settings.time)] = instants[roles.time]
    return Table(
        values,
        schema,
        notes.lines(),
        source,
        id_column,
        roles.target,
        instants,
        lines,
        roles.weight,
    )


def read_batches(
    path: str, key: str, request: Request, id_column: str | None = None
) -> Iterator[pd.DataFrame]:
    """Yield batches of rows that are named and numbered, but not yet typed.

    Args:
        path: A file, a bundled table or a database address.
        key: The setting that gave the path, for error messages.
        request: How to read it.
        id_column: The column by which a streamed row is known, if there is one.
    """
    rows, shown = 0, describe_source(path)
    try:
        source = open_source(path, key, request)
        if not isinstance(source, Iterator):
            source = _laid_out(source, request, id_column)
        for batch in filter(len, source):
            request.written_names.update(as_written(batch.columns, clean_names(batch.columns)))
            yield _named(batch).set_axis(pd.RangeIndex(rows, rows + len(batch)))
            rows += len(batch)
    except UnicodeError as error:
        raise DataError(
            f"{key}: '{shown}' is not {request.settings.encoding or 'UTF-8'} text. "
            "Set data.encoding to the encoding it was saved in."
        ) from error
    except MemoryError:
        raise DataError(f"{key}: the table is too large for the memory that is free.") from None
    except _DAMAGE as error:
        advice = "" if isinstance(error, PermissionError) else " It may be damaged or cut off."
        raise DataError(f"{key}: cannot read '{shown}' ({error}).{advice}") from error
    if not rows:
        raise DataError(f"{key}: '{shown}' has no rows of data.")


def _laid_out(
    source: DelimitedFile | Sheet, request: Request, id_column: str | None
) -> Iterator[pd.DataFrame]:
    """Yield the table within a text file or a sheet, and note the lines that its rows were on."""
    layout, rows, kept = find_layout(source.head, request), 0, []
    header = [] if layout.header is None else source.row_as_written(layout.header)
    if len(header) == len(layout.names):
        request.written_names.update(as_written(header, layout.names))

    def numbered() -> Iterator[pd.DataFrame]:
        nonlocal rows
        for batch in source.batches(layout.names, layout.start):
            rows += len(batch)
            yield batch.set_axis(pd.RangeIndex(rows - len(batch), rows))

    for batch in without_margins(numbered(), request, id_column):
        if not request.streaming:
            kept.append(batch.index.to_numpy())
        yield batch
    if kept:
        lines = source.line_numbers(layout.start, rows)
        if len(lines) == rows:
            request.lines.append(lines[np.concatenate(kept)])


def _for_folder(settings: DataSettings) -> DataSettings:
    """Predict the subfolders' names, which are classes even if they read 1, 2, 3 or NA."""
    types = {} if settings.task == "regression" else {LABEL: "category"}
    changes = {"target": settings.target or LABEL, "types": types | settings.types}
    return settings.model_copy(update=changes | {"keep": (*settings.keep, *MISSING)})


def _read_all(path: str, settings: DataSettings, notes: Notes) -> tuple[pd.DataFrame, Request]:
    """Return all the rows, and the request with what it received."""
    keys = [name for name in (settings.id, settings.group) if name]
    expected = [name for name in (settings.target, settings.time, *keys, *settings.drop) if name]
    request = Request(
        settings,
        expected,
        as_written=[*keys, *settings.types, *settings.exact],
        target=settings.target,
        notes=notes,
    )
    batches, rows, size = [], 0, 0
    for batch in read_batches(path, "data.path", request):
        batches.append(batch)
        # The estimate made before reading can be low, and a query gives none.
        if len(batches) > 1:
            rows, size = rows + len(batch), size + batch.memory_usage(deep=True).sum()
            check_size(size, f"its first {rows:,} rows")
    return batches[0] if len(batches) == 1 else pd.concat(batches), request


def _tidy(frame: pd.DataFrame, source: str) -> pd.DataFrame:
    if not isinstance(frame, pd.DataFrame):
        raise DataError(f"The table should be a pandas DataFrame, not {type(frame).__name__}.")
    check_columns(frame.shape[1])
    columns = {
        name: native(column)
        for name, column in _named(frame).reset_index(drop=True).items()
        if not (is_unnamed(name) and blank_cells(column).all())
    }
    if not columns or frame.empty:
        raise DataError(f"The table from {source} is empty.")
    return pd.DataFrame(columns, copy=False)


def _named(frame: pd.DataFrame) -> pd.DataFrame:
    """Clean the names of `frame`, and make a named index an ordinary column."""
    levels = [name for name in frame.index.names if name is not None and name not in frame]
    frame = frame.reset_index(levels) if levels else frame
    return frame.set_axis(clean_names(frame.columns), axis="columns")


def native(column: pd.Series) -> pd.Series:
    """Give a column of Python objects the dtype that they share, if they share one."""
    if column.dtype != object:
        return column
    found = pd.api.types.infer_dtype(column)
    try:
        if found in ("date", "datetime", "datetime64"):
            return pd.to_datetime(column)  # mixed offsets fail, and are then read as text
        return column.astype(_NATIVE.get(found, object))
    except (OverflowError, TypeError, ValueError):
        return column
