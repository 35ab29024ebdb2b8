"""Predicting a table's rows with a stored model."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
from tqdm import tqdm

from harness.commands.new_rows import answered, input_batches, schema_for
from harness.errors import ConfigError, DataError, suggest
from harness.features.columns.cells import as_series, as_text
from harness.features.columns.files import PATH
from harness.features.columns.names import clean_names, find_names
from harness.features.columns.notes import Notes
from harness.io.sources.folder import is_folder
from harness.io.sources.location import local_file
from harness.io.writing import check_output, write_batches, writes_text
from harness.model.model import Model
from harness.model.profile import FEWEST_ROWS, Profile, RowSample
from harness.settings.location import Location
from harness.settings.prediction import InputSettings, PredictSettings
from harness.tracking.loading import load_model

UNLIKE = "Unlike training"
MOST_NAMED = 10  # columns that are unlike their training
EXPLAINED_ROWS = 250  # in a batch, so that a short table still uses every core


def predict_table(settings: PredictSettings) -> tuple[int, tuple[str, ...]]:
    """Write the predictions that `settings` ask for. Return their number, and any notes."""
    output, notes = Path(settings.output).expanduser(), Notes()
    check_output(output, local_file(settings.input, "input"))
    model = load_for(settings)
    batches = answers(model, settings, None, notes)
    if model.target.classes and model.classes_.dtype != object and writes_text(output):
        name, spelt = model.target.name, {c: model.schema.spelt(c) for c in model.classes_}
        batches = (batch.assign(**{name: batch[name].map(spelt)}) for batch in batches)
    try:
        rows = write_batches(_with_progress(batches), output, notes)
    except DataError as error:
        # How the file was read often explains a missing column.
        raise DataError("\n  ".join([str(error), *notes.lines()])) from error
    return rows, notes.lines()


def _with_progress(batches: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """Count the rows on a terminal, once they take a while: reasons for a million take minutes."""
    with tqdm(desc="Predicting", unit=" rows", delay=2, leave=False, disable=None) as bar:
        for batch in batches:
            yield batch
            bar.update(len(batch))


def load_for(settings: PredictSettings) -> Model:
    """Load the model that `settings` name, with its training record if they need that."""
    location = Location.of(settings)
    model = load_model(location, settings.model)
    if model.record or not (settings.interval or settings.explain):
        return model
    from harness.study.record import with_record  # slow to import

    return with_record(model, location, settings.model)


def answers(
    model: Model, settings: PredictSettings, frame: pd.DataFrame | None, notes: Notes
) -> Iterator[pd.DataFrame]:
    """Yield the output's rows in batches, and raise at the end if the input is unlike training.

    Args:
        model: The model.
        settings: The command's keys.
        frame: Rows to use in place of `settings.input`.
        notes: Receives what the user should know about the input.
    """
    if settings.probabilities and not model.target.classes:
        raise ConfigError(
            f"probabilities=true needs classes, but '{model.target.name}' is a number."
        )
    model = answering = replace(model, schema=schema_for(model.schema, settings))
    id_name = settings.data.id or (PATH if is_folder(settings.input) else model.id_column)
    most_rows = EXPLAINED_ROWS if settings.explain else None
    batches = input_batches(model.schema, settings, frame, notes, id_name, most_rows=most_rows)
    if settings.explain and not model.profile:
        first = next(batches)
        batches, X = chain([first], batches), model.schema.conform(first)
        profile = Profile.of(model.schema, X, False, model.predictions, np.arange(len(X)))
        answering = replace(model, profile=profile)
        notes.add("The model has no profile, so the input's first rows stand as typical", "explain")
    answer = partial(
        answering.answer_conformed, interval=settings.interval, explain=settings.explain
    )
    probabilities = [f"p_{label}" for label in model.classes_]
    sample = RowSample()
    for batch, X, table in answered(model.schema, batches, answer):
        sample.add(X)
        if not settings.probabilities:
            table = table.drop(columns=probabilities, errors="ignore")
        elif probabilities[0] not in table:
            raise ConfigError("This model gives no probabilities. Leave out probabilities=true.")
        found = _ids(batch, id_name, settings.data, notes) if id_name else None
        if found is not None:
            table.insert(0, id_name, found, allow_duplicates=True)
        yield table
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
        notes.add(f"{UNLIKE}, {line}", "unlike=allow" if is_serious else why)


def _ids(batch: pd.DataFrame, name: str, given: InputSettings, notes: Notes) -> pd.Series | None:
    """Return the ids as they are written, so that 007 stays 007."""
    batch = batch.set_axis(clean_names(batch.columns), axis="columns")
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
