"""The selection bias of the best CV score, by bootstrap bias correction with no new fits.

Each draw resamples the rows, picks the best trial on them, and scores that pick on the rows that
were left out (Tsamardinos, Greasidou and Borboudakis, 2018).

A learning sampler adds more, by moving its whole pool of trials toward noise. The bootstrap picks
again within the pool, so it cannot see that move. But the start-up trials were drawn at random,
and their mean score flatters nothing. The winner's gain over that mean is shrunk by James and
Stein's rule: of a gain g in d directions, (d - 2) * noise ** 2 / g is bias.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache
from itertools import zip_longest
from statistics import fmean

import numpy as np

from harness.evaluation.contributions import Contributions, blocks_of, contributions, standard_error
from harness.evaluation.influence import Shares, influence_of
from harness.evaluation.problem import Problem
from harness.evaluation.trial import ENSEMBLE, Trial, ranked
from harness.model.predictions import Predictions
from harness.settings.experiment import SearchSettings
from harness.stats.intervals import fold_weights, repeats_of, row_overlap_factor

OutOfFold = Callable[[Trial], Predictions]

DRAWS = 400
SHUFFLES, SHUFFLED_ROWS = 5, 100_000  # whichever comes first
MOST_BLOCKS = 128  # more are merged, which leaves the spread of their mean as it is
# Beyond these, whole folds are resampled: their scores are at hand, and predictions cost time.
MOST_FITS_READ = 1000
MOST_CELLS = 1_000_000
OUT_OF_REACH = 8  # standard errors behind the best; no draw would pick such a trial


STARTUP_TRIALS = 10  # Optuna's start-up trials, or a portfolio's starting points


def selection_bias(
    problem: Problem,
    trials: Sequence[Trial],
    oof: OutOfFold,
    error: float,
    hidden: float,
    picks: int = 1,
) -> float:
    """Estimate by how much the mean CV score of the best `picks` trials flatters them.

    Args:
        problem: The rows, their split and the metric.
        trials: The search's trials.
        oof: Returns a trial's out-of-fold predictions.
        error: The score's standard error.
        hidden: What `hidden_noise` returns.
        picks: How many trials are picked.
    """
    chosen = ranked(trials)[:picks]
    others = [
        trial
        for trial in trials
        if trial.is_scored
        and not any(trial is one for one in chosen)
        and not _behind(trial, chosen[-1]) > OUT_OF_REACH * error
    ]
    if not others:
        return 0.0
    random = np.random.default_rng(problem.seed)
    totals, sizes, worth, repeats = _blocks(problem, [*chosen, *others], oof, random)
    bias = bootstrap_bias(totals, sizes, len(chosen), random, worth)
    # Trials that differ no more than resampling explains, such as mere reseeds, hide no noise.
    return bias * float(np.clip(_excess_spread(totals, sizes), 1, hidden * math.sqrt(repeats)))


def hidden_noise(
    problem: Problem, winner: Trial, predictions: Predictions, error: float, trials: int
) -> float:
    """Return how many times noisier a CV score can be than resampling shows.

    A chance likeness between rows of two folds counts twice, as each is scored by a model that
    learnt from the other. That matters less as the winner's skill outgrows what bias could give.
    In time order, learning goes one way only.

    Args:
        problem: The rows, their split and the metric.
        winner: The trial or ensemble that won.
        predictions: Its out-of-fold predictions.
        error: The score's standard error.
        trials: How many trials there were.
    """
    if problem.ordered or trials < 2:
        return 1.0
    rows, random = problem.scored_rows, np.random.default_rng(problem.seed)
    shuffles = min(SHUFFLES, math.ceil(SHUFFLED_ROWS / len(rows)))
    shuffled = (predictions.take(random.permutation(len(rows))) for _ in range(shuffles))
    skill = winner.score - fmean(problem.score(rows, guesses) for guesses in shuffled)
    overlap = row_overlap_factor(problem)
    by_chance = error * math.sqrt(overlap * squared_lead(trials))
    doubt = (by_chance / skill) ** 2 if skill > by_chance else 1.0
    return math.sqrt(1 + (overlap - 1) * doubt)


def squared_lead(trials: int) -> float:
    """Return the square of the lead, in standard errors, of the best of so many equal trials."""
    return 2 * math.log(trials)


def bootstrap_bias(
    totals: np.ndarray,
    sizes: np.ndarray,
    picks: int,
    random: np.random.Generator,
    worth: np.ndarray | float = 1.0,
) -> float:
    """Bootstrap the bias of picking the best `picks` columns of `totals`, which come first.

    A block's `worth` weighs it when a pick is scored, but not when it is picked.

    Args:
        totals: The sum of contributions, by block and trial.
        sizes: Each block's size.
        picks: How many trials are picked.
        random: The source of the draws.
        worth: Each block's weight.
    """
    drawn = random.multinomial(len(sizes), np.full(len(sizes), 1 / len(sizes)), DRAWS)
    drawn = drawn[(drawn == 0).any(axis=1)]
    if not len(drawn):
        return 0.0
    inside, outside = (w @ totals / (w @ sizes)[:, None] for w in (drawn, (drawn == 0) * worth))
    picked = np.argpartition(-inside, picks - 1, axis=1)[:, :picks]
    bias = outside[:, :picks].mean() - np.take_along_axis(outside, picked, axis=1).mean()
    return max(0.0, float(bias))


def _excess_spread(totals: np.ndarray, sizes: np.ndarray) -> float:
    """Measure the spread of the trials' scores against what independent blocks would give."""
    apart = totals - totals.mean(axis=1, keepdims=True)
    scores = apart.sum(axis=0) / sizes.sum()
    residuals = (apart - np.outer(sizes, scores)) / sizes.sum()
    noise = (residuals**2).sum() * len(sizes) / max(1, len(sizes) - 1)
    return math.sqrt(scores @ scores / noise) if noise else 1.0


def _behind(trial: Trial, leader: Trial) -> float:
    """Measure a trial's deficit on the folds that it ran, on the scale of a whole CV score."""
    return (sum(leader.folds[: len(trial.results)]) - sum(trial.folds)) / len(leader.results)


def _blocks(
    problem: Problem, trials: list[Trial], oof: OutOfFold, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """Return totals by block and trial, the blocks' sizes and weights, and a row's repeats."""
    rows, folds = problem.scored_rows, len(problem.folds)
    cells = len(rows) * len(trials) * max(1, len(problem.target.classes) - 1)
    affordable = cells <= MOST_CELLS and sum(len(t.results) for t in trials) <= MOST_FITS_READ
    by_row = influence_of(problem)
    if not affordable or by_row is None:
        lengths = np.ones(folds, dtype=int)
        table = _filled([np.array(trial.folds) for trial in trials], lengths, random)
        return table, lengths, fold_weights(problem), repeats_of(problem)
    lengths = np.array([len(fold.validation) for fold in problem.folds])
    table = _filled([_shares(by_row, rows, t, oof(t), lengths) for t in trials], lengths, random)
    weights = np.repeat(1 / lengths, lengths)  # a CV score weighs folds alike, not rows
    blocks = blocks_of(problem, rows) % MOST_BLOCKS
    totals = np.column_stack([np.bincount(blocks, weights * column) for column in table.T])
    sizes = np.bincount(blocks, weights)
    worth = np.bincount(blocks, weights * np.repeat(fold_weights(problem), lengths)) / sizes
    return totals, sizes, worth, 1.0


def _shares(
    by_row: Shares, rows: np.ndarray, trial: Trial, predictions: Predictions, lengths: np.ndarray
) -> np.ndarray:
    """Return each row's share of the score, shifted so that a fold's rows average its score."""
    lengths = lengths[: len(trial.results)]
    shares = by_row(rows[: lengths.sum()], predictions)
    means = np.add.reduceat(shares, lengths.cumsum() - lengths) / lengths
    return shares + np.repeat(trial.folds - means, lengths)


def _filled(
    columns: list[np.ndarray], lengths: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """Stack the columns, lending a stopped trial each missing fold from a trial that ran it.

    Leaving stopped trials out would hide how many tickets the winner's lottery had.
    """
    table, known = np.empty((lengths.sum(), len(columns))), np.array([len(c) for c in columns])
    for place, column in enumerate(columns):
        table[: len(column), place] = column
    for end, length in zip(lengths.cumsum(), lengths, strict=True):
        fold, stopped = table[end - length : end], known < end
        fold[:, stopped] = fold[:, random.choice(np.flatnonzero(~stopped), stopped.sum())]
    return table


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
    """Estimate the bias in the winner's score beyond what the bootstrap has `seen`.

    Args:
        problem: The rows, their split and the metric.
        trials: The search's trials.
        winner: The trial or ensemble that won.
        oof: Returns a trial's out-of-fold predictions.
        hidden: What `hidden_noise` returns.
        seen: The bias that the bootstrap found.
    """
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
