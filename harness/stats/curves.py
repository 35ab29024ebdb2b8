"""Learning and validation curves. Each point is a candidate, so it shares the study's fits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any, Literal

from harness.evaluation.problem import Problem
from harness.evaluation.trial import Candidate, FoldResult, sharing_fits, short_key
from harness.settings.experiment import LogSettings
from harness.space.recipe import Context
from harness.space.space import FAMILY, Space, values
from harness.space.tree import Choice, Dimension, Range

# The best trial's curves may learn from so many rows in all, or make this share of the search's
# fits if that is more. Each other trial's curves get a part of the rows, and of the folds.
CURVE_ROWS, SEARCH_SHARE, OTHERS_SHARE = 50_000, 0.1, 0.2
SAMPLE_SHARES = (0.3, 0.1)  # of a fold's training rows, for curves that would cost too much
FEWEST_SAMPLE_ROWS = 400
RANGE_POINTS = 4
MOST_OPTIONS = 8


@dataclass(frozen=True)
class Curve:
    kind: Literal["learning", "validation"]
    parameter: str
    x: list[Any]
    train: list[list[float]]  # for each point, a score for each fold
    validation: list[list[float]]
    own: Any = None  # the trial's own value
    log: bool = False
    sample_rows: int | None = None  # that each point learnt from, if the trial learnt from more


@dataclass(frozen=True)
class CurvePlan:
    kind: Literal["learning", "validation"]
    parameter: str
    points: list[tuple[Any, Candidate]]
    own: Any = None
    log: bool = False
    sampled: bool = False

    def fill(self, results: Sequence[Sequence[FoldResult | None]], metric: str) -> Curve | None:
        """Build the curve from the points that every fold scored; None if there are under two."""
        x, train, validation = [], [], []
        for (value, _), folds in zip(self.points, results, strict=True):
            scored = [fold for fold in folds if fold and not fold.error]
            if len(scored) == len(folds):
                rows = round(fmean(fold.rows for fold in scored))
                x.append(rows if self.kind == "learning" else value)
                train.append([fold.train[metric] for fold in scored])
                validation.append([fold.validation[metric] for fold in scored])
        if len(x) < 2:
            return None
        sample = rows if self.sampled else None
        return Curve(self.kind, self.parameter, x, train, validation, self.own, self.log, sample)


def plan_curves(
    candidate: Candidate, space: Space, log: LogSettings, problem: Problem, most_fits: float
) -> tuple[list[CurvePlan], float]:
    """Plan a candidate's learning curve and, if it has a parameter to vary, its validation curve.

    Return the plans, and what one fold of them costs, counted in fits of the candidate.

    Args:
        candidate: The trial's candidate.
        space: The search space.
        log: The `log.*` keys, which may name the parameter.
        problem: The rows and their folds.
        most_fits: What one fold should cost at most. Dearer curves learn from a sample of it,
            unless `log.curve` asks for them.
    """
    alone, rows = replace(candidate, smaller=()), candidate.rows * len(problem.folds[-1].train)
    samples = [share for share in SAMPLE_SHARES if share * rows >= FEWEST_SAMPLE_ROWS]
    for share in [1.0] if log.curve else [1.0, *samples]:
        plans = _plans(alone, space, log, problem.context, share)
        points = (point for plan in plans for _, point in plan.points)
        fitted = (largest for largest, *_ in sharing_fits(points, problem.context))
        cost = sum(point.rows for point in fitted if point.key != alone.key) / alone.rows
        if cost <= most_fits:
            break
    return plans, cost


def _plans(
    candidate: Candidate, space: Space, log: LogSettings, context: Context, share: float
) -> list[CurvePlan]:
    """Plan the validation curve on a `share` of the rows, which the learning curve passes too."""

    def on(share: float) -> Candidate:
        return replace(candidate, rows=share * candidate.rows)

    middle = min(share, SAMPLE_SHARES[0])
    by_rows = [(part, on(part)) for part in (middle / 2, middle, 2 * middle, 1.0)]
    plans = [CurvePlan("learning", "training rows", by_rows)]
    plan = _validation_plan(on(share), space, log)
    if plan:
        groups = sharing_fits((point for _, point in plan.points), context)
        shared = {point.key: point for group in groups for point in group}
        points = [(x, shared[point.key]) for x, point in plan.points]
        plans.append(replace(plan, points=points, sampled=share < 1))
    return plans


def _validation_plan(candidate: Candidate, space: Space, log: LogSettings) -> CurvePlan | None:
    searched = [d for d in space.point(candidate.picks).dimensions if d.name != FAMILY]
    params = candidate.recipe.params
    for name in filter(None, (log.curve, candidate.recipe.model.get("curve"))):
        given = log.curve_values if name == log.curve else ()
        matches = [d for d in searched if name in (d.key, short_key(d.key))]
        if matches and (not given or isinstance(matches[0].domain, Range)):
            return _over_dimension(candidate, space, matches[0], given)
        if given or (name == log.curve and name in params):
            return _over_fixed(candidate, short_key(name), given)
    if searched:
        ranges_first = sorted(searched, key=lambda d: isinstance(d.domain, Choice))
        return _over_dimension(candidate, space, ranges_first[0], ())
    numeric = [name for name, value in params.items() if type(value) in (int, float) and value > 0]
    numeric.sort(key=lambda name: name != candidate.recipe.model.get("curve"))
    return _over_fixed(candidate, numeric[0], ()) if numeric else None


def _over_dimension(
    candidate: Candidate, space: Space, dimension: Dimension, given: Sequence[Any]
) -> CurvePlan:
    domain, own = dimension.domain, candidate.picks.get(dimension.name)
    picks = list(given or values(dimension, RANGE_POINTS)[:MOST_OPTIONS])
    if own is not None and own not in picks:
        picks.append(own)
    points = []
    for pick in sorted(picks) if isinstance(domain, Range) else picks:
        point = space.point(candidate.picks | {dimension.name: pick})
        points.append(
            (point.params[dimension.key], replace(Candidate.at(point), rows=candidate.rows))
        )
    log_scale = isinstance(domain, Range) and domain.log
    own = candidate.params.get(dimension.key)
    return CurvePlan("validation", short_key(dimension.key), points, own, log_scale)


def _over_fixed(candidate: Candidate, name: str, given: Sequence[Any]) -> CurvePlan | None:
    own = candidate.recipe.params.get(name)
    if not given:
        if not isinstance(own, int | float):
            return None
        given = sorted({type(own)(own * factor) for factor in (0.25, 0.5, 1, 2)} - {0})
    positive = all(isinstance(value, int | float) and value > 0 for value in given)
    points = [(value, candidate.with_parameter(name, value)) for value in given]
    return CurvePlan("validation", name, points, own, positive and max(given) > 50 * min(given))
