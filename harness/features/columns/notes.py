"""What the reader tells the user about the choices that it made."""

from collections.abc import Sequence


class Notes:
    """What was inferred. Columns that share a finding share a line."""

    def __init__(self) -> None:
        self._subjects: dict[tuple[str, str], dict[str, None]] = {}

    def add(self, finding: str, key: str, subject: object = None) -> None:
        """Record a finding.

        Args:
            finding: What was found, worded so that a list of subjects can follow.
            key: The setting that overrides it.
            subject: What it applies to, usually a column's name.
        """
        subjects = self._subjects.setdefault((finding, key), {})
        if subject is not None:
            subjects[str(subject)] = None

    def forget(self, subject: str) -> None:
        """Remove every finding about `subject`."""
        for line, subjects in list(self._subjects.items()):
            if subjects.keys() == {subject}:
                del self._subjects[line]
            subjects.pop(subject, None)

    def lines(self) -> tuple[str, ...]:
        """Return one sentence for each finding."""
        return tuple(
            f"{finding}{': ' if subjects else ''}{abridged(list(subjects))} ({key})."
            for (finding, key), subjects in self._subjects.items()
        )


def abridged(items: Sequence[str], most: int = 6) -> str:
    """Join the first `most` items with commas, and count the rest."""
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more
