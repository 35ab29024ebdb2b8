"""From search settings to the proposer that carries them out."""

import math

import optuna

from harness.evaluation.problem import Problem
from harness.samplers.halving import Halving
from harness.samplers.listed import Listed, grid_cells, untuned
from harness.samplers.portfolio import DEFAULT_TRIALS, Portfolio
from harness.samplers.sampling import Sampling
from harness.search.loop import Proposer
from harness.settings.experiment import Experiment
from harness.settings.search import SearchSettings
from harness.space.space import Space


def make_proposer(experiment: Experiment, space: Space, problem: Problem) -> Proposer:
    """Make the proposer that `experiment.search` asks for."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    search = experiment.search
    match search.method:
        case "grid":
            return Listed(grid_cells(space, search, problem.context, experiment.seed), search)
        case "defaults":
            return Listed([untuned(space, family) for family in space.families], search)
        case "halving":
            return Halving(space, search, problem)
    if experiment.portfolio:
        return Portfolio(space, experiment, problem)
    return Sampling(space, search, experiment.seed)


def trial_limit(search: SearchSettings, space: Space) -> float:
    """Return the most trials to run. For halving, `search.trials` sizes the first rung instead."""
    if search.method == "halving":
        return math.inf
    if search.trials:
        return search.trials
    if search.per_family:
        return search.per_family * len(space.families)
    return DEFAULT_TRIALS if search.method == "sampler" and not search.seconds else math.inf
