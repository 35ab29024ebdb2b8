"""Cutting a large table down to the rows and columns that are worth drawing."""

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge

from harness.evaluation.problem import Problem
from harness.features.matrix import Matrix
from harness.features.steps.vectors import Vectors

FEWEST_ROWS = 8  # for a level to be a group of its own


BINS = 8
MOST_CELLS, MOST_ROWS = 4_000_000, 20_000
TEXT_CELLS, TEXT_ROWS, TEXT_LETTERS, TEXT_CLASSES = 12_000, 4000, 500, 20
WORD = r"[\u3040-\u30ff\u3400-\u9fff]|\w+"  # Chinese and Japanese put no spaces between words


def sample(problem: Problem, rows: np.ndarray, count: int) -> np.ndarray:
    """Sample `count` positions in `rows` of a `problem`, keeping a row of every class."""
    if count >= len(rows):
        return np.arange(len(rows))
    order = np.random.default_rng(problem.seed).permutation(len(rows))
    if problem.target.classes:
        firsts = pd.Series(problem.y[rows[order]]).drop_duplicates().index.to_numpy()
        order = np.concatenate([firsts, np.delete(order, firsts)])
    return np.sort(order[:count])


def sample_rows(problem: Problem, rows: np.ndarray, count: int) -> np.ndarray:
    """Sample `count` of the `rows` of a `problem`, keeping a row of every class."""
    return rows[sample(problem, rows, count)]


def relevance(problem: Problem) -> pd.Series:
    """Rank a `problem`'s columns by the share of the target's variance that each explains alone.

    Columns are cut into groups, so any shape of relation counts. Text counts by its words. For
    classes, the variance is that of their indicator columns.
    """
    count = min(MOST_ROWS, max(500, MOST_CELLS // problem.X.shape[1]))
    rows = sample_rows(problem, problem.train, count)
    y = problem.y[rows] if problem.target.classes else _without_wild_values(problem.y[rows])
    texts = problem.schema.texts
    count = min(TEXT_ROWS, max(500, TEXT_CELLS // max(1, len(texts))))
    few = np.random.default_rng(problem.seed).permutation(len(rows))[:count]
    shares = {}
    for name, column in problem.X.iloc[rows].items():
        shares[name] = _explained_by_groups(_groups(column), y)
        if name in texts:
            shares[name] = max(shares[name], _explained_by_words(column.iloc[few], y[few]))
        elif name in problem.schema.files and column.iloc[few].count():
            shares[name] = _explained_by_ridge(components(problem, column.iloc[few]), y[few])
    return pd.Series(shares).sort_values(ascending=False, kind="stable")


def components(problem: Problem, column: pd.Series) -> np.ndarray:
    """Return the principal components of the vectors in one of a `problem`'s columns of files."""
    return Vectors(problem.schema.encoders[column.name], (), problem.seed).fit_transform(column)


def _without_wild_values(y: np.ndarray) -> np.ndarray:
    """Pull in values that lie far beyond all others: one typo would be all of the variance."""
    low, high = np.quantile(y, [0.01, 0.99])
    reach = 2 * (high - low) or np.inf
    return y.clip(low - reach, high + reach) - np.median(y)


def _groups(column: pd.Series) -> np.ndarray:
    """Cut a column into groups numbered from 0, which is for blanks."""
    if column.dtype.kind not in "fiuM":
        counts = column.value_counts()
        return np.where(column.isna(), 0, counts.index[counts > 1].get_indexer(column) + 2)
    known, groups = column.notna().to_numpy(), np.zeros(len(column), int)
    _, places, sizes = np.unique(column[known].to_numpy(), return_inverse=True, return_counts=True)
    # A common value is often a code, such as 999 for never, so it gets a group to itself.
    common = sizes >= known.sum() / BINS
    rest = np.where(common, 0, sizes)
    bins = min(BINS, max(1, rest.sum() // FEWEST_ROWS))
    quantiles = ((np.cumsum(rest) - rest / 2) / max(1, rest.sum()) * bins).astype(int)
    groups[known] = 1 + np.where(common, BINS + np.cumsum(common), quantiles)[places]
    return groups


def _explained_by_groups(groups: np.ndarray, y: np.ndarray) -> float:
    """Compute the adjusted R² of the group means."""
    sizes = np.bincount(groups)
    if y.dtype.kind == "f":
        sums, squares = np.bincount(groups, y)[:, None], float(y @ y)
    else:
        classes = y.max() + 1
        sums = np.bincount(groups * classes + y, minlength=len(sizes) * classes)
        sums, squares = sums.reshape(-1, classes).astype(float), len(y)
    used = sizes > 0
    within = squares - (sums[used] ** 2 / sizes[used, None]).sum()
    total = squares - (sums.sum(axis=0) ** 2).sum() / len(y)
    if total <= 0 or len(y) <= used.sum():
        return 0.0
    return max(0.0, 1 - (within / (len(y) - used.sum())) / (total / (len(y) - 1)))


def _explained_by_words(column: pd.Series, y: np.ndarray) -> float:
    texts = column.fillna("").str.slice(stop=TEXT_LETTERS)
    vectorizer = TfidfVectorizer(token_pattern=WORD, min_df=2, sublinear_tf=True)
    try:
        words = vectorizer.fit_transform(texts)
    except ValueError:  # no word occurs twice
        return 0.0
    return _explained_by_ridge(words, y)


def _explained_by_ridge(X: Matrix, y: np.ndarray) -> float:
    """Compute the R² of a ridge regression, on a third of the rows held out."""
    held = len(y) // 3
    if held < FEWEST_ROWS:
        return 0.0
    if y.dtype.kind != "f":
        y = (y[:, None] == np.argsort(-np.bincount(y))[:TEXT_CLASSES]).astype(float)
    predicted = Ridge().fit(X[held:], y[held:]).predict(X[:held])
    predicted, actual = ((v - v.mean(axis=0)).ravel() for v in (predicted, y[:held]))
    # As a squared correlation, which forgives a penalty that was not tuned.
    agreement = float(predicted @ actual)
    if agreement <= 0:
        return 0.0
    return max(0.0, agreement**2 / (predicted @ predicted) / (actual @ actual) - 1 / held)
