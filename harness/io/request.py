"""What a reader is told, and what it reports back."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from harness.settings.data import ReadingSettings

BATCH_CELLS = 2_000_000


class Notes:
    """What was inferred. Columns that share a finding share a line."""

    def __init__(self) -> None:
        self._subjects: dict[tuple[str, str], dict[str, None]] = {}

    def add(self, finding: str, key: str, subject: str | None = None) -> None:
        subjects = self._subjects.setdefault((finding, key), {})
        if subject is not None:
            subjects[subject] = None

    def forget(self, subject: str) -> None:
        for line, subjects in list(self._subjects.items()):
            if subjects.keys() == {subject}:
                del self._subjects[line]
            subjects.pop(subject, None)

    def lines(self) -> tuple[str, ...]:
        return tuple(
            f"{finding}{': ' if subjects else ''}{some(list(subjects))} ({key})."
            for (finding, key), subjects in self._subjects.items()
        )


def some(items: Sequence[str], most: int = 6) -> str:
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more


@dataclass(frozen=True)
class Request:
    settings: ReadingSettings
    expected: Sequence[str] = ()  # names that mark a row as the header
    as_written: Sequence[str] = ()  # columns that must not be turned into floats early
    streaming: bool = False  # batches are used one at a time, so the table may exceed memory
    notes: Notes = field(default_factory=Notes)
    written_names: dict[str, str] = field(default_factory=dict)  # reported back, by clean name


def batch_rows(columns: int) -> int:
    return max(100, min(100_000, BATCH_CELLS // max(columns, 1)))
