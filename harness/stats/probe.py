"""Measuring, with a quick model, whether shuffled folds flatter a table."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.stats import f_oneway, pearsonr
from sklearn.ensemble import ExtraTreesRegressor

from harness.data.dataset import Split
from harness.evaluation.problem import Problem
from harness.features.steps.vectors import Vectors
from harness.model.predictions import Predictions

MOST_ROWS, MOST_COLUMNS, FEWEST_ROWS = 4000, 60, 40
RUNS = 40  # a long table is sampled in runs, since neighbours are what shuffling gives away
FOLDS, TREES = 3, 16
FEWEST_STANDARD_ERRORS, LEAST_GAP = 3.0, 0.03  # the latter as a share of the loss
PERIODS, LEVEL, LEAST_EXPLAINED = 8, 0.002, 0.01  # for the test that residuals differ by period


@dataclass(frozen=True)
class Probe:
    """A quick model's scores for the same rows, on shuffled folds and on stricter ones."""

    shuffled: float
    strict: float
    worst: float  # of the stricter folds
    excess: float  # the share of the stricter folds' loss that shuffling hides
    is_clear: bool  # that shuffling flatters


def probe_time(problem: Problem, rows: np.ndarray, moments: np.ndarray) -> Probe | None:
    """Compare shuffled folds with forward ones. Return None if time makes no difference.

    Args:
        problem: The table, the target and the metric.
        rows: The positions that may be looked at.
        moments: Each row's moment, for all rows of the problem.
    """
    if len(rows) < FEWEST_ROWS:
        return None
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
    model = _QuickModel(problem, rows)
    timeless = _inputs(problem.X.iloc[rows], problem)
    timeless = timeless.loc[
        :, [i == 0 or not c.is_monotonic_increasing for i, c in timeless.items()]
    ]
    inputs = timeless.assign(moment=when)
    probe = model.compare(model.cross_predict(inputs), inputs, folds)
    if probe is None or probe.is_clear:
        return probe
    # A few hundred rows seldom show a gap between scores, but their residuals show the drift.
    periods = np.searchsorted(when, when) * PERIODS // len(when)
    return (
        probe
        if model.errs_by(periods, model.cross_predict(timeless, leaf=5), in_order=True)
        else None
    )


def probe_groups(problem: Problem, rows: np.ndarray, groups: np.ndarray, name: str) -> Probe | None:
    """Compare shuffled folds with grouped ones. Return None unless shuffling flatters.

    Args:
        problem: The table, the target and the metric.
        rows: The positions that may be looked at.
        groups: Each row's group, for all rows of the problem.
        name: The column that the groups come from, which grouped folds do without.
    """
    if len(rows) < FEWEST_ROWS:
        return None
    rows = np.random.default_rng(problem.seed).permutation(rows)
    turn = pd.factorize(groups[rows])[0]
    place = pd.Series(turn).groupby(turn).cumcount().to_numpy()
    chosen = np.flatnonzero(place < max(20, MOST_ROWS // (turn.max() + 1)))
    chosen = chosen[np.argsort(turn[chosen], kind="stable")[:MOST_ROWS]]
    rows, turn = rows[chosen], turn[chosen]
    model = _QuickModel(problem, rows)
    inputs = _inputs(problem.X.iloc[rows].drop(columns=name, errors="ignore"), problem)
    shuffled = _with_group_effects(model.cross_predict(inputs), model.truth, turn)
    probe = model.compare(shuffled, inputs, _folds_of(turn % FOLDS))
    if probe is None or probe.is_clear:
        return probe
    is_grouped = model.errs_by(turn, model.cross_predict(inputs, _folds_of(turn % FOLDS)))
    return probe if is_grouped and probe.strict < probe.shuffled else None


class _QuickModel:
    """A few extra trees on a sample of rows, which predict classes' shares or a scaled number."""

    def __init__(self, problem: Problem, rows: np.ndarray) -> None:
        self._problem, self._rows = problem, rows
        y, self._classes = problem.y[rows], len(problem.target.classes)
        weights = problem.data.weights_at(rows)
        self._weights = None if weights is None else weights / (weights.mean() or 1)
        self._centre, self._spread = y.mean(), np.abs(y - y.mean()).mean() or 1.0
        scaled = ((y - self._centre) / self._spread)[:, None]
        self.truth = np.eye(self._classes)[y] if self._classes else scaled

    def cross_predict(
        self, inputs: pd.DataFrame, folds: list[Split] | None = None, leaf: int = 2
    ) -> np.ndarray:
        """Predict each fold's rows from its training rows. The default folds are shuffled."""
        dealt = np.random.default_rng(self._problem.seed).permutation(len(inputs)) % FOLDS
        answers = np.zeros_like(self.truth)
        for train, scored in folds or _folds_of(dealt):
            X = np.column_stack([_encoded(cells, self.truth, train) for _, cells in inputs.items()])
            forest = ExtraTreesRegressor(
                TREES, min_samples_leaf=leaf, max_features=min(X.shape[1], 8), random_state=0
            )
            weights = None if self._weights is None else self._weights[train]
            usable = weights is not None and weights.any()
            forest.fit(X[train], self.truth[train].squeeze(), weights if usable else None)
            answers[scored] = forest.predict(X[scored]).reshape(len(scored), -1)
        return answers

    def compare(
        self, shuffled: np.ndarray, inputs: pd.DataFrame, folds: list[Split]
    ) -> Probe | None:
        """Set the answers from shuffled folds against those from `folds`, if they can be scored."""
        folds = [fold for fold in folds if len(fold.train) > 1 and len(fold.validation)]
        if not folds:
            return None
        strict = self.cross_predict(inputs, folds)
        scored = np.concatenate([fold.validation for fold in folds])
        easy, hard = self._losses(shuffled)[scored], self._losses(strict)[scored]
        gap, noise = (hard - easy).mean(), (hard - easy).std() / math.sqrt(len(scored))
        scores = self._score(shuffled, scored), self._score(strict, scored)
        if not np.isfinite(scores).all():  # one class has the later rows to itself
            return None
        by_fold = [self._score(strict, fold.validation) for fold in folds]
        is_clear = gap > max(FEWEST_STANDARD_ERRORS * noise, LEAST_GAP * easy.mean())
        excess = gap / (hard.mean() or 1)
        return Probe(
            *scores, np.nanmin([scores[1], *by_fold]), excess, is_clear and scores[1] < scores[0]
        )

    def errs_by(self, blocks: np.ndarray, answers: np.ndarray, in_order: bool = False) -> bool:
        """Tell whether the residuals' level, size or slope differs from block to block."""
        residuals = self.truth - answers
        commonest = self.truth.sum(axis=0).argmax()
        slopes = (residuals * (answers - answers.mean(axis=0))).sum(axis=1)
        for values in (residuals[:, commonest], self._errors(answers), slopes):
            values = values.clip(*np.quantile(values, [0.01, 0.99]))
            parts = [part for _, part in pd.Series(values).groupby(blocks)]
            if not (1 < len(parts) < len(values) and np.ptp(values)):
                continue
            ratio, p = f_oneway(*parts)
            if p < LEVEL and (ratio - 1) * (len(parts) - 1) > LEAST_EXPLAINED * len(values):
                return True
        if not in_order or not np.ptp(blocks) or not np.ptp(residuals[:, commonest]):
            return False
        slope, p = pearsonr(blocks, residuals[:, commonest])  # a steady drift shows sooner so
        return bool(p < LEVEL and slope**2 > LEAST_EXPLAINED)

    def _losses(self, answers: np.ndarray) -> np.ndarray:
        return self._errors(answers) * (1 if self._weights is None else self._weights)

    def _errors(self, answers: np.ndarray) -> np.ndarray:
        """Return Brier's score, or the absolute error, which a few wild rows cannot drown."""
        return (abs(answers - self.truth) ** (2 if self._classes else 1)).sum(axis=1)

    def _score(self, answers: np.ndarray, scored: np.ndarray) -> float:
        answers = answers[scored]
        if self._classes:
            shares = answers.clip(0) + 1 / (TREES * self._classes)  # log loss needs no zeros
            said = Predictions(shares.argmax(axis=1), shares / shares.sum(axis=1, keepdims=True))
        else:
            said = Predictions(answers[:, 0] * self._spread + self._centre)
        try:
            return self._problem.score(self._rows[scored], said)
        except (ValueError, ZeroDivisionError):  # these rows lack a class, a range or any weight
            return math.nan


def _with_group_effects(answers: np.ndarray, truth: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Add what a model would learn from the group's column: its other rows' shrunk residual."""
    residuals = truth - answers
    others = pd.DataFrame(residuals).groupby(groups).transform("sum").to_numpy() - residuals
    count = np.bincount(groups)[groups, None] - 1
    options = (answers + others / (count + prior) for prior in (math.inf, 30, 5, 1))
    return min(options, key=lambda option: ((option - truth) ** 2).sum())


def _folds_of(numbers: np.ndarray) -> list[Split]:
    return [Split(np.flatnonzero(numbers != k), np.flatnonzero(numbers == k)) for k in range(FOLDS)]


def _inputs(X: pd.DataFrame, problem: Problem) -> pd.DataFrame:
    """Turn numbers into ranks, dates into the cycles that recur, and the rest into categories.

    A picture or a recording becomes the principal components of its features.
    """
    columns = [pd.Series(0.0, X.index)]  # so that there is always one
    for name, column in X.iloc[:, :: math.ceil(X.shape[1] / MOST_COLUMNS) or 1].items():
        if name in problem.schema.files and column.count():
            # Classical features alone, so that the split does not depend on `encoder`.
            vectors = Vectors(problem.schema.encoders[name][:1], (), problem.seed)
            columns.append(pd.DataFrame(vectors.fit_transform(column), X.index).rank())
        elif column.dtype.kind == "M":
            recurs = column.max() - column.min() > pd.Timedelta(days=2 * 365)
            columns += [column.dt.hour, column.dt.day_of_week, column.dt.month * recurs]
        elif column.dtype.kind in "iuf":
            columns.append(column.rank())
        elif column.nunique() < len(column) / 2:
            columns.append(column.astype("category"))
    return pd.concat(columns, axis=1, ignore_index=True)


def _encoded(column: pd.Series, truth: np.ndarray, train: np.ndarray) -> np.ndarray:
    """Return numbers as they are, and a category as its shrunk mean target in training."""
    if column.dtype != "category":
        return column.fillna(-1).to_numpy(float)
    codes, y = column.cat.codes.to_numpy(int) + 1, truth[train] @ np.arange(truth.shape[1], 0, -1)
    totals, counts = (np.bincount(codes[train], w, codes.max() + 1) for w in (y - y.mean(), None))
    return (totals / (counts + 1))[codes]
