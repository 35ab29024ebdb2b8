"""Finding columns that give the target away, wholly or for one class."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from harness.evaluation.problem import Problem

GIVES_AWAY = 0.8  # of the target's variety that is gone among rows with a similar value
FEWEST_PAIRS = 20
SAMPLE_CELLS, FEWEST_SAMPLE_ROWS, MOST_SAMPLE_ROWS = 1_000_000, 500, 5000

MOST_LABELS, MOST_NUMBERS = 50, 8  # of a column whose values are looked at one by one
LEAST_OF_CLASS = 0.15  # the share of a class that a partial leak gives away
# Rows of other classes, as a share of those that chance would bring. Most rows are of a
# majority class anyway, so it takes more to give that one away.
MOST_STRAYS, MOST_STRAYS_FROM_MAJORITY = 0.05, 0.02
LEAST_SURPRISE, LEAST_SURPRISE_OF_VALUE = 25, 8  # minus the log of the chance of so pure a set


@dataclass(frozen=True)
class Suspect:
    column: str
    finding: str = ""  # for a partial leak, what gives which class away


def find_leaks(problem: Problem) -> list[Suspect]:
    """Return the features that alone predict the target, or part of it, in the training rows."""
    count = np.clip(SAMPLE_CELLS // problem.X.shape[1], FEWEST_SAMPLE_ROWS, MOST_SAMPLE_ROWS)
    rows = np.random.default_rng(0).permutation(problem.train)[:count]
    groups = rows if problem.groups is None else problem.groups[rows]
    y = problem.y[rows]
    if problem.target.classes:
        ranks, labels, classes = None, y, [str(label) for label in problem.target.classes]
    else:  # a floor or a ceiling, such as a claim of 0, is a class of its own
        end = max(y.min(), y.max(), key=lambda value: (y == value).sum())
        ranks, labels = pd.Series(y).rank().to_numpy(), (y != end).astype(int)
        classes = [f"{end:g}", f"not {end:g}"]
    independent = ~pd.DataFrame({"group": groups, "label": labels}).duplicated().to_numpy()

    suspects = []
    for name, column in problem.X.iloc[rows].items():
        if name == problem.split_columns.time:  # it is known of every row, and may hold a trend
            continue
        if _predicts_alone(column, labels, ranks, groups):
            suspects.append(Suspect(str(name)))
            continue
        finding = _gives_class_away(column[independent], labels[independent], classes)
        if finding:
            suspects.append(Suspect(str(name), finding))
    return suspects


def _predicts_alone(
    column: pd.Series, labels: np.ndarray, ranks: np.ndarray | None, groups: np.ndarray
) -> bool:
    """Tell whether rows that are neighbours, once sorted by the column, have like targets."""

    def unlike(one: np.ndarray, other: np.ndarray) -> float:
        apart = labels[one] != labels[other] if ranks is None else abs(ranks[one] - ranks[other])
        return float(apart.mean())

    values = column.to_numpy() if column.dtype.kind in "iufM" else pd.factorize(column)[0]
    order, rows = np.argsort(values, kind="stable"), np.arange(len(column))
    one, other = order[:-1], order[1:]
    apart = groups[one] != groups[other]  # a group's rows are alike for other reasons
    if apart.sum() < FEWEST_PAIRS:
        return False
    return unlike(one[apart], other[apart]) < (1 - GIVES_AWAY) * unlike(rows, np.roll(rows, 1))


def _gives_class_away(column: pd.Series, labels: np.ndarray, classes: list[str]) -> str | None:
    """Describe the cells, blank or filled or of a few values, that nearly always mean one class."""
    views = [(column.isna().to_numpy(int), ["filled in", "blank"])] if column.hasnans else []
    codes, values = pd.factorize(column, use_na_sentinel=False)
    # The far end of a measurement is often one class. Its default, such as 0, is like a blank.
    if len(values) > (MOST_NUMBERS if column.dtype.kind in "iufM" else MOST_LABELS):
        commonest = np.bincount(codes).argmax()
        usual = _spelt(values[commonest])
        views.append(((codes == commonest).astype(int), [f"not {usual}", usual]))
    else:
        views.append((codes, list(map(_spelt, values))))

    for codes, names in views:
        counts = np.bincount(codes * len(classes) + labels, minlength=len(names) * len(classes))
        counts = counts.reshape(len(names), len(classes))
        for label, name in enumerate(classes):
            telling = _telling_values(counts[:, label], counts.sum(axis=1))
            if telling.any():
                shown = [names[code] for code in np.flatnonzero(telling)]
                cells = " or ".join(shown[:3]) + " or the like" * (len(shown) > 3)
                share = counts[telling, label].sum() / counts[telling].sum()
                return f"is {cells}, {share:.0%} of the rows are {name}"
    return None


def _telling_values(of_class: np.ndarray, of_all: np.ndarray) -> np.ndarray:
    """Mark the values whose rows are nearly all of one class, if together they hold much of it."""
    share = of_class.sum() / of_all.sum()
    if not 0 < share < 1:
        return np.zeros(len(of_all), dtype=bool)
    allowed = (MOST_STRAYS if share < 0.5 else MOST_STRAYS_FROM_MAJORITY) * (1 - share)
    surprise = -math.log(share) * of_class
    telling = (of_all - of_class <= allowed * of_all) & (surprise >= LEAST_SURPRISE_OF_VALUE)
    holds_much = of_class[telling].sum() >= LEAST_OF_CLASS * of_class.sum()
    return telling & holds_much & (surprise[telling].sum() >= LEAST_SURPRISE)


def _spelt(value: object) -> str:
    if pd.isna(value):
        return "blank"
    return f"{value:g}" if isinstance(value, float) else f"'{str(value)[:30]}'"
