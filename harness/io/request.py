"""What a reader is told."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from harness.features.columns.notes import Notes
from harness.settings.data import ReadingSettings

HEAD_ROWS = 200  # how many rows the separator and the layout are judged by


@dataclass(frozen=True)
class Request:
    """How to read one source."""

    settings: ReadingSettings
    expected: Sequence[str] = ()  # names that mark a row as the header
    as_written: Sequence[str] = ()  # columns that must not be turned into floats early
    target: str | None = None  # nor must this one, if floats would respell its labels
    streaming: bool = False  # batches are used one at a time, so the table may exceed memory
    notes: Notes = field(default_factory=Notes)
    lines: list[np.ndarray] = field(default_factory=list)  # receives each row's line, if known
    written_names: dict[str, str] = field(default_factory=dict)  # receives those that were tidied
