"""Calibrating conformal ranges and sets on a winner's out-of-fold predictions, with no new fits."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from harness.evaluation.contributions import Contributions, blocks_of, standard_error
from harness.evaluation.problem import Problem
from harness.model.binning import Binning
from harness.model.conformal import Conformal, Term, doubts
from harness.model.predictions import Predictions

MOST_ROWS, MOST_QUANTILES = 20_000, 2001
MOST_COLUMNS, MOST_TERMS = 100, 8
ROWS_A_BIN, FEWEST_BINS, MOST_BINS = 150, 3, 12
PARTS = 5  # each is scaled by terms that were learnt on the others
LEVELS = (0.8, 0.9, 0.95)  # at which widths are compared
POWERS = (1.2, 1.0, 0.8, 0.6, 0.4, 0.0)  # of the usual error: from the most adaptive to none
NEARLY_AS_NARROW = 1.005
SMALLEST_ERROR = 0.2  # as a share of the mean; it is added, as the logarithm of zero is infinite


def calibrate(
    problem: Problem, rows: np.ndarray, predictions: Predictions, response: str
) -> Conformal:
    """Learn how far off a model is.

    Args:
        problem: The table.
        rows: The positions of rows that were predicted by models that had not seen them.
        predictions: One for each of `rows`.
        response: Which of a classifier's answers to go by: probabilities, margins or values.
    """
    if len(rows) > MOST_ROWS:
        chosen = np.random.default_rng(problem.seed).choice(len(rows), MOST_ROWS, replace=False)
        rows, predictions = rows[chosen], predictions.take(chosen)
    target, y, blocks = problem.target, problem.y[rows], blocks_of(problem, rows)
    weights = problem.data.weights_at(rows)
    weights = np.ones(len(rows)) if weights is None else weights
    if problem.ordered:  # the latest rows are most like the next, and their models learnt most
        weights = weights * ((rows + 1) / len(problem.y)) ** 2

    terms: tuple[Term, ...] = ()
    if target.classes:
        scores = doubts(predictions, response, len(target.classes))[np.arange(len(y)), y]
    else:
        centre = target.for_fitting(predictions.values.astype(float))
        errors = np.abs(target.for_fitting(y) - centre)
        scores, terms = _scaled(problem, rows, centre, errors, blocks % PARTS, weights)
    quantiles = _quantiles(scores, weights, np.linspace(0, 1, min(len(rows), MOST_QUANTILES)))
    non_negative = bool(problem.y.min() >= 0)
    return Conformal(quantiles, _worth(scores, weights, blocks), response, terms, non_negative)


def _scaled(
    problem: Problem,
    rows: np.ndarray,
    centre: np.ndarray,
    errors: np.ndarray,
    parts: np.ndarray,
    weights: np.ndarray,
) -> tuple[np.ndarray, tuple[Term, ...]]:
    """Divide errors by their usual size for such a row, as far as that makes ranges narrower."""
    if not 0 < errors.mean() < np.inf or not np.ptp(parts):
        return errors, ()
    count = int(np.clip(len(rows) // ROWS_A_BIN, FEWEST_BINS, MOST_BINS))
    kinds, time = problem.schema.kinds, problem.split_columns.time
    names = [name for name in problem.X if name != time][:MOST_COLUMNS]
    columns = {None: pd.Series(centre)} | dict(problem.X[names].iloc[rows].items())
    bins = {
        name: Binning.of(values, kinds[name] if name else "numeric", count)
        for name, values in columns.items()
    }
    codes = {name: bins[name].codes(values) for name, values in columns.items()}
    sizes = np.log(errors / errors.mean() + SMALLEST_ERROR)

    logs = np.zeros(len(rows))
    for part in np.unique(parts):
        own = parts == part
        for term in _terms(bins, codes, sizes, ~own):
            logs[own] += np.array(term.by_bin)[codes[term.column][own]]

    def width(power: float) -> float:
        usual = np.exp(power * logs)
        reach = _quantiles(errors / usual, weights, np.array(LEVELS))
        return float(reach.mean() * np.average(usual, weights=weights))

    widths = {power: width(power) for power in POWERS}
    narrow = min(min(widths.values()) * NEARLY_AS_NARROW, widths[0])
    power = next(power for power in POWERS if widths[power] <= narrow)
    terms = _terms(bins, codes, sizes, np.full(len(rows), True)) if power else []
    return errors / np.exp(power * logs), tuple(
        replace(term, by_bin=tuple(power * value for value in term.by_bin)) for term in terms
    )


def _terms(
    bins: dict[str | None, Binning],
    codes: dict[str | None, np.ndarray],
    sizes: np.ndarray,
    usable: np.ndarray,
) -> list[Term]:
    """Fit `sizes` as a sum of shrunk means by bin, over the columns that clearly tell of them."""
    left = sizes[usable] - sizes[usable].mean()

    def analyse(name: str | None) -> tuple[float, np.ndarray]:
        """Return the p-value of the bins' differences in what is left, and their shrunk means."""
        own, count = codes[name][usable], bins[name].count
        rows, totals = np.bincount(own, minlength=count), np.bincount(own, left, count)
        between, freedom = totals @ (totals / np.maximum(rows, 1)), np.count_nonzero(rows) - 1
        spare = len(left) - freedom - 1
        noise = (left @ left - between) / max(spare, 1)
        if min(freedom, spare, noise) <= 0 or between <= freedom * noise:
            return 1.0, totals
        prior = noise * len(left) / (between - freedom * noise)  # in rows
        return float(fdtrc(freedom, spare, between / freedom / noise)), totals / (rows + prior)

    terms = []
    for name in sorted(bins, key=lambda name: analyse(name)[0])[:MOST_TERMS]:
        p, means = analyse(name)
        if p < min(0.05, 0.2 / len(bins)):
            terms.append(Term(name, bins[name], tuple(means.tolist())))
            left = left - means[codes[name][usable]]
            left -= left.mean()
    return terms


def _quantiles(scores: np.ndarray, weights: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Return weighted quantiles; with equal weights, those of `np.quantile`."""
    order = np.flatnonzero(weights)
    order = order[np.argsort(scores[order])]
    places = weights[order].cumsum() - weights[order] / 2
    return np.interp(places[0] + shares * np.ptp(places), places, scores[order])


def _worth(scores: np.ndarray, weights: np.ndarray, blocks: np.ndarray) -> float:
    """Count the independent rows that would pin down the share of high scores as well."""
    high = scores > _quantiles(scores, weights, np.array(LEVELS[0]))
    share, sizes = np.average(high, weights=weights), np.bincount(blocks, weights)
    fewest, most = (w.sum() ** 2 / (w @ w) for w in (sizes, weights))  # after Kish
    scale = len(scores) / weights.sum()
    totals = np.bincount(blocks, weights * high)
    error = standard_error(Contributions(totals * scale, sizes * scale)).size
    return float(np.clip(share * (1 - share) / error**2, fewest, most) if error > 0 else most)
