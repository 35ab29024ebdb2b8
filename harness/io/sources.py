"""From `data.path` to batches of rows, whatever the format."""

import lzma
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa

from harness.errors import ConfigError, DataError, suggest
from harness.features.columns.names import as_written, clean_names
from harness.io.delimited import DelimitedFile
from harness.io.margins import without_margins
from harness.io.records import json_batches, parquet_batches
from harness.io.request import Request
from harness.io.textfile import TextFile

BUNDLED = "harness:"
TABLES = Path(__file__).parents[1] / "data" / "tables"
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET = (".parquet", ".pq", ".parq")
JSON = (".jsonl", ".ndjson", ".json")
SQLITE = (".db", ".sqlite", ".sqlite3")
_DAMAGE = (OSError, EOFError, pa.ArrowException, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
_NATIVE = {"integer": "Int64", "floating": "float64", "mixed-integer-float": "float64"}
_NATIVE |= {"decimal": "float64", "boolean": "boolean", "string": "str", "empty": "float64"}


def describe_source(path: str) -> str:
    """`path` in a form that is safe to log."""
    if "://" not in path:
        return path
    from harness.io.database import safe_address

    return safe_address(path)


def local_file(path: str, key: str) -> Path | None:
    """The file behind `path`; None for a server."""
    if path.startswith("sqlite:///"):
        return locate_file(path.removeprefix("sqlite:///").partition("?")[0], key)
    return None if "://" in path else locate_file(path, key)


def locate_file(path: str, key: str) -> Path:
    if path.startswith(BUNDLED):
        tables = {BUNDLED + file.stem: file for file in sorted(TABLES.glob("*.csv"))}
        if path not in tables:
            raise DataError(f"{key}: there is no bundled table '{path}'. {suggest(path, tables)}")
        return tables[path]
    file = Path(path).expanduser()
    if file.is_dir():
        raise DataError(f"{key}: '{path}' is a folder. Name one file in it.")
    if not file.is_file():
        hint = suggest(file.name, [other.name for other in file.parent.glob("*.*")])
        hint = hint if hint.startswith("Did") else f"It was looked for in {file.resolve().parent}."
        raise DataError(f"{key}: there is no file '{path}'. {hint}")
    if not file.stat().st_size:
        raise DataError(f"{key}: '{path}' is empty.")
    return file


def read_batches(
    path: str, key: str, request: Request, id_column: str | None = None
) -> Iterator[pd.DataFrame]:
    """The rows at `path`, which the user gave as `key`: named and numbered, but not yet typed."""
    rows = 0
    try:
        for batch in _batches(path, key, request, id_column):
            if len(batch):
                request.written_names.update(written_names(batch))
                yield named(batch).set_axis(pd.RangeIndex(rows, rows + len(batch)))
                rows += len(batch)
    except UnicodeError as error:
        raise DataError(
            f"{key}: '{describe_source(path)}' is not {request.settings.encoding or 'UTF-8'} "
            "text. Set data.encoding to the encoding it was saved in."
        ) from error
    except MemoryError:
        raise DataError(f"{key}: the table is too large for the memory that is free.") from None
    except _DAMAGE as error:
        advice = "" if isinstance(error, PermissionError) else " It may be damaged or cut off."
        raise DataError(
            f"{key}: cannot read '{describe_source(path)}' ({error}).{advice}"
        ) from error
    if not rows:
        raise DataError(f"{key}: '{describe_source(path)}' has no rows of data.")


def _batches(
    path: str, key: str, request: Request, id_column: str | None
) -> Iterator[pd.DataFrame]:
    if path.startswith(("http://", "https://", "s3://", "gs://", "ftp://")):
        raise ConfigError(f"{key}: download the file first, or fetch it in a data.loader function.")
    if "://" in path or Path(path).suffix.lower() in SQLITE:
        from harness.io.database import query_batches

        return query_batches(path if "://" in path else f"sqlite:///{path}", request)
    file = TextFile(locate_file(path, key), request.settings.encoding)
    if request.settings.query is not None:
        raise ConfigError(f"data.query needs a database, but {key} is the file '{path}'.")
    if request.settings.sheet is not None and file.suffix not in WORKBOOKS:
        raise ConfigError(f"data.sheet needs a workbook, but {key} is '{path}'.")
    if file.compressed and file.suffix in (*WORKBOOKS, *PARQUET):
        raise DataError(f"{key}: unpack '{path}' first; only text is read compressed.")
    if file.suffix in PARQUET:
        return parquet_batches(file.path, request)
    if file.suffix in JSON:
        return json_batches(file, request)
    if file.suffix in WORKBOOKS:
        from harness.io.workbook import read_sheet

        batches = iter([read_sheet(file.path, request)])
    else:
        batches = DelimitedFile(file, request).batches()
    return without_margins(batches, request, id_column)


def named(frame: pd.DataFrame) -> pd.DataFrame:
    """`frame` with clean names, and with a named index as an ordinary column."""
    if levels := [name for name in frame.index.names if name is not None and name not in frame]:
        frame = frame.reset_index(levels)
    return frame.set_axis(clean_names(frame.columns), axis="columns")


def written_names(frame: pd.DataFrame) -> dict[str, str]:
    return as_written(frame.columns, clean_names(frame.columns))


def native(column: pd.Series) -> pd.Series:
    """A column of Python objects with the dtype they share, if they share one."""
    if column.dtype != object:
        return column
    found = pd.api.types.infer_dtype(column)
    try:
        if found in ("date", "datetime", "datetime64"):
            return pd.to_datetime(column, utc=True)
        return column.astype(_NATIVE.get(found, object))
    except (OverflowError, TypeError, ValueError):
        return column
