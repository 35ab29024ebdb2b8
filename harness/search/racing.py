"""Stopping a candidate once paired rows show that it is behind the leader."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from cachetools import LRUCache

from harness.evaluation.candidate import Candidate
from harness.evaluation.contributions import Contributions, contributions, standard_error
from harness.evaluation.problem import Problem
from harness.evaluation.trial import Trial
from harness.model.predictions import Predictions
from harness.model.predictors import Vote
from harness.storage.fits import FitStore

FEWEST_BLOCKS = 8  # fewer give no usable standard error
MOST_LOOKS = 10  # with many folds, looking after each would cost more than it saves
PINCH = Vote((0.85, 0.15))  # the leader, and a little of the candidate


@dataclass(frozen=True)
class Loss:
    reason: str
    projected: float


class Race:
    """With `for_blend`, a candidate of another family need only improve a blend with the leader."""

    def __init__(self, problem: Problem, kept: FitStore, z: float, for_blend: bool = False) -> None:
        self._problem, self._kept, self._z, self._for_blend = problem, kept, z, for_blend
        self._cache: LRUCache[tuple[str, int], Contributions] = LRUCache(
            128 * 2**20, getsizeof=lambda blocks: min(2 * blocks.totals.nbytes + 2**14, 2**26)
        )

    def loss(self, candidate: Candidate, scores: Sequence[float], leader: Trial) -> Loss | None:
        """Why the candidate should stop after these first folds, if it should."""
        done, folds = len(scores), len(self._problem.folds)
        lead = fmean(leader.folds[:done])
        gap = own_gap = lead - fmean(scores)
        if gap <= 0 or done == folds or done % math.ceil(folds / MOST_LOOKS):
            return None
        if blended := self._for_blend and candidate.recipe.family != leader.family:
            parts = [self._blend(leader.candidate, candidate, fold) for fold in range(done)]
            gap = lead - fmean(self._problem.score(*part) for part in parts)
            own = [contributions(self._problem, *part) for part in parts]
        else:
            own = [self._blocks(candidate, fold) for fold in range(done)]
        theirs = [self._blocks(leader.candidate, fold) for fold in range(done)]
        error = standard_error(_joined(own), _joined(theirs))
        # Only the folds still to come can close the gap, so the margin shrinks as they run out.
        margin = self._z * error.size * math.sqrt(1 - done / folds)
        if error.blocks < FEWEST_BLOCKS or not gap > margin:
            return None
        reason = (
            f"{'even in a blend with it, ' * blended}{gap:.3g} behind trial {leader.number} "
            f"after {done} of {folds} folds (standard error {error.size:.2g})"
        )
        return Loss(reason, leader.score - own_gap)

    def _blend(
        self, leader: Candidate, other: Candidate, fold: int
    ) -> tuple[np.ndarray, Predictions]:
        both = [self._kept.predictions(candidate, fold) for candidate in (leader, other)]
        return self._problem.folds[fold].validation, PINCH.combine(both, self._problem.target)

    def _blocks(self, candidate: Candidate, fold: int) -> Contributions:
        if (key := (candidate.key, fold)) not in self._cache:
            rows = self._problem.folds[fold].validation
            kept = self._kept.predictions(candidate, fold)
            self._cache[key] = contributions(self._problem, rows, kept)
        return self._cache[key]


def _joined(folds: list[Contributions]) -> Contributions:
    return Contributions(*map(np.concatenate, zip(*folds, strict=True)))
