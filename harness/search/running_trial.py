"""A trial in progress: it takes its folds' results in order until it completes, stops or fails."""

from dataclasses import dataclass, field, replace
from statistics import fmean
from time import time
from typing import Literal

from harness.evaluation.candidate import Candidate
from harness.evaluation.job import FoldResult, Job
from harness.evaluation.trial import Trial
from harness.search.racing import Race
from harness.search.scheduler import Scheduler


@dataclass(eq=False)
class Variant:
    candidate: Candidate
    results: list[FoldResult] = field(default_factory=list)

    @property
    def scores(self) -> list[float]:
        return [result.score for result in self.results]


@dataclass
class RunningTrial:
    number: int
    variants: list[Variant]  # one, or a booster at several round counts, the most first
    folds: int
    keep_models: bool = False
    leader: Trial | None = None  # whom it races; with none, it runs every fold
    started: float = field(default_factory=time)
    trial: Trial | None = None  # once it is over

    @property
    def needed(self) -> list[Job]:
        """List the jobs that no result still to come can make needless."""
        one_at_a_time = self.leader or len(self.variants) > 1
        return self.remaining[: len(self.variants) if one_at_a_time else None]

    @property
    def remaining(self) -> list[Job]:
        done = self.folds if self.trial else len(self.variants[0].results)
        return [job for fold in range(done, self.folds) for job in self._jobs(fold)]

    def catch_up(self, scheduler: Scheduler, race: Race | None) -> None:
        """Take the finished folds in order, so that timing cannot change the outcome."""
        while not self.trial:
            results = []
            for job in self._jobs(len(self.variants[0].results)):
                result = scheduler.result(job)
                if result is None:
                    return
                if result.error:
                    self._end(self.variants[0], "failed", result.error)
                    return
                results.append(result)
            for variant, result in zip(self.variants, results, strict=True):
                variant.results.append(result)
            self._judge(self._narrow(), race)

    def _jobs(self, fold: int) -> list[Job]:
        return [Job(variant.candidate, fold, self.keep_models) for variant in self.variants]

    def _narrow(self) -> Variant:
        """Return the best variant so far, and drop all but its neighbours to shorten the fits."""
        best = max(reversed(self.variants), key=lambda variant: fmean(variant.scores))
        place = self.variants.index(best)
        dropped = len(self.variants[place + 2 :])  # the fewest rounds, so first in `smaller`
        self.variants = self.variants[max(0, place - 1) : place + 2]
        for variant in self.variants if dropped else ():
            smaller = variant.candidate.smaller[dropped:]
            variant.candidate = replace(variant.candidate, smaller=smaller)
        return best

    def _judge(self, best: Variant, race: Race | None) -> None:
        if len(best.results) < self.folds:
            defeat = race and self.leader and race.judge(best.candidate, best.scores, self.leader)
            if defeat:
                self._end(best, "stopped", defeat.reason, defeat.projected)
        elif best.candidate.provisional:
            self._end(best, "stopped", "a low rung of halving, on part of the resource")
        else:
            self._end(best, "complete")

    def _end(
        self,
        variant: Variant,
        state: Literal["complete", "stopped", "failed"],
        reason: str = "",
        projected: float | None = None,
    ) -> None:
        candidate, results = variant.candidate, tuple(variant.results)
        self.trial = Trial(
            self.number, candidate, state, results, reason, projected, self.started, time()
        )
