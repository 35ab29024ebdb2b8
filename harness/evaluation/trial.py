"""A Trial: a candidate, and how it did on the folds."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean, pstdev
from typing import Any, Literal

from harness.evaluation.candidate import Candidate
from harness.evaluation.job import FoldResult

ENSEMBLE = "ensemble"  # the family of a trial that combines others
State = Literal["complete", "stopped", "failed"]


@dataclass(frozen=True, repr=False)
class Trial:
    number: int
    candidate: Candidate
    state: State
    results: tuple[FoldResult, ...]  # of the folds it finished, in order
    reason: str = ""  # why it stopped or failed
    projected: float | None = None  # what a stopped trial was heading for; samplers are told this
    started: float = 0.0
    ended: float = 0.0

    @property
    def family(self) -> str:
        return self.candidate.recipe.family

    @property
    def params(self) -> dict[str, Any]:
        return self.candidate.params

    @property
    def folds(self) -> list[float]:
        """List the deciding metric on each finished fold."""
        return [result.score for result in self.results]

    @property
    def score(self) -> float:
        """Return the mean over finished folds, or NaN for a failed trial."""
        return float("nan") if self.state == "failed" else fmean(self.folds)

    @property
    def spread(self) -> float:
        return pstdev(self.folds)

    @property
    def train_score(self) -> float:
        return fmean(result.train_score for result in self.results)

    @property
    def fit_time(self) -> float:
        return fmean(result.fit_time for result in self.results)

    @property
    def predict_time(self) -> float:
        return fmean(result.predict_time for result in self.results)

    def describe(self) -> str:
        if self.family == ENSEMBLE:
            return "{ensemble} ensemble of {members}".format_map(self.params)
        return f"{self.family} {self.candidate.describe()}".strip()

    def __repr__(self) -> str:
        outcome = self.reason if self.state == "failed" else f"score {self.score:.5g}"
        return f"<Trial {self.number}: {self.describe()}; {self.state}, {outcome}>"


def ranked(trials: Iterable[Trial]) -> list[Trial]:
    """List the complete trials, best first; the earlier of two equals wins."""
    complete = (trial for trial in trials if trial.state == "complete")
    return sorted(complete, key=lambda trial: (-trial.score, trial.number))


def family_bests(trials: Iterable[Trial], most: int = 1) -> list[Trial]:
    """List the `most` best of each family's complete `trials`, best first."""
    taken: Counter[str] = Counter()
    bests = []
    for trial in ranked(trials):
        taken[trial.family] += 1
        if taken[trial.family] <= most:
            bests.append(trial)
    return bests
