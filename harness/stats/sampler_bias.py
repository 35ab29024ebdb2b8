"""The bias that a learning sampler adds, by moving its whole pool of trials toward noise.

The bootstrap picks again within the pool, so it cannot see that move. But the start-up trials were
drawn at random, and their mean score flatters nothing. The winner's gain over that mean is shrunk
by James and Stein's rule: of a gain g in d directions, (d - 2) * noise ** 2 / g is bias.
"""

import math
from collections.abc import Sequence
from functools import cache
from itertools import zip_longest

import numpy as np

from harness.evaluation.contributions import Contributions, contributions, standard_error
from harness.evaluation.problem import Problem
from harness.evaluation.trial import ENSEMBLE, Trial
from harness.settings.search import SearchSettings
from harness.stats.selection_bias import OutOfFold, squared_lead

STARTUP_TRIALS = 10  # Optuna's start-up trials, or a portfolio's starting points


def learns(search: SearchSettings) -> bool:
    """Tell whether the search's proposals depend on earlier scores."""
    return search.method == "sampler" and search.label not in ("random", "qmc")


def sampler_bias(
    problem: Problem,
    trials: Sequence[Trial],
    winner: Trial,
    oof: OutOfFold,
    hidden: float,
    seen: float,
) -> float:
    """Estimate the bias in the winner's score beyond what the bootstrap has `seen`."""
    scored = [trial for trial in trials if trial.state != "failed"]
    startup, members = scored[:STARTUP_TRIALS], [winner]
    if winner.family == ENSEMBLE:  # it has all its members' parameters
        members = [trials[number] for number in winner.candidate.recipe.model["members"]]
    tuned = sum(len(one.candidate.picks) for one in members if one.number > startup[-1].number)
    directions = min(tuned - 2, squared_lead(len(scored)))  # a short search cannot use many
    if directions <= 0:
        return 0.0
    start = _level(startup)
    gain, moved = winner.score - start, _level(scored) - start
    if not (gain > seen and moved > 0):
        return 0.0
    noise = hidden * _noise_to_nearest(problem, winner, startup, oof)
    bias = min(gain, directions * noise**2 / gain)
    return min(max(0.0, bias - seen), moved)  # the bootstrap misses only the pool's move


def _level(trials: Sequence[Trial]) -> float:
    """Average the trials' scores fold by fold, so that a stopped trial counts where it ran."""
    folds = list(zip_longest(*(trial.folds for trial in trials), fillvalue=math.nan))
    return float(np.nanmean(folds, axis=1).mean())


def _noise_to_nearest(
    problem: Problem, winner: Trial, startup: Sequence[Trial], oof: OutOfFold
) -> float:
    """Return the least standard error of the winner's lead over a start-up trial.

    The lead over their mean would not do: one wild trial can make that as noisy as it likes.
    """
    rows, own, errors = problem.scored_rows, oof(winner), []

    @cache
    def first(count: int) -> tuple[Contributions, float]:
        share = len(np.unique(rows[:count])) / len(np.unique(rows))
        return contributions(problem, rows[:count], own.take(slice(count))), share

    for theirs in map(oof, startup):
        count = len(theirs.values)
        ours, share = first(count)
        error = standard_error(ours, contributions(problem, rows[:count], theirs))
        errors.append(error.size * math.sqrt(share))
    return min(filter(math.isfinite, errors), default=0.0)
