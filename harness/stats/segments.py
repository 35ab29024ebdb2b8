"""A model's score in each segment of a table, and which segments are worse beyond chance."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from harness.evaluation.contributions import Error, contributions, standard_error
from harness.evaluation.problem import Problem
from harness.model.predictions import Predictions
from harness.stats.intervals import around_score
from harness.stats.verdict import Interval

FALSE_ALARMS = 0.025  # among all the segments; half of 5%, as the intervals are approximate
FEWEST_ROWS = 20  # of a segment that is judged
MOST_SEGMENTS, MOST_CODES, RANGES = 200, 60, 4
PERIODS = {"Y": 4, "M": 3, "W": 3, "D": 0}  # the longest of which there are this many is used
BLANK, OTHER = "(blank)", "(other)"


@dataclass(frozen=True)
class Segment:
    column: str
    value: str
    rows: int
    score: float | None  # None where the metric is undefined, as AUC is for one class
    low: float | None
    high: float | None
    worse: bool = False  # than the column's other segments

    @property
    def interval(self) -> Interval | None:
        return None if self.score is None else Interval(self.score, self.low, self.high)


def segment(
    values: pd.Series, most: int = MOST_SEGMENTS, most_codes: int = MOST_CODES
) -> pd.Categorical:
    """Name each row's segment: its label, its period, or the range that its number is in.

    Args:
        values: A typed column.
        most: How many labels are kept apart. The rarer ones share a segment.
        most_codes: How many different whole numbers are still taken for labels.
    """
    if values.dtype.kind == "M":
        days = pd.Series(values.dt.normalize().dropna().unique())
        unit = next(u for u, fewest in PERIODS.items() if days.dt.to_period(u).nunique() >= fewest)
        codes, periods = pd.factorize(values.dt.to_period(unit), sort=True)
        names = list(map(str, periods))
    elif values.dtype.kind in "iuf":
        codes, numbers = pd.factorize(values, sort=True)
        names = [f"{number:.15g}" for number in numbers[:most_codes]]
        if len(numbers) > (most_codes if (numbers % 1 == 0).all() else RANGES):
            shares = np.arange(1, RANGES) / RANGES
            edges = np.unique(np.quantile(codes[codes >= 0], shares, method="lower"))
            edges = edges[edges < len(numbers) - 1]
            ends = zip(numbers[[0, *(edges + 1)]], numbers[[*edges, -1]], strict=True)
            names = [" to ".join(dict.fromkeys(f"{end:.10g}" for end in pair)) for pair in ends]
            codes = np.where(codes < 0, -1, np.searchsorted(edges, codes))
    else:
        codes, labels = pd.factorize(values, sort=True)
        names = list(map(str, labels))
    counts = np.bincount(codes[codes >= 0], minlength=len(names))
    kept = np.sort(np.argsort(-counts, kind="stable")[:most])
    shown = np.full(len(names) + 1, OTHER, dtype=object)
    shown[kept], shown[-1] = [names[place] for place in kept], BLANK
    categories = pd.Index([*shown[kept], OTHER, BLANK]).unique()
    return pd.Categorical.from_codes(categories.get_indexer(shown)[codes], categories)


def score_segments(
    problem: Problem,
    rows: np.ndarray,
    predictions: Predictions,
    columns: Mapping[str, pd.Categorical],
) -> tuple[Segment, ...]:
    """Score each segment, and mark those that are worse than the rest of their column.

    Args:
        problem: The labelled table and the metric.
        rows: The positions in it that were predicted.
        predictions: One for each of `rows`.
        columns: For each column, the segment of each of `rows`.
    """
    scored = []
    for column, segments in columns.items():
        for code, value in enumerate(segments.categories):
            own = np.flatnonzero(segments.codes == code)
            if len(own):
                found, error = try_score(problem, rows[own], predictions.take(own))
                limits = (found.score, found.low, found.high) if found else (None, None, None)
                scored.append((Segment(column, value, len(own), *limits), error))
    judged = [one for one, _ in scored if one.rows >= FEWEST_ROWS and one.low is not None]
    return tuple(replace(one, worse=_is_worse(one, error, judged)) for one, error in scored)


def try_score(
    problem: Problem, rows: np.ndarray, predictions: Predictions
) -> tuple[Interval | None, Error]:
    """Score the `predictions` for `rows`; give no score if the metric is undefined on them."""
    try:
        score = problem.score(rows, predictions)
    except (ValueError, ZeroDivisionError):  # they lack a class, or any weight
        score = math.nan
    if not math.isfinite(score):
        return None, Error(math.nan, 0)
    error = standard_error(contributions(problem, rows, predictions))
    return around_score(problem, rows, score, error), error


def _is_worse(one: Segment, error: Error, judged: list[Segment]) -> bool:
    """Set a segment against the mean score of the others, with Bonferroni's correction.

    Their pooled score would not do: AUC is higher across segments than within any.
    """
    others = [other for other in judged if other.column == one.column and other is not one]
    if not others or one not in judged or one.score is None or one.high is None:
        return False
    scores, lows, rows = np.array([(o.score, o.low, o.rows) for o in others], dtype=float).T
    shares = rows / rows.sum()
    reach = math.hypot(one.high - one.score, *(shares * (scores - lows)))
    strict, usual = stdtrit(error.blocks - 1, [1 - FALSE_ALARMS / len(judged), 0.975])
    return bool(shares @ scores - one.score > reach * strict / usual)
