"""Searching with an Optuna sampler, in a way that can be replayed exactly."""

import inspect
import random
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, Literal

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.exceptions import ExperimentalWarning
from optuna.trial import FrozenTrial, TrialState

from harness.errors import ConfigError
from harness.evaluation.trial import Candidate, Trial, ranked
from harness.settings.experiment import SearchSettings
from harness.settings.importing import locate
from harness.space.space import FAMILY, Point, Space
from harness.space.tree import Dimension, Range

# Every EPOCH trials the sampler starts afresh from the best and the latest ones. That keeps a
# proposal's cost flat, and a resume replays one epoch at most.
EPOCH = 128
CARRIED_OVER = 32
SAMPLER_TRIES = 3
RANDOM_TRIES = 50
COUNTABLE = 2**31  # a larger space is taken to be endless


class Sampling:
    def __init__(self, space: Space, search: SearchSettings, seed: int) -> None:
        self._space, self._search, self._seed = space, search, seed
        self.size = int(space.count()) if space.count() < COUNTABLE else None
        self._proposed: set[str] = set()
        self._by_family: Counter[str] = Counter()
        self._used_up: set[str] = set()
        self._epoch, self._next, self._told = -1, 0, 0
        self._asked: dict[int, optuna.Trial] = {}
        self._study = self._new_study(0)  # so that a wrong sampler is refused before any fit

    def horizon(self, number: int) -> int:
        """Lag by the window. In a race, the third trial waits for the first, to have a leader."""
        return max(0, number - self._search.window + 1, int(self._search.race and number > 1))

    def rivals(self, candidate: Candidate) -> Sequence[str]:
        return [candidate.recipe.family if self._search.per_family else "all"]

    def propose(self, number: int, trials: Sequence[Trial]) -> Candidate | None:
        with warnings.catch_warnings(action="ignore", category=ExperimentalWarning):
            if number // EPOCH != self._epoch:
                self._start_epoch(number // EPOCH, trials)
            while self._next < number:
                self._step(trials, recorded=trials[self._next].candidate)
            return self._step(trials)

    def _start_epoch(self, epoch: int, trials: Sequence[Trial]) -> None:
        for trial in trials[self._next : epoch * EPOCH]:  # an earlier command proposed them
            self._remember(trial.candidate)
        self._epoch, self._next, self._asked = epoch, epoch * EPOCH, {}
        self._study = self._new_study(epoch)
        self._told = self.horizon(self._next)
        known = trials[: self._told]
        carried = {t.number: t for t in (*ranked(known)[:CARRIED_OVER], *known[-CARRIED_OVER:])}
        for number in sorted(carried):
            self._tell(carried[number])

    def _step(self, trials: Sequence[Trial], recorded: Candidate | None = None) -> Candidate | None:
        horizon = self.horizon(self._next)
        for trial in trials[self._told : horizon]:
            self._tell(trial)
        self._told = horizon
        proposed = self._choose(self._next, trials)
        candidate = recorded or proposed
        if candidate:
            self._remember(candidate)
            self._next += 1
        return candidate

    def _choose(self, number: int, trials: Sequence[Trial]) -> Candidate | None:
        for family in self._families(number, trials):
            if family not in self._used_up:
                for point in self._points(number, family):
                    candidate = Candidate.at(point)
                    if candidate.key not in self._proposed:
                        return candidate
                self._used_up.add(family)
        return None

    def _families(self, number: int, trials: Sequence[Trial]) -> list[str]:
        """Order the families whose turn it is; "" leaves the family to the sampler."""
        if not self._search.per_family:
            return [""]
        waiting = [f for f in self._space.families if self._by_family[f] < self._search.per_family]
        return sorted(waiting, key=self._by_family.__getitem__)

    def _points(self, number: int, family: str) -> Iterator[Point]:
        """Yield the sampler's points; if it repeats itself, random ones; then all that are left."""
        for _ in range(SAMPLER_TRIES):
            if family and FAMILY in self._space.dimensions:
                self._study.enqueue_trial({FAMILY: family})
            asked = self._asked[number] = self._study.ask()
            yield self._space.resolve(partial(suggest, asked))
            self._study.tell(self._asked.pop(number), state=TrialState.FAIL)
        space = self._space.only(family) if family else self._space
        generator = random.Random(f"{self._seed} {number}")
        for _ in range(RANDOM_TRIES):
            yield self._within(space.resolve(partial(draw, generator)), family)
        if space.count() < COUNTABLE:
            yield from (self._within(point, family) for point in space.grid())

    def _within(self, point: Point, family: str) -> Point:
        return self._space.point(point.picks | {FAMILY: family}) if family else point

    def _remember(self, candidate: Candidate) -> None:
        if candidate.key not in self._proposed:
            self._proposed.add(candidate.key)
            self._by_family[candidate.recipe.family] += 1

    def _tell(self, trial: Trial) -> None:
        # Samplers ignore failed trials and would return to them; pruned ones count as the worst.
        state = TrialState.PRUNED if trial.state == "failed" else TrialState.COMPLETE
        values = None if trial.state == "failed" else objectives(trial, self._search)
        asked = self._asked.pop(trial.number, None)
        if asked and asked.params == trial.candidate.picks:
            self._study.tell(asked, values, state)
            return
        if asked:  # the trial ended on fewer rounds than were asked for
            self._study.tell(asked, state=TrialState.FAIL)
        self._study.add_trial(frozen(trial, self._space, state, values))

    def _new_study(self, epoch: int) -> optuna.Study:
        options = dict(self._search.sampler)
        sampler = locate(options.pop("_target_", "optuna.samplers.TPESampler"), "search.sampler")
        if sampler in (optuna.samplers.GridSampler, optuna.samplers.BruteForceSampler):
            raise ConfigError("search.sampler: to visit every point, use search=grid.")
        if "seed" in inspect.signature(sampler).parameters:
            options.setdefault("seed", (self._seed + 1_000_003 * epoch) % 2**32)
        try:
            with warnings.catch_warnings(action="ignore", category=ExperimentalWarning):
                made = sampler(**options)
        except (TypeError, ValueError, ImportError) as error:
            raise ConfigError(f"search.sampler: {error}") from error
        return optuna.create_study(sampler=made, directions=directions(self._search))


def suggest(asked: optuna.Trial, dimension: Dimension) -> Any:
    """Ask an Optuna trial for the dimension's value."""
    name, domain = dimension.name, dimension.domain
    if not isinstance(domain, Range):
        return asked.suggest_categorical(name, list(domain.options))
    if domain.integer:
        low, high = int(domain.low), int(domain.high)
        return asked.suggest_int(name, low, high, step=domain.step, log=domain.log)
    return asked.suggest_float(name, domain.low, domain.high, log=domain.log)


def draw(generator: random.Random, dimension: Dimension) -> Any:
    """Draw the dimension's value at random."""
    domain = dimension.domain
    if isinstance(domain, Range):
        return domain.at(generator.random())
    return generator.choice(list(domain.options))


def directions(search: SearchSettings) -> list[Literal["maximize", "minimize"]]:
    """List Optuna's direction for each objective of a `search`."""
    return ["maximize", "minimize"] if search.objective else ["maximize"]


def objectives(trial: Trial, search: SearchSettings) -> list[float]:
    """List the values that a sampler is told for a trial."""
    score = trial.score if trial.projected is None else trial.projected
    return [score, getattr(trial, search.objective)] if search.objective else [score]


def frozen(
    trial: Trial, space: Space, state: TrialState, values: list[float] | None, **extras: Any
) -> FrozenTrial:
    """Convert a trial to Optuna's. `extras` go to `optuna.trial.create_trial`."""
    picks = trial.candidate.picks
    distributions = {name: _distribution(space.dimensions[name]) for name in picks}
    return optuna.trial.create_trial(
        state=state, values=values, params=picks, distributions=distributions, **extras
    )


def parameter_importances(space: Space, trials: list[Trial], names: list[str]) -> dict[str, float]:
    """Measure how far each of the dimensions `names` sets the best trials apart.

    Args:
        space: The search space.
        trials: The trials to judge by.
        names: The dimensions to measure.
    """
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    copy = optuna.create_study(direction="maximize")
    for trial in trials:
        copy.add_trial(
            frozen(trial, space, TrialState.COMPLETE, objectives(trial, SearchSettings()))
        )
    return optuna.importance.get_param_importances(copy, params=names)


def _distribution(dimension: Dimension) -> BaseDistribution:
    domain = dimension.domain
    if not isinstance(domain, Range):
        return CategoricalDistribution(list(domain.options))
    if domain.integer:
        return IntDistribution(int(domain.low), int(domain.high), domain.log, domain.step)
    return FloatDistribution(domain.low, domain.high, domain.log)
