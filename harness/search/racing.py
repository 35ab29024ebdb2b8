"""Racing: stopping a candidate that paired rows show to be behind the leader.

A booster also races itself: its round count is picked from the mean curve that one fit draws.
In a grid, a small forest is the pilot of the larger ones that differ from it only in size.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache

from harness.evaluation.contributions import Contributions, Error, contributions, standard_error
from harness.evaluation.problem import Problem
from harness.evaluation.trial import Candidate, Trial, ranked, sharing_fits
from harness.model.adapters import adapt
from harness.model.estimators import make_estimator
from harness.model.predictions import Predictions, Vote
from harness.search.scheduler import Store
from harness.space.recipe import Context, Recipe
from harness.space.space import FAMILY, Space
from harness.space.tree import Range

FEWEST_BLOCKS = 8  # fewer give no usable standard error
MOST_LOOKS = 10  # with many folds, looking after each would cost more than it saves
PROBE_BLEND = Vote((0.85, 0.15))  # the leader, and a little of the candidate
PILOT_MARGIN = 2  # times `z`, since more trees may change the order of close pilots

STEP = 0.7  # from one round count to the next smaller
MOST_COUNTS = 7


class Pruned(NamedTuple):
    reason: str
    projected: float


class Race:
    """Compares a running candidate with the leader, row by row.

    With `for_blend`, a candidate need only improve a blend with the leader.
    """

    def __init__(self, problem: Problem, store: Store, z: float, for_blend: bool = False) -> None:
        self._problem, self._store, self._z, self._for_blend = problem, store, z, for_blend
        self._cache: LRUCache[tuple[str, int], Contributions] = LRUCache(
            128 * 2**20, getsizeof=lambda blocks: min(2 * blocks.totals.nbytes + 2**14, 2**26)
        )
        self._best_pilot: Trial | None = None

    def judge(self, candidate: Candidate, scores: Sequence[float], leader: Trial) -> Pruned | None:
        """Judge whether a candidate should stop, and return why, or None if it goes on.

        Args:
            candidate: The candidate that is running.
            scores: Its scores on the first folds.
            leader: The complete trial that it races.
        """
        done, folds = len(scores), len(self._problem.folds)
        lead = fmean(leader.folds[:done])
        gap = own_gap = lead - fmean(scores)
        if gap <= 0 or done == folds or done % math.ceil(folds / MOST_LOOKS):
            return None
        blended = self._for_blend
        if blended:
            parts = [self._blend(leader.candidate, candidate, fold) for fold in range(done)]
            gap = lead - fmean(self._problem.score(*part) for part in parts)
            own = [contributions(self._problem, *part) for part in parts]
        else:
            own = [self._contributions(candidate, fold) for fold in range(done)]
        theirs = [self._contributions(leader.candidate, fold) for fold in range(done)]
        error = standard_error(_joined(own), _joined(theirs))
        # Only the folds still to come can close the gap, so the margin shrinks as they run out.
        margin = self._z * error.size * math.sqrt(1 - done / folds)
        if error.blocks < FEWEST_BLOCKS or not gap > margin:
            return None
        reason = (
            f"{'even in a blend with it, ' * blended}{gap:.3g} behind trial {leader.number} "
            f"after {done} of {folds} folds (standard error {error.size:.2g})"
        )
        return Pruned(reason, leader.score - own_gap)

    def judge_by_pilot(self, candidate: Candidate, trials: Sequence[Trial]) -> Pruned | None:
        """Judge whether a forest is not worth fitting, and return why, or None if it is.

        Args:
            candidate: The candidate that is about to start.
            trials: The closed trials. If its pilot is among them, all other pilots are too.
        """
        if candidate.pilot is None or candidate.pilot >= len(trials):
            return None
        pilot = trials[candidate.pilot]
        if pilot.state != "complete":
            return None
        if not self._best_pilot:
            self._best_pilot = ranked(t for t in trials if t.candidate.pilot == t.number)[0]
        best = self._best_pilot
        gap, error = best.score - pilot.score, self._error(pilot, best)
        if error.blocks < FEWEST_BLOCKS or not gap > PILOT_MARGIN * self._z * error.size:
            return None
        reason = (
            f"not fitted, as with fewer trees (trial {pilot.number}) it is {gap:.3g} behind "
            f"trial {best.number} (standard error {error.size:.2g})"
        )
        return Pruned(reason, pilot.score)

    def _error(self, one: Trial, other: Trial) -> Error:
        folds = range(len(self._problem.folds))
        both = (
            _joined([self._contributions(trial.candidate, fold) for fold in folds])
            for trial in (one, other)
        )
        return standard_error(*both)

    def _blend(
        self, leader: Candidate, other: Candidate, fold: int
    ) -> tuple[np.ndarray, Predictions]:
        both = [self._store.predictions(candidate, fold) for candidate in (leader, other)]
        return self._problem.folds[fold].validation, PROBE_BLEND.combine(both, self._problem.target)

    def _contributions(self, candidate: Candidate, fold: int) -> Contributions:
        key = candidate.key, fold
        if key not in self._cache:
            rows = self._problem.folds[fold].validation
            predictions = self._store.predictions(candidate, fold)
            self._cache[key] = contributions(self._problem, rows, predictions)
        return self._cache[key]


def _joined(folds: list[Contributions]) -> Contributions:
    return Contributions(*map(np.concatenate, zip(*folds, strict=True)))


@dataclass(frozen=True)
class Rounds:
    space: Space
    context: Context

    def variants(self, candidate: Candidate) -> list[Candidate]:
        """List the candidate, then itself at fewer rounds, as far down as the range goes."""
        key = f"{FAMILY}.{candidate.recipe.family}.params.{candidate.stages(self.context)}"
        picked = (self.space.dimensions[name] for name in candidate.picks)
        spans = {d.key: (d.name, d.domain) for d in picked if isinstance(d.domain, Range)}
        # Without a float among the picks, two trials could end on the same point.
        countable = all(span.integer for _, span in spans.values())
        if key not in spans or countable or not is_boosted(candidate.recipe, self.context):
            return [candidate]
        (name, span), most = spans[key], candidate.params[key]
        counts = {_within(span, most * STEP**steps) for steps in range(MOST_COUNTS)}
        points = (self.space.point(candidate.picks | {name: count}) for count in counts)
        shorter = (replace(Candidate.at(point), rows=candidate.rows) for point in points)
        (group,) = sharing_fits(shorter, self.context)
        return group


def is_boosted(recipe: Recipe, context: Context) -> bool:
    """Tell a booster's `recipe` from a forest's, where more trees only take noise away."""
    if "boosted" in recipe.model:
        return bool(recipe.model["boosted"])
    return adapt(make_estimator(recipe, context)).is_boosted


def _within(span: Range, count: float) -> int:
    return int(span.low + max(0, round((count - span.low) / span.step)) * span.step)
