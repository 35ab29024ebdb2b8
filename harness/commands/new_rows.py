"""Putting a table's rows to a stored model, a batch at a time."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import TypeVar

import pandas as pd

from harness.errors import DataError
from harness.executors.limits import usable_cores
from harness.features.columns.notes import Notes
from harness.features.schema import Schema
from harness.io.request import Request
from harness.io.sources.folder import file_folders
from harness.io.table import native, read_batches
from harness.settings.prediction import NewRowsSettings

T = TypeVar("T")

MOST_THREADS = 4  # each holds a batch, and one reader cannot feed more
ENCODED_ROWS = 1024  # in a batch whose cells each carry a vector
FRAME_ROWS = 100_000  # in a batch of a DataFrame


def schema_for(schema: Schema, settings: NewRowsSettings) -> Schema:
    """Return a model's `schema`, with what the `settings` say about how the input is written."""
    given = settings.data
    return replace(
        schema,
        missing=tuple({*schema.missing, *given.missing} - set(given.keep) | {""}),
        given_decimal=given.decimal_mark,
        given_dayfirst=given.dayfirst,
        folders=file_folders(settings.input),
    )


def input_batches(
    schema: Schema,
    settings: NewRowsSettings,
    frame: pd.DataFrame | None,
    notes: Notes,
    id_name: str | None = None,
    others: Sequence[str] = (),
    most_rows: int | None = None,
) -> Iterator[pd.DataFrame]:
    """Yield the input's raw rows in batches, numbered from zero.

    Args:
        schema: The model's schema.
        settings: The command's keys.
        frame: Rows to use in place of `settings.input`.
        notes: Receives what was inferred about the file.
        id_name: The column by which a row is known.
        others: More columns to pass on as they are written, if the input has them.
        most_rows: The largest size of a batch.
    """
    if frame is None:
        ids = [id_name] if id_name else []
        written = [name for name, one in schema.columns.items() if one and one.needs_text]
        request = Request(
            settings.data,
            expected=[*schema.features, *ids],
            as_written=[*written, *ids, *others],
            streaming=True,
            notes=notes,
        )
        batches = read_batches(settings.input, "input", request, id_name)
    elif not len(frame):
        raise DataError("input: the DataFrame has no rows.")
    else:
        levels = [name for name in frame.index.names if name is not None and name not in frame]
        named = frame.reset_index(levels) if levels else frame
        batches, most_rows = iter([named.reset_index(drop=True)]), most_rows or FRAME_ROWS
    for batch in batches:
        size = min(most_rows or len(batch), ENCODED_ROWS if schema.encoders else len(batch))
        yield from (batch.iloc[start : start + size] for start in range(0, len(batch), size))


def answered(
    schema: Schema, batches: Iterator[pd.DataFrame], answer: Callable[[pd.DataFrame], T]
) -> Iterator[tuple[pd.DataFrame, pd.DataFrame, T]]:
    """Yield the `batches` in order, each with its rows as `schema` types them and their `answer`.

    A stored model uses one core, so several batches are predicted at once.
    """

    def work(
        schema: Schema, batch: pd.DataFrame, rows: pd.DataFrame
    ) -> tuple[pd.DataFrame, pd.DataFrame, T]:
        X = schema.conform(rows)
        return batch, X, answer(X)

    threads = min(usable_cores(), MOST_THREADS)
    waiting: deque[Future] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for batch in batches:
            rows = pd.DataFrame({name: native(cells) for name, cells in batch.items()}, copy=False)
            schema = schema.following(rows)
            waiting.append(pool.submit(work, schema, batch, rows))
            if len(waiting) > threads:
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)
