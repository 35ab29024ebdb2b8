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
class Bout:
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
    ) -> "Bout":
        spent = [sum(r.fit_time + r.predict_time for r in trial.results) for trial in trials]
        best = np.fmax.accumulate([trial.score for trial in trials]).tolist()
        fits = [folds * (trial.number + 1) for trial in trials]
        params = ranked(trials)[0].candidate.params
        return cls(searcher, seed, fits, np.cumsum(spent).tolist(), best, params, holdout)


@dataclass(frozen=True)
class Standing:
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
    bouts: list[Bout]
    standings: list[Standing]  # the leader first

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


def settle(problem: Problem, bouts: list[Bout], held: list[Predictions | None]) -> Duel:
    """`held` has each bout's predictions for the holdout."""
    sides: dict[str, _Side] = {}
    for bout, predictions in zip(bouts, held, strict=True):
        side = sides.setdefault(bout.searcher, _Side([], []))
        side.bouts.append(bout)
        side.blocks.extend(
            [contributions(problem, problem.holdout, predictions)] if predictions else []
        )
    best_first = sorted(sides.values(), key=lambda side: -side.best.mean())
    return Duel(problem.metric.name, bouts, [s.against(best_first[0], problem) for s in best_first])


@dataclass(frozen=True)
class _Side:
    bouts: list[Bout]
    blocks: list[Contributions]

    @property
    def best(self) -> np.ndarray:
        return np.array([bout.best[-1] for bout in self.bouts])

    @property
    def holdout(self) -> np.ndarray:
        return np.array([bout.holdout for bout in self.bouts], dtype=float)

    @property
    def mean_blocks(self) -> Contributions:
        return Contributions(np.mean([b.totals for b in self.blocks], axis=0), self.blocks[0].sizes)

    def against(self, leader: "_Side", problem: Problem) -> Standing:
        holdout = behind = behind_on_holdout = None
        if self is not leader:
            behind, _ = corrected_t_test((leader.best - self.best).tolist(), overlap=1)
        if self.blocks:
            error = standard_error(self.mean_blocks)
            holdout = around_score(problem, problem.holdout, fmean(self.holdout), error)
        if self.blocks and self is not leader:
            gaps = leader.holdout - self.holdout
            by_rows = standard_error(leader.mean_blocks, self.mean_blocks)
            size = math.sqrt(by_rows.size**2 + gaps.var(ddof=1) / len(gaps))
            behind_on_holdout = around(fmean(gaps), Error(size, by_rows.blocks))
        name, seconds = self.bouts[0].searcher, fmean(bout.seconds[-1] for bout in self.bouts)
        return Standing(name, fmean(self.best), seconds, holdout, behind, behind_on_holdout)
