"""Choosing where to cut between two classes."""

from collections.abc import Callable

import numpy as np
from sklearn.metrics import roc_curve

from harness.errors import ConfigError
from harness.evaluation.metric import Metric
from harness.evaluation.problem import Problem
from harness.model.predictions import Predictions
from harness.settings.experiment import ErrorCosts

Rule = float | str | ErrorCosts
MOST_CUTOFFS = 100  # tried for a metric, which costs a scorer call each

# How good a cutoff is, from its false and true positive rates.
BY_RATES: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "equal": lambda false, true: -np.abs(true - (1 - false)),
    "youden": lambda false, true: true - false,
}


def choose_cutoff(rule: Rule, problem: Problem, rows: np.ndarray, oof: Predictions) -> float:
    """Choose the best cutoff by `rule`, given the out-of-fold predictions of `rows`.

    Args:
        rule: A number, a rule's name, a metric or the errors' costs.
        problem: The rows, their split and the metric.
        rows: The positions of the rows.
        oof: Their out-of-fold predictions.
    """
    if isinstance(rule, float):
        return rule
    y, weights = problem.y[rows], problem.data.weights_at(rows)
    false, true, lowest = roc_curve(y, oof.evidence, sample_weight=weights, drop_intermediate=False)
    # Halfway to the next value down, so that rounding cannot move a row across.
    lowest = lowest[1:].astype(float)
    cutoffs = np.concatenate([[lowest[0] + 1e-6], (lowest[:-1] + lowest[1:]) / 2, lowest[-1:]])
    if isinstance(rule, ErrorCosts):
        negatives, positives = np.bincount(y, weights, minlength=2)
        missed = rule.false_negative * (1 - true) * positives
        merit = -missed - rule.false_positive * false * negatives
    elif rule in BY_RATES:
        merit = BY_RATES[rule](false, true)
    else:
        metric = Metric.named(rule, problem.target)
        cutoffs = _spread_out(cutoffs, true)
        merit = np.array([problem.score(rows, oof.cut_at(cut), metric) for cut in cutoffs])
    return float(cutoffs[np.nanargmax(merit)])


def mean_cost(costs: ErrorCosts, problem: Problem, rows: np.ndarray, called: Predictions) -> float:
    """Return what the errors among the labels `called` for `rows` cost, for each row.

    Args:
        costs: The cost of each kind of error.
        problem: The rows, their split and the metric.
        rows: The positions of the rows.
        called: The labels predicted for those rows.
    """
    y = problem.y[rows]
    each = np.where(y == 1, costs.false_negative, costs.false_positive) * (called.values != y)
    return float(np.average(each, weights=problem.data.weights_at(rows)))


def check_rule(rule: Rule, problem: Problem) -> None:
    """Raise ConfigError unless the threshold `rule` suits the `problem`."""
    if problem.target.task != "binary":
        raise ConfigError(
            f"threshold cuts between two classes, but this task is {problem.target.task}. "
            "Leave it out."
        )
    if isinstance(rule, str) and rule not in BY_RATES:
        try:
            metric = Metric.named(rule, problem.target)
            problem.score(problem.train, Predictions(problem.y[problem.train]), metric)
        except (ConfigError, AttributeError) as error:
            raise ConfigError(
                f"threshold: '{rule}' is no rule. Use equal, youden, a number, a metric of labels "
                "such as f1, or {false_positive: 1, false_negative: 5}."
            ) from error


def _spread_out(cutoffs: np.ndarray, true_rate: np.ndarray) -> np.ndarray:
    """Thin the cutoffs, evenly among all rows and among the positive ones, which may be rare."""
    if len(cutoffs) <= MOST_CUTOFFS:
        return cutoffs
    shares = np.linspace(0, 1, MOST_CUTOFFS // 2)
    among_all = (shares * (len(cutoffs) - 1)).astype(int)
    return cutoffs[np.union1d(among_all, np.searchsorted(true_rate, shares))]
