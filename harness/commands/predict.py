"""Predicting a table's rows with a stored model, a batch at a time."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pandas as pd

from harness.errors import ConfigError, DataError, suggest
from harness.executors.limits import usable_cores
from harness.features.columns.cells import as_series, as_text
from harness.features.columns.names import find_names
from harness.features.columns.notes import Notes
from harness.features.schema import Schema
from harness.io.request import Request
from harness.io.sources.location import local_file
from harness.io.table import native, read_batches
from harness.io.writing import check_output, write_batches, writes_text
from harness.model.model import Model
from harness.settings.prediction import InputSettings, PredictSettings

MOST_THREADS = 4  # each holds a batch, and one reader cannot feed more


def predict_table(
    settings: PredictSettings, load_model: Callable[[], Model]
) -> tuple[int, tuple[str, ...]]:
    """Write the predictions, and return their number with notes on how the input was read.

    Args:
        settings: The command's keys.
        load_model: Fetches the model, once the paths have been checked.
    """
    output = Path(settings.output).expanduser()
    check_output(output, local_file(settings.input, "input"))
    model, notes = load_model(), Notes()
    if settings.probabilities and not model.target.classes:
        raise ConfigError(
            f"probabilities=true needs classes, but '{model.target.name}' is a number."
        )
    try:
        rows = write_batches(_answers(model, settings, notes), output, notes)
    except DataError as error:
        # How the file was read often explains a missing column.
        raise DataError("\n  ".join([str(error), *notes.lines()])) from error
    return rows, notes.lines()


def _answers(model: Model, settings: PredictSettings, notes: Notes) -> Iterator[pd.DataFrame]:
    schema, target = _for_input(model.schema, settings.data), model.target.name
    id_name = settings.data.id or model.id_column
    ids = [id_name] if id_name else []
    written = [name for name, column in schema.columns.items() if column and column.needs_text]
    request = Request(
        settings.data,
        expected=[*schema.features, *ids],
        as_written=[*written, *ids],
        streaming=True,
        notes=notes,
    )
    batches = read_batches(settings.input, "input", request, id_name)
    for batch, answers in _answered(replace(model, schema=schema), batches):
        if not settings.probabilities:
            answers = answers[[target]]
        elif answers.shape[1] == 1:
            raise ConfigError("This model gives no probabilities. Leave out probabilities=true.")
        if answers[target].dtype == bool and writes_text(Path(settings.output)):
            answers[target] = answers[target].map(
                dict(zip((False, True), schema.booleans, strict=True))
            )
        found = _ids(batch, id_name, settings.data, notes) if id_name else None
        if found is not None:
            answers.insert(0, id_name, found, allow_duplicates=True)
        yield answers


def _answered(
    model: Model, batches: Iterable[pd.DataFrame]
) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """Yield each batch with its answers, in order. A stored model uses one core, so several run."""
    threads = min(usable_cores(), MOST_THREADS)
    waiting: deque[tuple[pd.DataFrame, Future[pd.DataFrame]]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for batch in batches:
            rows = pd.DataFrame({name: native(cells) for name, cells in batch.items()}, copy=False)
            model = replace(model, schema=model.schema.following(rows))
            waiting.append((batch, pool.submit(model.answer, rows)))
            if len(waiting) > threads:
                oldest, answers = waiting.popleft()
                yield oldest, answers.result()
        yield from ((batch, answers.result()) for batch, answers in waiting)


def _for_input(schema: Schema, given: InputSettings) -> Schema:
    return replace(
        schema,
        missing=tuple({*schema.missing, *given.missing} - set(given.keep) | {""}),
        given_decimal=given.decimal_mark,
        given_dayfirst=given.dayfirst,
    )


def _ids(batch: pd.DataFrame, name: str, given: InputSettings, notes: Notes) -> pd.Series | None:
    """Return the ids as they are written, so that 007 stays 007."""
    found = find_names([name], batch.columns)
    if found:
        ids = batch[found[name]]
        if ids.dtype.kind in "iu":
            return ids
        return as_series(as_text(ids)).str.strip().set_axis(ids.index)
    if given.id:
        raise ConfigError(f"data.id: there is no column '{name}'. {suggest(name, batch.columns)}")
    notes.add(f"The input has no '{name}', so the output has no ids", "data.id")
    return None
