"""Our dimensions and trials in Optuna's terms."""

import random
from typing import Any, Literal

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import FrozenTrial, TrialState

from harness.evaluation.trial import Trial
from harness.settings.search import SearchSettings
from harness.space.range import Range
from harness.space.space import Space
from harness.space.tree import Dimension


def suggest(asked: optuna.Trial, dimension: Dimension) -> Any:
    name, domain = dimension.name, dimension.domain
    if not isinstance(domain, Range):
        return asked.suggest_categorical(name, list(domain.options))
    if domain.integer:
        low, high = int(domain.low), int(domain.high)
        return asked.suggest_int(name, low, high, step=domain.step, log=domain.log)
    return asked.suggest_float(name, domain.low, domain.high, log=domain.log)


def draw(generator: random.Random, dimension: Dimension) -> Any:
    domain = dimension.domain
    if isinstance(domain, Range):
        return domain.at(generator.random())
    return generator.choice(list(domain.options))


def directions(search: SearchSettings) -> list[Literal["maximize", "minimize"]]:
    return ["maximize", "minimize"] if search.objective else ["maximize"]


def objectives(trial: Trial, search: SearchSettings) -> list[float]:
    score = trial.score if trial.projected is None else trial.projected
    return [score, getattr(trial, search.objective)] if search.objective else [score]


def frozen(
    trial: Trial, space: Space, state: TrialState, values: list[float] | None, **extras: Any
) -> FrozenTrial:
    picks = trial.candidate.picks
    distributions = {name: _distribution(space.dimensions[name]) for name in picks}
    return optuna.trial.create_trial(
        state=state, values=values, params=picks, distributions=distributions, **extras
    )


def _distribution(dimension: Dimension) -> BaseDistribution:
    domain = dimension.domain
    if not isinstance(domain, Range):
        return CategoricalDistribution(list(domain.options))
    if domain.integer:
        return IntDistribution(int(domain.low), int(domain.high), domain.log, domain.step)
    return FloatDistribution(domain.low, domain.high, domain.log)
