"""A trial in progress: it takes its folds' results in order until its fate is known."""

from dataclasses import dataclass, field
from time import time
from typing import Literal

from harness.engine.fits import Fits
from harness.engine.racing import Race
from harness.evaluation.candidate import Candidate
from harness.evaluation.job import FoldResult, Job
from harness.evaluation.trial import Trial


@dataclass
class Attempt:
    number: int
    candidate: Candidate
    jobs: list[Job]  # one for each fold
    leader: Trial | None = None  # whom it races; with none, it runs every fold
    results: list[FoldResult] = field(default_factory=list)
    started: float = field(default_factory=time)
    trial: Trial | None = None  # once it is over

    @property
    def needed(self) -> list[Job]:
        remaining = self.remaining
        return remaining[:1] if self.leader else remaining

    @property
    def remaining(self) -> list[Job]:
        return [] if self.trial else self.jobs[len(self.results) :]

    def catch_up(self, fits: Fits, race: Race | None) -> None:
        """Folds count in order, whenever they finished, so timing cannot change the outcome."""
        while not self.trial and (result := fits.result(self.jobs[len(self.results)])):
            if result.error:
                return self._end("failed", result.error)
            self.results.append(result)
            if len(self.results) == len(self.jobs):
                if self.candidate.provisional:
                    return self._end("stopped", "a low rung of halving, on part of the resource")
                return self._end("complete")
            if race and self.leader:
                scores = [done.score for done in self.results]
                if loss := race.loss(self.candidate, scores, self.leader):
                    return self._end("stopped", loss.reason, loss.projected)
        return None

    def _end(
        self,
        state: Literal["complete", "stopped", "failed"],
        reason: str = "",
        projected: float | None = None,
    ) -> None:
        results = tuple(self.results)
        self.trial = Trial(
            self.number, self.candidate, state, results, reason, projected, self.started, time()
        )
