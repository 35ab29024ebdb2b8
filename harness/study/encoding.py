"""Encoding a table's pictures, recordings and texts, once and before any split."""

from dataclasses import replace

import pandas as pd

from harness.data.target import target_values
from harness.evaluation.problem import Problem
from harness.features.columns.cells import sample
from harness.features.columns.files import File
from harness.features.columns.text import Text
from harness.features.media.encoder import Encoder
from harness.features.media.pretrained import pin
from harness.io.table import Table
from harness.settings.experiment import Experiment
from harness.settings.location import Location
from harness.storage.vectors import encoded

FEWEST_WORDS = 3  # in lower case, in a cell whose meaning an encoder could add to


def with_vectors(table: Table, experiment: Experiment) -> Table:
    """Return the table with the encoders in its schema, and their vectors in its cells.

    Args:
        table: The table, as read.
        experiment: The settings, for `encoder.*` and the store.
    """
    models = {kind: name for kind, name in experiment.encoder if name}
    if not (models or table.schema.files):
        return table
    target_values(table.frame, table.target or experiment.data.target)  # fail before the long wait
    columns, pinned = dict(table.schema.columns), {}
    for name, column in columns.items():
        if isinstance(column, File | Text) and column.kind in models:
            kind = column.kind
            if kind not in pinned:
                pinned[kind] = Encoder(kind, *pin(kind, models[kind]))
            columns[name] = replace(column, pretrained=pinned[kind])
    schema = replace(table.schema, columns=columns)
    notes = [
        f"The {kind} encoder is {encoder.model} at {encoder.revision[:8]} (encoder.{kind})."
        for kind, encoder in pinned.items()
    ]
    if models and not pinned:
        notes.append(f"No column holds {' or '.join(models)}, so no encoder is used (data.types).")
    if not schema.encoders:
        return replace(table, notes=(*table.notes, *notes))
    frame = encoded(table.frame, schema, Location.of(experiment).private)
    return replace(table, frame=frame, schema=schema, notes=(*table.notes, *notes))


def suggest_encoder(problem: Problem) -> str | None:
    """Say where `encoder=pretrained` is likely to help, if it is not in use there."""
    names = [
        f"'{name}'"
        for name, column in problem.schema.columns.items()
        if isinstance(column, File | Text)
        and not column.pretrained
        and (isinstance(column, File) or _has_sentences(problem.X[name]))
    ]
    if not names:
        return None
    return (
        f"encoder=pretrained may do better on {', '.join(names[:3])}: it downloads a small "
        "pretrained model, and adds its embeddings."
    )


def _has_sentences(text: pd.Series) -> bool:
    """Tell sentences from names and addresses, whose words start with capitals or digits."""
    return bool(sample(text).str.count(r"(?:^|\s)[a-z]").mean() >= FEWEST_WORDS)
