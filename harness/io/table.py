"""A user's table, read and typed."""

from dataclasses import dataclass

import pandas as pd

from harness.errors import ConfigError, DataError
from harness.features.columns.names import is_unnamed
from harness.features.schema import Schema
from harness.io import loader
from harness.io.limits import check_columns, check_size
from harness.io.margins import blank_cells
from harness.io.request import Notes, Request
from harness.io.roles import Roles
from harness.io.sources import describe_source, named, native, read_batches, written_names
from harness.io.typer import TableTyper
from harness.settings.data import DataSettings

_MOST_SEPARATE_COLUMNS = 90  # pandas slows down and warns with more arrays than about this


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame  # every column, features or not
    schema: Schema
    notes: tuple[str, ...]  # what was inferred, each with the key that overrides it
    source: str  # safe to log
    id_column: str | None
    target: str | None  # None if data.target names no column; it may be an expression


def read_table(
    settings: DataSettings, frame: pd.DataFrame | None = None, fill: bool = True
) -> Table:
    """The table that `settings` describe, or `frame` read by the same rules.

    Without `fill` no blank becomes a label, which suits rows that trained models will read.
    """
    notes = Notes()
    written: dict[str, str] = {}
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
        frame, written = _read_all(settings.path, settings, notes)
    else:
        raise ConfigError("No table was given. Set data.path, or data.loader for a function.")

    raw = _tidy(frame, source)
    roles = Roles.find(settings, list(raw.columns))
    typer = TableTyper(raw, roles, settings, notes, fill)
    # Callers look these two up as the settings spell them: shop_id for the column Shop Id.
    spellings = {settings.group: roles.group, settings.time: roles.time}
    aliases = {given: typer.columns[name] for given, name in spellings.items() if given and name}
    typed = pd.DataFrame(typer.columns | aliases, copy=raw.shape[1] > _MOST_SEPARATE_COLUMNS)
    id_column = next(iter(typer.ids), None)
    schema = typer.schema(written | written_names(frame))
    return Table(typed, schema, notes.lines(), source, id_column, roles.target)


def _read_all(
    path: str, settings: DataSettings, notes: Notes
) -> tuple[pd.DataFrame, dict[str, str]]:
    """The rows, and the names that tidying changed."""
    keys = [name for name in (settings.id, settings.group) if name]
    expected = [name for name in (settings.target, settings.time, *keys, *settings.drop) if name]
    request = Request(settings, expected, as_written=[*keys, *settings.types], notes=notes)
    batches, rows, size = [], 0, 0
    for batch in read_batches(path, "data.path", request):
        batches.append(batch)
        # The estimate made before reading can be low, and a query gives none.
        if len(batches) > 1:
            rows, size = rows + len(batch), size + batch.memory_usage(deep=True).sum()
            check_size(size, f"its first {rows:,} rows")
    return batches[0] if len(batches) == 1 else pd.concat(batches), request.written_names


def _tidy(frame: pd.DataFrame, source: str) -> pd.DataFrame:
    if not isinstance(frame, pd.DataFrame):
        raise DataError(f"The table should be a pandas DataFrame, not {type(frame).__name__}.")
    check_columns(frame.shape[1])
    columns = {
        name: native(column)
        for name, column in named(frame).reset_index(drop=True).items()
        if not (is_unnamed(name) and blank_cells(column).all())
    }
    if not columns or frame.empty:
        raise DataError(f"The table from {source} is empty.")
    return pd.DataFrame(columns, copy=False)
