"""Stopping a candidate once paired rows show that it is behind the leader."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from cachetools import LRUCache

from harness.engine.kept import Kept
from harness.evaluation.candidate import Candidate
from harness.evaluation.contributions import Contributions, contributions, standard_error
from harness.evaluation.problem import Problem
from harness.evaluation.trial import Trial

FEWEST_BLOCKS = 8  # fewer give no usable standard error
MOST_LOOKS = 10  # with many folds, looking after each would cost more than it saves


@dataclass(frozen=True)
class Loss:
    reason: str
    projected: float


class Race:
    def __init__(self, problem: Problem, kept: Kept, z: float) -> None:
        self._problem, self._kept, self._z = problem, kept, z
        self._cache: LRUCache[tuple[str, int], Contributions] = LRUCache(
            128 * 2**20, getsizeof=lambda blocks: min(2 * blocks.totals.nbytes + 2**14, 2**26)
        )

    def loss(self, candidate: Candidate, scores: Sequence[float], leader: Trial) -> Loss | None:
        """Why the candidate should stop after these first folds, if it should."""
        done, folds = len(scores), len(self._problem.folds)
        gap = fmean(leader.folds[:done]) - fmean(scores)
        if gap <= 0 or done == folds or done % math.ceil(folds / MOST_LOOKS):
            return None
        # Only the folds still to come can close the gap, so the margin shrinks as they run out.
        error = self._standard_error(candidate, leader.candidate, done)
        if not gap > self._z * error * math.sqrt(1 - done / folds):
            return None
        reason = (
            f"{gap:.3g} behind trial {leader.number} after {done} of {folds} folds "
            f"(standard error {error:.2g})"
        )
        return Loss(reason, leader.score - gap)

    def _standard_error(self, one: Candidate, other: Candidate, done: int) -> float:
        def so_far(candidate: Candidate) -> Contributions:
            folds = (self._blocks(candidate, fold) for fold in range(done))
            return Contributions(*map(np.concatenate, zip(*folds, strict=True)))

        error = standard_error(so_far(one), so_far(other))
        return error.size if error.blocks >= FEWEST_BLOCKS else math.inf

    def _blocks(self, candidate: Candidate, fold: int) -> Contributions:
        if (key := (candidate.key, fold)) not in self._cache:
            rows, kept = (
                self._problem.folds[fold].validation,
                self._kept.predictions(candidate, fold),
            )
            self._cache[key] = contributions(self._problem, rows, kept)
        return self._cache[key]
