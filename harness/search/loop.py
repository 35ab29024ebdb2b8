"""The search loop: propose, fit, race, and close trials in order."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from statistics import fmean
from time import monotonic, time
from typing import Protocol

from harness.evaluation.problem import Problem
from harness.evaluation.trial import Candidate, FoldResult, Job, State, Trial
from harness.search.racing import Race, Rounds
from harness.search.scheduler import Scheduler
from harness.settings.experiment import Experiment
from harness.space.space import Space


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

    @property
    def latest(self) -> FoldResult | None:
        """Return the last fold that it finished, unless it can no longer win."""
        if self.trial:
            return self.trial.results[-1] if self.trial.state == "complete" else None
        return next(reversed(self.variants[0].results), None)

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
            pruned = race and self.leader and race.judge(best.candidate, best.scores, self.leader)
            if pruned:
                self._end(best, "stopped", pruned.reason, pruned.projected)
        elif best.candidate.provisional:
            self._end(best, "stopped", "a low rung of halving, on part of the resource")
        else:
            self._end(best, "complete")

    def _end(
        self, variant: Variant, state: State, reason: str = "", projected: float | None = None
    ) -> None:
        candidate, results = variant.candidate, tuple(variant.results)
        self.trial = Trial(
            self.number, candidate, state, results, reason, projected, self.started, time()
        )


class Proposer(Protocol):
    size: int | None  # how many candidates there are, if that is known

    def horizon(self, number: int) -> int:
        """Count the trials that must be closed before trial `number`, which sees no others.

        Because this is fixed, results depend on neither worker count nor timing.
        """

    def propose(self, number: int, trials: Sequence[Trial]) -> Candidate | None:
        """Return candidate `number`, given the closed `trials`, or None if none is left."""

    def rivals(self, candidate: Candidate) -> Sequence[str]:
        """Name the candidate's groups. It races the leader of the first group that has one."""


class Search:
    def __init__(
        self, proposer: Proposer, scheduler: Scheduler, problem: Problem, experiment: Experiment
    ) -> None:
        self.proposer, self.scheduler, self.folds = proposer, scheduler, len(problem.folds)
        self.keep_fold_models = experiment.refit == "folds"
        settings = experiment.search
        # With a second objective, a trial that trails on score may still be on the front.
        raced = settings.race and not settings.objective
        for_blend = bool(experiment.portfolio and experiment.ensemble)
        self.race = Race(problem, scheduler.store, settings.z, for_blend) if raced else None
        picks_rounds = raced and settings.method == "sampler"
        self.rounds = Rounds(Space(experiment), problem.context) if picks_rounds else None

    def run(
        self, trials: list[Trial], limit: float, deadline: Callable[[FoldResult | None], float]
    ) -> Iterator[Trial]:
        """Run more trials, and yield each as it closes.

        Args:
            trials: The study so far. New trials are appended to it.
            limit: How many trials the study may have.
            deadline: Returns when to stop, by `time.monotonic`, given a fold of the next trial.
        """
        running: deque[RunningTrial] = deque()
        leaders = _Leaders(self.proposer, trials)
        while monotonic() < deadline(None):
            while len(trials) + len(running) < limit:
                number = len(trials) + len(running)
                horizon = self.proposer.horizon(number)
                if horizon > len(trials):
                    break
                candidate = self.proposer.propose(number, trials)
                if candidate is None:
                    limit = number
                    break
                leader = leaders.best(candidate, horizon) if self.race else None
                running.append(self._start(number, candidate, leader, trials))
            if not running:
                break
            for each in running:
                each.catch_up(self.scheduler, self.race)
            until = deadline(running[0].latest)
            if monotonic() >= until:
                break
            if running[0].trial:
                trials.append(running[0].trial)
                running.popleft()
                yield trials[-1]
                continue
            needed = (job for each in running for job in each.needed)
            # Otherwise idle workers run ahead on folds that a race may yet make needless.
            likely = (job for each in running for job in each.remaining)
            self.scheduler.advance(chain(needed, likely), until)
        self.scheduler.release()

    def _start(
        self, number: int, candidate: Candidate, leader: Trial | None, trials: list[Trial]
    ) -> RunningTrial:
        candidates = self.rounds.variants(candidate) if self.rounds else [candidate]
        # A shared fit keeps only its largest model; the winner's are then fitted at the end.
        keep_models = self.keep_fold_models and len(candidates) == 1
        rival = None if candidate.pilot == number else leader  # a pilot runs every fold
        new = RunningTrial(number, list(map(Variant, candidates)), self.folds, keep_models, rival)
        pruned = self.race and self.race.judge_by_pilot(candidate, trials)
        if pruned:
            new.trial = Trial(number, candidate, "stopped", (), *pruned, new.started, new.started)
        return new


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
