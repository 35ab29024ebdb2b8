"""What a study's scores amount to."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Interval:
    score: float
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Verdict:
    estimate: Interval | None = None  # the winner's CV score, corrected for having picked it
    holdout: Interval | None = None
    remarks: tuple[str, ...] = ()  # in plain words, for the summary and the report
