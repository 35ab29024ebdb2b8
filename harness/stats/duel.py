"""A Duel: several searchers on one space, with equal budgets and the same folds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from harness.evaluation.contributions import Contributions, Error, contributions, standard_error
from harness.evaluation.problem import Problem
from harness.evaluation.trial import Trial, ranked
from harness.model.predictions import Predictions
from harness.stats.intervals import around, around_score, corrected_t_test
from harness.stats.verdict import Interval


@dataclass(frozen=True)
class SearchRun:
    """One searcher with one seed. The lists have an item for each trial."""

    searcher: str
    seed: int
    fits: list[int]  # so far
    seconds: list[float]  # of fitting and predicting so far, whichever search made the fit first
    best: list[float]  # CV score so far; NaN before the first
    params: dict[str, object]  # of the winner
    holdout: float | None

    @classmethod
    def of(
        cls, searcher: str, seed: int, trials: Sequence[Trial], folds: int, holdout: float | None
    ) -> "SearchRun":
        spent = [sum(r.fit_time + r.predict_time for r in trial.results) for trial in trials]
        best = np.fmax.accumulate([trial.score for trial in trials]).tolist()
        fits = [folds * (trial.number + 1) for trial in trials]
        params = ranked(trials)[0].candidate.params
        return cls(searcher, seed, fits, np.cumsum(spent).tolist(), best, params, holdout)


@dataclass(frozen=True)
class SearcherSummary:
    """A searcher's means over the seeds, and how far they are behind the leader's."""

    searcher: str
    best: float
    seconds: float
    holdout: Interval | None
    behind: Interval | None = None  # by best CV score; its interval is over the seeds
    behind_on_holdout: Interval | None = None  # over the seeds and the rows


@dataclass(frozen=True)
class Duel:
    metric: str
    bouts: list[SearchRun]
    standings: list[SearcherSummary]  # the leader first

    @property
    def remarks(self) -> list[str]:
        leader, *others = self.standings
        sentences = []
        for other in others:
            on_folds, on_holdout = (
                gap.finding if gap else "cannot tell"
                for gap in (other.behind, other.behind_on_holdout)
            )
            found = "finds" if on_folds == "better" else "does not clearly find"
            proof = {
                "better": "its models are better on the holdout",
                "worse": "its models are worse on the holdout",
                "cannot tell": "the holdout cannot tell their models apart",
            }[on_holdout]
            sentences.append(
                f"{leader.searcher} {found} better CV scores than {other.searcher}; {proof}."
            )
        return sentences


def summarise(problem: Problem, bouts: list[SearchRun], held: list[Predictions | None]) -> Duel:
    """Rank the searchers of these `bouts` on a `problem`. `held` has their holdout predictions."""
    sides = []
    for searcher in dict.fromkeys(bout.searcher for bout in bouts):
        own = [pair for pair in zip(bouts, held, strict=True) if pair[0].searcher == searcher]
        sides.append(_Searcher(problem, *zip(*own, strict=True)))
    sides.sort(key=lambda side: -side.best.mean())
    return Duel(problem.metric.name, bouts, [side.against(sides[0], problem) for side in sides])


class _Searcher:
    """One searcher's scores by seed, and its mean contributions to the holdout's score."""

    def __init__(
        self, problem: Problem, bouts: Sequence[SearchRun], held: Sequence[Predictions | None]
    ) -> None:
        self.name, self.seconds = bouts[0].searcher, fmean(bout.seconds[-1] for bout in bouts)
        self.best = np.array([bout.best[-1] for bout in bouts])
        self.holdout = np.array([bout.holdout for bout in bouts], dtype=float)
        blocks = [contributions(problem, problem.holdout, one) for one in held if one]
        self.blocks = Contributions(*np.mean(blocks, axis=0)) if blocks else None

    def against(self, leader: "_Searcher", problem: Problem) -> SearcherSummary:
        holdout = behind = behind_on_holdout = None
        if self is not leader:
            behind, _ = corrected_t_test((leader.best - self.best).tolist(), overlap=1)
        if self.blocks:
            error = standard_error(self.blocks)
            holdout = around_score(problem, problem.holdout, fmean(self.holdout), error)
        if leader.blocks and self is not leader:
            gaps = leader.holdout - self.holdout
            by_rows = standard_error(leader.blocks, self.blocks)
            size = math.sqrt(by_rows.size**2 + gaps.var(ddof=1) / len(gaps))
            behind_on_holdout = around(fmean(gaps), Error(size, by_rows.blocks))
        best = fmean(self.best)
        return SearcherSummary(self.name, best, self.seconds, holdout, behind, behind_on_holdout)
