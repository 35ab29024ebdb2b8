"""The plain formats of the store's records: JSON for values, and Parquet or Arrow for arrays."""

import json
import math
import pickle
from base64 import b64decode, b64encode
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from typing import Any, TypeVar

import cloudpickle
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import TypeAdapter

from harness.model.predictions import Predictions

T = TypeVar("T")
ROW = "row"  # the column of row ids: each row's position in the user's table
MOST_DOUBLES = 20_000  # of many classes' scores; more are kept in single precision, to save disk

# What JSON has no word for is written as an object with one of these as its only key.
DECODERS: dict[str, Any] = {
    "$float": float,
    "$items": lambda items: {tuple(k) if isinstance(k, list) else k: v for k, v in items},
    "$pickle": lambda text: pickle.loads(b64decode(text)),
}
_WRITING = pa.ipc.IpcWriteOptions(use_threads=False)
_READING = pa.ipc.IpcReadOptions(use_threads=False)
_adapter: Any = cache(TypeAdapter)


def to_json(value: Any) -> str:
    """Write a value as strict JSON. Dataclasses become objects, and tuples become lists."""
    return json.dumps(_plain(value))


def from_json(text: str | bytes) -> Any:
    """Read what `to_json` wrote, as dictionaries and lists."""
    return json.loads(text, object_hook=_decode)


def as_type(kind: type[T], plain: Any) -> T:
    """Build a `kind`, such as a dataclass, from the `plain` data that `from_json` gave."""
    return _adapter(kind).validate_python(plain)


def to_parquet(columns: Mapping[str, Any], compression: str = "none") -> bytes:
    """Write arrays as a Parquet file.

    Args:
        columns: The arrays, or lists of arrays, by name. None is left out.
        compression: The codec. A small file is quickest with none.
    """
    table = pa.table({name: _column(array) for name, array in columns.items() if array is not None})
    file = pa.BufferOutputStream()
    pq.write_table(
        table, file, compression=compression, use_dictionary=False, write_statistics=False
    )
    return file.getvalue().to_pybytes()


def from_parquet(content: bytes) -> dict[str, Any]:
    """Read what `to_parquet` wrote, as NumPy arrays by name."""
    table = pq.ParquetFile(pa.BufferReader(content), pre_buffer=False).read(use_threads=False)
    return {name: _array(table[name].combine_chunks()) for name in table.column_names}


def write_predictions(predictions: Predictions | None, rows: np.ndarray | None) -> bytes | None:
    """Write `predictions`, if there are any, as Parquet beside the ids of their `rows`."""
    return to_parquet({ROW: rows} | vars(predictions)) if predictions else None


def read_predictions(content: bytes) -> Predictions:
    """Read what `write_predictions` wrote."""
    columns = from_parquet(content)
    columns.pop(ROW, None)
    return Predictions(**columns)


def write_fold_predictions(predictions: Predictions, rows: np.ndarray | None) -> bytes:
    """Write one fit's `predictions` beside the ids of their `rows`, as an Arrow (Feather) file.

    A search writes and reads thousands of these, and Parquet takes four times as long.
    """
    columns = {ROW: rows} | vars(predictions)
    batch = pa.record_batch({name: _column(a) for name, a in columns.items() if a is not None})
    file = pa.BufferOutputStream()
    with pa.ipc.new_file(file, batch.schema, options=_WRITING) as writer:
        writer.write_batch(batch)
    return file.getvalue().to_pybytes()


def read_fold_predictions(content: bytes) -> Predictions:
    """Read what `write_fold_predictions` wrote."""
    batch = pa.ipc.open_file(pa.BufferReader(content), options=_READING).get_batch(0)
    return Predictions(**{name: _array(batch[name]) for name in batch.schema.names if name != ROW})


def _plain(value: Any) -> Any:
    if isinstance(value, float):
        return value if math.isfinite(value) else {"$float": str(value)}
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        if all(isinstance(key, str) and key not in DECODERS for key in value):
            return {key: _plain(item) for key, item in value.items()}
        return {"$items": _plain(list(value.items()))}
    if is_dataclass(value) and type(value).__module__.startswith("harness."):
        return {field.name: _plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, np.number | np.bool_):
        return _plain(value.item())
    return {"$pickle": b64encode(cloudpickle.dumps(value)).decode()}  # an object of the user's


def _decode(found: dict[str, Any]) -> Any:
    tag = next(iter(found), "")
    return DECODERS[tag](found[tag]) if tag in DECODERS else found


def _column(array: Any) -> Any:
    if getattr(array, "ndim", 1) == 1:
        return array
    if array.shape[1] > 2 and array.size > MOST_DOUBLES:
        array = array.astype(np.float32)
    return pa.FixedSizeListArray.from_arrays(array.ravel(), array.shape[1])


def _array(column: pa.Array) -> Any:
    if isinstance(column, pa.ListArray):
        return [_array(item.values) for item in column]
    if isinstance(column, pa.FixedSizeListArray):
        return _array(column.values).reshape(len(column), -1)
    return column.to_numpy(zero_copy_only=False, writable=True)
