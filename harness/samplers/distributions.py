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
from harness.space.space import Space
from harness.space.tree import Dimension, Range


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
    """Measure how far each of the dimensions `names` sets the best trials apart."""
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
