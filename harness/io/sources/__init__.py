"""Where cells come from. `open_source` picks the reader for a path."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from harness.errors import ConfigError, DataError
from harness.io.request import Request
from harness.io.sources.delimited import DelimitedFile
from harness.io.sources.folder import folder_batches, is_folder
from harness.io.sources.location import locate_file
from harness.io.sources.records import json_batches, parquet_batches
from harness.io.sources.textfile import TextFile
from harness.io.sources.workbook import Sheet

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET = (".parquet", ".pq", ".parq")
JSON = (".jsonl", ".ndjson", ".json")
SQLITE = (".db", ".sqlite", ".sqlite3")


def open_source(
    path: str, key: str, request: Request
) -> DelimitedFile | Sheet | Iterator[pd.DataFrame]:
    """Return a grid of cells whose layout is yet to be found, or batches with named columns.

    Args:
        path: A file, a folder, a bundled table or a database address.
        key: The setting that gave the path, for error messages.
        request: How to read it.
    """
    if path.startswith(("http://", "https://", "s3://", "gs://", "ftp://")):
        raise ConfigError(f"{key}: download the file first, or fetch it in a data.loader function.")
    if "://" in path or Path(path).suffix.lower() in SQLITE:
        from harness.io.sources.database import query_batches

        return query_batches(path if "://" in path else f"sqlite:///{path}", request)
    if is_folder(path):
        return folder_batches(path, key, request)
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
    return Sheet(file.path, request) if file.suffix in WORKBOOKS else DelimitedFile(file, request)
