"""Combining finished trials by their out-of-fold predictions, with no new fits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from sklearn.linear_model import LinearRegression, LogisticRegression

from harness.evaluation.metric import floor_for
from harness.evaluation.problem import Problem
from harness.evaluation.trial import Trial, family_bests, ranked
from harness.model.predictions import Predictions, Stack, Vote, opinion
from harness.settings.experiment import EnsembleSettings
from harness.stats.intervals import fold_slices

FEWEST_MEMBERS = 5  # offered when there is only one family
GREEDY_MEMBERS_PER_FAMILY = 4
GREEDY_ROUNDS = 20
GREEDY_ROWS = 20_000
MEMBER_COST = 3e-4  # as a share of the loss; each member has to be fitted, stored and served
POWERS = (1.0, 1.1, 1.2, 1.35, 1.5, 1.75)


@dataclass(frozen=True)
class Ensemble:
    members: list[Trial]
    combiner: Vote | Stack  # set on all out-of-fold rows; this one is served
    folds: list[Predictions]  # each from a combiner that never saw that fold's rows


def eligible(settings: EnsembleSettings, trials: Sequence[Trial], starts: int = 0) -> list[Trial]:
    """Pick the best trial of each family, or its best few where the method can drop members.

    Args:
        settings: The ensemble's method.
        trials: The search's trials.
        starts: How many of the first are a portfolio's. A greedy ensemble is offered those too,
            since a family's best grow alike as a search goes on, and blend poorly.
    """
    is_greedy = settings.method == "greedy"
    most = GREEDY_MEMBERS_PER_FAMILY if is_greedy else 1
    if len(family_bests(trials)) == 1:
        most *= FEWEST_MEMBERS
    offered = [*family_bests(trials, most), *(trials[:starts] if is_greedy else ())]
    return ranked({trial.number: trial for trial in offered}.values())


def build_ensemble(
    settings: EnsembleSettings,
    problem: Problem,
    members: list[Trial],
    oof: list[Predictions],
    fixed: Vote | None = None,
) -> Ensemble:
    """Combine the members, given each one's predictions for `problem.scored_rows`.

    A `fixed` vote is used as it is, and nothing is learnt.
    """
    rows = problem.scored_rows

    def combiner_from(usable: np.ndarray) -> Vote | Stack:
        if fixed:
            return fixed
        if settings.method.startswith("vote"):
            weights = tuple(settings.weights.get(member.family, 1.0) for member in members)
            return Vote(weights, hard=settings.method == "vote_hard")
        fit = _stack if settings.method == "stack" else _greedy
        return fit(problem, rows[usable], [part.take(usable) for part in oof])

    folds = []
    for fold, own in zip(problem.folds, fold_slices(problem), strict=True):
        combiner = combiner_from(~np.isin(rows, fold.validation))
        folds.append(combiner.combine([part.take(own) for part in oof], problem.target))
    combiner = combiner_from(np.ones(len(rows), dtype=bool))
    if isinstance(combiner, Vote):
        members = [member for member, w in zip(members, combiner.weights, strict=True) if w]
        combiner = replace(combiner, weights=tuple(filter(None, combiner.weights)))
    return Ensemble(members, combiner, folds)


def greedy_weights(
    problem: Problem, members: list[Trial], oof: Callable[[Trial], Predictions]
) -> tuple[float, ...]:
    """Return the weight that a greedy ensemble of these `members` would give each."""
    return _greedy(problem, problem.scored_rows, list(map(oof, members))).weights


def _stack(problem: Problem, rows: np.ndarray, parts: list[Predictions]) -> Stack:
    classes = problem.target.classes
    estimator = LogisticRegression(max_iter=1000) if classes else LinearRegression(positive=True)
    estimator.fit(Stack.inputs(parts, problem.target), problem.y[rows], _weights(problem, rows))
    return Stack(estimator, floor_for(problem.metrics, problem.y[rows]))


def _greedy(problem: Problem, rows: np.ndarray, parts: list[Predictions]) -> Vote:
    """Run Caruana's selection: each round adds the member, used or not, that helps most."""
    stride = slice(None, None, -(-len(rows) // GREEDY_ROWS))
    rows, parts = rows[stride], [part.take(stride) for part in parts]
    opinions, losses = _objective(problem, rows, parts)
    counts, total = np.zeros(len(parts)), np.zeros_like(opinions[0])
    best_loss, best_counts = np.inf, counts
    for size in range(1, GREEDY_ROUNDS + 1):
        loss = losses((total + opinions) / size)
        loss += abs(loss) * MEMBER_COST * (np.count_nonzero(counts) + (counts == 0))
        chosen = int(np.nanargmin(loss))
        counts[chosen] += 1
        total += opinions[chosen]
        if loss[chosen] + 1e-12 * abs(loss[chosen]) < best_loss:
            best_loss, best_counts = loss[chosen], counts.copy()
    vote = Vote(tuple((best_counts / best_counts.sum()).tolist()))
    if problem.metric.standard != "neg_log_loss":
        return vote
    mean = opinion(vote.combine(parts, problem.target), problem.target)
    return replace(vote, sharpness=_sharpness(problem.y[rows], mean, _weights(problem, rows)))


def _weights(problem: Problem, rows: np.ndarray) -> np.ndarray | None:
    """Return the rows' weights with a mean of 1, so that their unit does not set a penalty."""
    weights = problem.data.weights_at(rows)
    return None if weights is None or not weights.any() else weights / weights.mean()


def _sharpness(y: np.ndarray, probabilities: np.ndarray, weights: np.ndarray | None) -> float:
    """Find the power that corrects a mean of probabilities, which is not sure enough."""
    logs = np.log(np.maximum(probabilities, 1e-15))
    own = logs[np.arange(len(y)), y]
    losses = [np.log(np.exp(power * logs).sum(axis=1)) - power * own for power in POWERS]
    return POWERS[int(np.argmin(np.average(losses, axis=1, weights=weights)))]


def _objective(
    problem: Problem, rows: np.ndarray, parts: list[Predictions]
) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
    """Return what is averaged for each member, and the function that gives averages their loss.

    Classes are weighed by a proper scoring rule even when the metric is another: ranks and
    labels move in jumps, which a greedy search overfits.
    """
    y, name = problem.y[rows], problem.metric.standard
    mean = partial(np.average, axis=1, weights=_weights(problem, rows))
    if problem.target.classes:
        on_truth = np.array(
            [opinion(p, problem.target)[np.arange(len(y)), y] for p in parts], float
        )
        if problem.target.task == "binary" and name == "neg_brier_score":
            return 1 - on_truth, lambda errors: mean(errors**2)
        return on_truth, lambda mixes: -mean(np.log(np.maximum(mixes, 1e-15)))
    values = np.array([part.values for part in parts], float)
    if name in ("neg_root_mean_squared_error", "neg_mean_squared_error", "r2"):
        return values - y, lambda errors: mean(errors**2)
    return values, lambda mixes: -np.array([problem.score(rows, Predictions(m)) for m in mixes])
