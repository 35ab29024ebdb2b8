"""The search loop: propose, fit, race, and close trials in order."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from time import monotonic
from typing import Protocol

from harness.evaluation.candidate import Candidate
from harness.evaluation.problem import Problem
from harness.evaluation.trial import Trial
from harness.search.attempt import Attempt, Variant
from harness.search.racing import Race
from harness.search.rounds import Rounds
from harness.search.scheduler import Scheduler
from harness.settings.experiment import Experiment
from harness.space.space import Space


class Proposer(Protocol):
    size: int | None  # how many candidates there are, if that is known

    def horizon(self, number: int) -> int:
        """How many trials must be closed before trial `number`, and all that it may know of.

        Because this is fixed, results depend on neither worker count nor timing.
        """

    def propose(self, number: int, trials: Sequence[Trial]) -> Candidate | None:
        """The next candidate, or None when they are used up. `trials` are the closed ones."""

    def rivals(self, candidate: Candidate) -> Sequence[str]:
        """The groups that the candidate is in. It races the best of the first that has one."""


@dataclass
class Search:
    proposer: Proposer
    fits: Scheduler
    race: Race | None
    folds: int
    keep_fold_models: bool
    rounds: Rounds | None = None

    @classmethod
    def of(
        cls, proposer: Proposer, fits: Scheduler, problem: Problem, experiment: Experiment
    ) -> "Search":
        settings = experiment.search
        # With a second objective, a trial that trails on score may still be on the front.
        raced = settings.race and not settings.objective
        for_blend = bool(experiment.portfolio and experiment.ensemble)
        race = Race(problem, fits.kept, settings.z, for_blend) if raced else None
        picks_rounds = raced and settings.method == "sampler"
        rounds = Rounds(Space(experiment), problem.context) if picks_rounds else None
        return cls(proposer, fits, race, len(problem.folds), experiment.refit == "folds", rounds)

    def run(
        self, trials: list[Trial], limit: float, deadline: Callable[[], float]
    ) -> Iterator[Trial]:
        """Extend `trials`, the study so far, to `limit`, yielding each new one as it closes."""
        attempts: deque[Attempt] = deque()
        leaders = _Leaders(self.proposer, trials)
        while monotonic() < deadline():
            while (number := len(trials) + len(attempts)) < limit:
                if (horizon := self.proposer.horizon(number)) > len(trials):
                    break
                if (candidate := self.proposer.propose(number, trials)) is None:
                    limit = number
                    break
                leader = leaders.best(candidate, horizon) if self.race else None
                attempts.append(self._attempt(number, candidate, leader))
            if not attempts:
                break
            for attempt in attempts:
                attempt.catch_up(self.fits, self.race)
            if trial := attempts[0].trial:
                attempts.popleft()
                trials.append(trial)
                yield trial
                continue
            needed = (job for attempt in attempts for job in attempt.needed)
            # Otherwise idle workers run ahead on folds that a race may yet make needless.
            likely = (job for attempt in attempts for job in attempt.remaining)
            self.fits.advance(chain(needed, likely), deadline())
        self.fits.release()

    def _attempt(self, number: int, candidate: Candidate, leader: Trial | None) -> Attempt:
        candidates = self.rounds.variants(candidate) if self.rounds else [candidate]
        # A shared fit keeps only its largest model; the winner's are then fitted at the end.
        keep_models = self.keep_fold_models and len(candidates) == 1
        return Attempt(number, list(map(Variant, candidates)), self.folds, keep_models, leader)


class _Leaders:
    """The best complete trial among each set of rivals, up to a horizon that only grows."""

    def __init__(self, proposer: Proposer, trials: list[Trial]) -> None:
        self._rivals, self._trials = proposer.rivals, trials
        self._best: dict[str, Trial] = {}
        self._seen = 0

    def best(self, candidate: Candidate, horizon: int) -> Trial | None:
        for trial in self._trials[self._seen : horizon]:
            for group in self._rivals(trial.candidate) if trial.state == "complete" else ():
                if trial.score > self._best.setdefault(group, trial).score:
                    self._best[group] = trial
        self._seen = max(self._seen, horizon)
        return next(filter(None, map(self._best.get, self._rivals(candidate))), None)
