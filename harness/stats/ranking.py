"""A Comparison: studies or trials ranked on the same rows, and what their differences prove."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from harness.evaluation.problem import Problem
from harness.model.predictions import Predictions
from harness.stats.intervals import corrected_t_test, expected_score, gap_on, overlap_factor
from harness.stats.verdict import Finding, Interval, number, p_text

LEVEL = 0.05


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


@dataclass(frozen=True)
class Contender:
    entry: Entry
    on_holdout: Predictions | None = None

    def bias(self, problem: Problem) -> float:
        """Return what being picked from a search added to its CV score."""
        if not self.entry.estimate:
            return 0.0
        return max(0.0, expected_score(problem, self.entry.folds) - self.entry.estimate.score)


def rank(problem: Problem, contenders: Sequence[Contender]) -> Comparison:
    """Rank `contenders` by their CV score on a `problem`, and test every pair."""
    best_first = sorted(contenders, key=lambda contender: -contender.entry.score)
    pairs, overlap = list(combinations(best_first, 2)), overlap_factor(problem)
    gaps = [np.subtract(one.entry.folds, other.entry.folds) for one, other in pairs]
    tests = [corrected_t_test(gap.tolist(), overlap) for gap in gaps]
    adjusted = zip(pairs, tests, holm([p_value for _, p_value in tests]), strict=True)
    differences = tuple(_difference(problem, *pair, cv, p) for pair, (cv, _), p in adjusted)
    return Comparison(
        metric=problem.metric.name,
        rows=len(np.unique(problem.scored_rows)),
        holdout_rows=len(problem.holdout),
        entries=tuple(contender.entry for contender in best_first),
        differences=differences,
        remarks=(_headline(differences[: len(best_first) - 1]),),
    )


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjust p-values so that the chance of any false finding stays at the level."""
    order = np.argsort(p_values)
    scaled = np.take(p_values, order) * np.arange(len(order), 0, -1)
    return np.minimum(np.maximum.accumulate(scaled), 1)[np.argsort(order)].tolist()


def _difference(
    problem: Problem, one: Contender, other: Contender, cv: Interval, p_value: float
) -> Difference:
    holdout = None
    if one.on_holdout and other.on_holdout:
        holdout = gap_on(problem, problem.holdout, one.on_holdout, other.on_holdout)
    verdict, reason = _weigh(cv, p_value, one.bias(problem) - other.bias(problem), holdout)
    if math.isclose(one.entry.score, other.entry.score, rel_tol=1e-12):  # there is no lead
        favoured = {"better": one, "worse": other}.get(holdout.finding if holdout else "")
        hint = f", though the holdout favours {favoured.entry.name}" if favoured else ""
        verdict, reason = "cannot tell", f"They tie on the folds{hint}."
    return Difference(one.entry.name, other.entry.name, cv, p_value, holdout, verdict, reason)


def _weigh(
    cv: Interval, p_value: float, more_bias: float, holdout: Interval | None
) -> tuple[Finding, str]:
    """Decide by the folds. The holdout only casts doubt, or choosing by it would wear it out."""
    on_holdout = holdout.finding if holdout else "cannot tell"
    p = p_text(p_value, prefix=True)
    if p_value >= LEVEL:
        hints = {
            "better": ", though the holdout backs it",
            "worse": ", and the holdout reverses it",
        }
        hint = hints.get(on_holdout, "")
        return "cannot tell", f"The lead is within the noise of the folds ({p}){hint}."
    if cv.low is not None and cv.low <= more_bias:
        return "cannot tell", f"A luckier search explains {number(more_bias)} of the lead."
    if on_holdout == "worse":
        return "cannot tell", "The folds and the holdout point opposite ways."
    return "better", f"The lead is beyond the noise of the folds ({p})."


def _headline(leads: Sequence[Difference]) -> str:
    leader = leads[0].one
    beaten = ", ".join(lead.other for lead in leads if lead.verdict == "better")
    unsettled = ", ".join(lead.other for lead in leads if lead.verdict != "better")
    better = beaten and f"{leader} is better than {beaten}."
    open_question = unsettled and f"Cannot tell {leader} from {unsettled}."
    return f"{better} {open_question}".strip()
