"""Formats that name and type their own columns: Parquet and JSON."""

import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from harness.errors import DataError
from harness.io.request import Request, batch_rows, check_shape, check_size
from harness.io.sources.textfile import TextFile

_JSON_BATCH = 20_000
_JSON_SWELL = 3  # parsed objects take about this many times their text


def parquet_batches(path: Path, request: Request) -> Iterator[pd.DataFrame]:
    """Yield in batches the rows of the Parquet file at `path`, as `request` asks."""
    from pyarrow import parquet

    with parquet.ParquetFile(path) as file:
        facts = file.metadata
        if not request.streaming:
            stored = sum(facts.row_group(i).total_byte_size for i in range(facts.num_row_groups))
            check_shape(facts.num_rows, facts.num_columns, stored)
        # Whole numbers with blanks stay whole: as floats, long ids would lose digits.
        types = {pa.int64(): pd.Int64Dtype()}
        index, done = _counting_index(file.schema_arrow), 0
        for batch in file.iter_batches(batch_rows(facts.num_columns)):
            frame = batch.to_pandas(date_as_object=False, types_mapper=types.get)
            yield frame if index is None else frame.set_axis(index[done : done + len(frame)])
            done += len(frame)


def _counting_index(schema: pa.Schema) -> pd.RangeIndex | None:
    """Rebuild an index of consecutive ids, which pandas saves as a range that batches lose."""
    for index in (schema.pandas_metadata or {}).get("index_columns", ()):
        if isinstance(index, dict) and index["name"] is not None:
            return pd.RangeIndex(index["start"], index["stop"], index["step"], name=index["name"])
    return None


def json_batches(file: TextFile, request: Request) -> Iterator[pd.DataFrame]:
    """Yield in batches the rows of a JSON or JSON Lines `file`, as `request` asks."""
    is_one_list = next((line for line in file.lines() if line.strip()), "").lstrip().startswith("[")
    if is_one_list or not request.streaming:
        check_size(_JSON_SWELL * file.expanded_size(), f"{file.path.name}, once parsed,")
    if is_one_list:
        records = (_record(item, 1) for item in _parse("".join(file.lines()), 1))
    else:
        lines = ((number, line) for number, line in enumerate(file.lines(), 1) if line.strip())
        records = (_record(_parse(line, number), number) for number, line in lines)
    names: dict[str, None] = {}  # a key that a row leaves out is a blank
    while batch := list(islice(records, _JSON_BATCH)):
        names |= {name: None for record in batch for name in record}
        check_shape(len(batch), len(names))
        yield pd.DataFrame(batch, columns=list(names), dtype=object)


def _parse(text: str, line: int) -> Any:
    try:
        return json.loads(text.rstrip())
    except (ValueError, RecursionError) as error:
        line += getattr(error, "lineno", 1) - 1
        raise DataError(
            f"Line {line} is not valid JSON ({getattr(error, 'msg', 'it is nested too deeply')}). "
            "The file may be cut off; each line should hold one object."
        ) from None


def _record(item: Any, line: int) -> dict[str, Any]:
    if not isinstance(item, dict):
        raise DataError(f'Line {line}: each row should be a JSON object, like {{"age": 30}}.')
    return item
