"""Measuring, with a quick model, whether shuffled folds flatter a table."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesRegressor

from harness.data.dataset import Split
from harness.evaluation.problem import Problem
from harness.model.predictions import Predictions

MOST_ROWS, MOST_COLUMNS, FEWEST_ROWS = 4000, 60, 40
RUNS = 40  # a long table is sampled in runs, since neighbours are what shuffling gives away
FOLDS, TREES = 3, 16
FEWEST_STANDARD_ERRORS, LEAST_GAP = 3.0, 0.03  # the latter as a share of the loss


@dataclass(frozen=True)
class Probe:
    """A quick model's scores for the same rows, on shuffled folds and on stricter ones."""

    shuffled: float
    strict: float
    excess: float  # of the strict folds' loss, as a share of the shuffled ones'


def probe_time(problem: Problem, rows: np.ndarray, moments: np.ndarray) -> Probe | None:
    """Compare shuffled folds with forward ones. Return None unless shuffling flatters.

    Args:
        problem: The table, the target and the metric.
        rows: The positions that may be looked at.
        moments: Each row's moment, for all rows of the problem.
    """
    rows = rows[np.argsort(moments[rows], kind="stable")]
    if len(rows) > MOST_ROWS:
        rows = np.concatenate([run[-MOST_ROWS // RUNS :] for run in np.array_split(rows, RUNS)])
    when = moments[rows]
    # The later half is scored, so that these folds train on as many rows as shuffled ones do.
    cuts = [*np.quantile(when, np.linspace(0.5, 1, FOLDS + 1)[:-1], method="higher"), math.inf]
    folds = [
        Split(np.flatnonzero(when < start), np.flatnonzero((start <= when) & (when < end)))
        for start, end in pairwise(cuts)
    ]
    inputs = _inputs(problem.X.iloc[rows]).assign(moment=when)
    return _compare(problem, rows, inputs, folds)


def probe_groups(problem: Problem, rows: np.ndarray, groups: np.ndarray, name: str) -> Probe | None:
    """Compare shuffled folds with grouped ones. Return None unless shuffling flatters.

    Args:
        problem: The table, the target and the metric.
        rows: The positions that may be looked at.
        groups: Each row's group, for all rows of the problem.
        name: The column that the groups come from, which grouped folds do without.
    """
    random = np.random.default_rng(problem.seed)
    rows = random.permutation(rows)
    turn = pd.factorize(groups[rows])[0]
    place = pd.Series(turn).groupby(turn).cumcount().to_numpy()
    chosen = np.flatnonzero(place < max(20, MOST_ROWS // (turn.max() + 1)))
    chosen = chosen[np.argsort(turn[chosen], kind="stable")[:MOST_ROWS]]
    rows, turn = rows[chosen], turn[chosen]
    inputs = _inputs(problem.X.iloc[rows].drop(columns=name, errors="ignore"))
    return _compare(problem, rows, inputs, _folds_of(turn % FOLDS), turn)


def _compare(
    problem: Problem,
    rows: np.ndarray,
    inputs: pd.DataFrame,
    folds: list[Split],
    groups: np.ndarray | None = None,
) -> Probe | None:
    folds = [fold for fold in folds if len(fold.train) and len(fold.validation)]
    if len(rows) < FEWEST_ROWS or not folds:
        return None
    y, classes = problem.y[rows], len(problem.target.classes)
    centre, spread = y.mean(), np.abs(y - y.mean()).mean() or 1.0
    truth = np.eye(classes)[y] if classes else ((y - centre) / spread)[:, None]
    dealt = np.random.default_rng(problem.seed).permutation(len(rows)) % FOLDS
    scored = np.concatenate([fold.validation for fold in folds])
    on_shuffled = _cross_predict(inputs, truth, _folds_of(dealt))
    if groups is not None:
        on_shuffled = _with_group_effects(on_shuffled, truth, groups)
    answers = on_shuffled[scored], _cross_predict(inputs, truth, folds)[scored]
    # Brier's score, or the absolute error, which a few wild rows cannot drown.
    easy, hard = ((abs(one - truth[scored]) ** (2 if classes else 1)).sum(1) for one in answers)
    gaps = hard - easy
    noise = gaps.std() / math.sqrt(len(gaps))
    if gaps.mean() <= max(FEWEST_STANDARD_ERRORS * noise, LEAST_GAP * easy.mean()):
        return None

    def score(answer: np.ndarray) -> float:
        if classes:
            smoothed = answer.clip(0) + 1 / (TREES * classes)  # log loss needs no zeros
            smoothed /= smoothed.sum(axis=1, keepdims=True)
            return problem.score(rows[scored], Predictions(answer.argmax(axis=1), smoothed))
        return problem.score(rows[scored], Predictions(answer[:, 0] * spread + centre))

    shuffled, strict = map(score, answers)
    return Probe(shuffled, strict, gaps.mean() / hard.mean()) if strict < shuffled else None


def _with_group_effects(answers: np.ndarray, truth: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Add what a model would learn from the group's column: its other rows' shrunk residual."""
    residuals = truth - answers
    others = pd.DataFrame(residuals).groupby(groups).transform("sum").to_numpy() - residuals
    count = np.bincount(groups)[groups, None] - 1
    options = (answers + others / (count + prior) for prior in (math.inf, 30, 5, 1))
    return min(options, key=lambda option: ((option - truth) ** 2).sum())


def _folds_of(numbers: np.ndarray) -> list[Split]:
    return [Split(np.flatnonzero(numbers != k), np.flatnonzero(numbers == k)) for k in range(FOLDS)]


def _inputs(X: pd.DataFrame) -> pd.DataFrame:
    """Turn numbers into ranks, dates into their parts, and the rest into categories."""
    columns = [pd.Series(0.0, X.index)]  # so that there is always one
    for _, column in X.iloc[:, :: math.ceil(X.shape[1] / MOST_COLUMNS) or 1].items():
        if column.dtype.kind == "M":
            columns += [column.dt.hour, column.dt.day_of_week, column.dt.month]
        if column.dtype.kind in "iufM":
            columns.append(column.rank())
        elif column.nunique() < len(column) / 2:
            columns.append(column.astype("category"))
    return pd.concat(columns, axis=1, ignore_index=True)


def _cross_predict(inputs: pd.DataFrame, truth: np.ndarray, folds: list[Split]) -> np.ndarray:
    answers = np.zeros_like(truth)
    for train, scored in folds:
        X = np.column_stack([_encoded(column, truth, train) for _, column in inputs.items()])
        forest = ExtraTreesRegressor(
            TREES, min_samples_leaf=2, max_features=min(X.shape[1], 8), random_state=0
        )
        forest.fit(X[train], truth[train].squeeze())
        answers[scored] = forest.predict(X[scored]).reshape(len(scored), -1)
    return answers


def _encoded(column: pd.Series, truth: np.ndarray, train: np.ndarray) -> np.ndarray:
    """Return numbers as they are, and a category as its shrunk mean target in training."""
    if column.dtype != "category":
        return column.fillna(-1).to_numpy(float)
    codes, y = column.cat.codes.to_numpy(int) + 1, truth[train] @ np.arange(truth.shape[1], 0, -1)
    totals, counts = (np.bincount(codes[train], w, codes.max() + 1) for w in (y - y.mean(), None))
    return (totals / (counts + 1))[codes]
