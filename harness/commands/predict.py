"""Predicting a table's rows with a stored model, a batch at a time."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from harness.errors import ConfigError, DataError, suggest
from harness.executors.limits import usable_cores
from harness.features.columns.cells import as_series, as_text
from harness.features.columns.files import PATH
from harness.features.columns.names import find_names
from harness.features.columns.notes import Notes
from harness.features.schema import Schema
from harness.io.request import Request
from harness.io.sources.folder import file_folders, is_folder
from harness.io.sources.location import local_file
from harness.io.table import native, read_batches
from harness.io.writing import check_output, write_batches, writes_text
from harness.model.model import Model
from harness.model.profile import FEWEST_ROWS, RowSample
from harness.settings.prediction import InputSettings, PredictSettings

MOST_THREADS = 4  # each holds a batch, and one reader cannot feed more
ENCODED_ROWS = 1024  # in a batch whose cells each carry a vector
MOST_NAMED = 10  # columns that are unlike their training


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
    schema = replace(schema, folders=file_folders(settings.input))
    id_name = settings.data.id or (PATH if is_folder(settings.input) else model.id_column)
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
    if schema.encoders:
        batches = (
            batch.iloc[start : start + ENCODED_ROWS]
            for batch in batches
            for start in range(0, len(batch), ENCODED_ROWS)
        )
    sample = RowSample()
    for batch, X, answers in _answered(replace(model, schema=schema), batches):
        sample.add(X)
        if not settings.probabilities:
            answers = answers[[target]]
        elif answers.shape[1] == 1:
            raise ConfigError("This model gives no probabilities. Leave out probabilities=true.")
        if (
            model.target.classes
            and model.classes_.dtype != object
            and writes_text(Path(settings.output))
        ):
            answers[target] = answers[target].map({c: schema.spelt(c) for c in model.classes_})
        found = _ids(batch, id_name, settings.data, notes) if id_name else None
        if found is not None:
            answers.insert(0, id_name, found, allow_duplicates=True)
        yield answers
    _check_against_training(model, sample, settings, notes)  # before the output is put in place


def _check_against_training(
    model: Model, sample: RowSample, settings: PredictSettings, notes: Notes
) -> None:
    """Refuse rows that are unlike the training rows where it matters, and note other such cases."""
    findings = model.profile.check(model.schema, sample, model.predictions) if model.profile else []
    lines = [f"'{finding.column}': {finding.description}" for finding in findings[:MOST_NAMED]]
    if len(findings) > MOST_NAMED:
        lines.append(f"{len(findings) - MOST_NAMED:,} more columns")
    is_serious = any(finding.serious for finding in findings)
    if is_serious and settings.unlike == "refuse":
        raise DataError(
            "The input is unlike the rows that the model learnt from, so nothing was written. "
            "Correct it, or set unlike=allow to predict anyway."
            + "".join(f"\n  {line}." for line in lines)
        )
    is_small = sample.rows < FEWEST_ROWS
    why = "too few rows to judge" if is_small else "the model relies little on it"
    for line in lines:
        notes.add(f"Unlike training, {line}", "unlike=allow" if is_serious else why)


def _answered(
    model: Model, batches: Iterable[pd.DataFrame]
) -> Iterator[tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]]:
    """Yield each batch in order, with its typed rows and their answers.

    A stored model uses one core, so several batches are predicted at once.
    """

    def answer(model: Model, batch: pd.DataFrame, rows: pd.DataFrame) -> Any:
        X = model.schema.conform(rows)
        return batch, X, model.answer_conformed(X)

    threads = min(usable_cores(), MOST_THREADS)
    waiting: deque[Future] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for batch in batches:
            rows = pd.DataFrame({name: native(cells) for name, cells in batch.items()}, copy=False)
            model = replace(model, schema=model.schema.following(rows))
            waiting.append(pool.submit(answer, model, batch, rows))
            if len(waiting) > threads:
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)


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
