"""A Comparison: studies or trials of one problem, ranked on the same rows."""

from dataclasses import dataclass

from harness.stats.verdict import Finding, Interval


@dataclass(frozen=True)
class Entry:
    name: str  # as the user typed it: a study, a version, or STUDY:TRIAL
    model: str  # the family and its searched parameters
    score: float  # the mean of `folds`
    folds: tuple[float, ...]
    estimate: Interval | None  # corrected for the study's search; a named trial has none
    holdout: Interval | None


@dataclass(frozen=True)
class Difference:
    """`one` minus `other`, where `one` ranks higher."""

    one: str
    other: str
    cv: Interval  # over the folds, by the corrected resampled t-test
    p_value: float  # of that test: two-sided, and adjusted for the number of pairs
    holdout: Interval | None  # paired, row by row
    verdict: Finding  # of `one` against `other`
    reason: str  # one sentence


@dataclass(frozen=True)
class Comparison:
    metric: str
    rows: int  # that the folds score
    holdout_rows: int
    entries: tuple[Entry, ...]  # best CV score first
    differences: tuple[Difference, ...]  # every pair, the leader's first
    remarks: tuple[str, ...]  # the first is the headline
