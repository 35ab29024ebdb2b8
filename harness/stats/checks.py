"""What could make a table's scores mislead: leaks, copies of rows and rare classes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from harness.data.copies import NEGLIGIBLE_SHARE, Copies, find_copies
from harness.evaluation.problem import Problem
from harness.settings.data import DataSettings

RARE_ROWS = 10
MOST_NAMED = 5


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


def check_table(
    problem: Problem, data: DataSettings, suspects: Sequence[Suspect] | None = None
) -> list[str]:
    """Return a note on each likely leak, on copies of rows, and on rare classes.

    Args:
        problem: The table and its splits.
        data: The settings that it was read with.
        suspects: What `find_leaks` returns, for a caller that already has it.
    """
    suspects = find_leaks(problem) if suspects is None else suspects
    return [*_leaks(problem, suspects), *_copies(problem, data), *_rare_classes(problem)]


def _leaks(problem: Problem, suspects: Sequence[Suspect]) -> list[str]:
    def question(several: bool) -> str:
        are, them = ("Are they", "them") if several else ("Is it", "it")
        return f"{are} known at the time of predicting? If not, list {them} in data.drop."

    notes = [
        f"Likely leak: where '{one.column}' {one.finding}. {question(False)}"
        for one in suspects
        if one.finding
    ][:MOST_NAMED]
    names = [f"'{one.column}'" for one in suspects if not one.finding]
    if names:
        predict = "each predict" if len(names) > 1 else "alone predicts"
        found = f"{listed(names)} {predict} '{problem.target.name}' almost perfectly"
        notes.insert(0, f"Check for a leak: {found}. {question(len(names) > 1)}")
    return notes


def _copies(problem: Problem, data: DataSettings) -> list[str]:
    content, distinct = pd.factorize(problem.hashes)
    count = len(content) - len(distinct)
    if not count:
        return []
    crossing = np.zeros(len(content), dtype=bool)
    for train, scored in (*problem.folds, (problem.train, problem.holdout)):
        learnt = np.bincount(content[train], minlength=len(distinct)) > 0
        crossing[scored] |= learnt[content[scored]]
    are = "is a copy of an earlier row" if count == 1 else "are copies of earlier rows"
    copies = f"Duplicates: {count:,} of {len(content):,} rows {are}."
    if not crossing.any():
        return [f"{copies} Copies stay on one side of each split (data.copies)."]
    across = f"{copies} Copies fall on both sides of a split"
    if data.group or data.time:
        return [f"{across} that follows {data.group or data.time}, so new rows will repeat too."]
    if data.copies == "ignore":
        return [f"{across}, which can inflate scores. data.copies=together prevents it."]
    return [f"{copies} {_why_split(problem, count, crossing)}"]


def _why_split(problem: Problem, count: int, crossing: np.ndarray) -> str:
    """Explain why data.copies=together let some of the `count` copies cross a split."""

    def among(rows: np.ndarray | slice) -> Copies:
        part = problem.X.iloc[rows], problem.y[rows], problem.hashes[rows]
        return find_copies(*part, problem.schema.texts + problem.schema.files)

    found, said = among(slice(None)), ""
    patterns = len(np.unique(problem.hashes[found.common]))
    others = count - (int(found.common.sum()) - patterns)
    if patterns:
        rows, them = ("one row", "it") if patterns == 1 else (f"{patterns:,} rows", "them")
        said = (
            f"{f'Of these, {count - others:,}' if others else 'They'} repeat {rows} so common "
            f"that new data will have {them} too, and are split like any others. "
        )
    if not others:
        return said.strip()
    subject = ("The other one", f"The other {others:,}") if patterns else ("It", "They")
    they = subject[others > 1]
    reasons = {
        "few": f"too few to matter ({NEGLIGIBLE_SHARE:.0%} of the rows or less)",
        "chance": "about as many as chance makes in columns with so few values",
    }
    if found.harmless:
        why = reasons[found.harmless]
        return f"{said}{they} may fall on both sides of a split, as that is {why}."
    if not crossing[~found.common].any():
        return f"{said}{they} stay on one side of each split (data.copies)."
    # The folds are made from the training rows alone, where the finding can differ.
    why = reasons.get(among(problem.train).harmless or "", "so common that new data has them too")
    return (
        f"{said}{they} stay on one side of the holdout. Folds may split some, as among the "
        f"training rows those are {why}."
    )


def _rare_classes(problem: Problem) -> list[str]:
    classes = problem.target.classes
    if not classes:
        return []
    counts = np.bincount(problem.y, minlength=len(classes))
    rare = [f"{classes[k]} ({counts[k]})" for k in np.argsort(counts) if counts[k] < RARE_ROWS]
    if not rare:
        return []
    return [
        f"Rare classes, with their row counts: {listed(rare)}. Scores say little about them; "
        "add rows, or merge them with another class."
    ]


def listed(names: list[str]) -> str:
    """Join `names` as in `a, b and c`, counting those past the first few."""
    more = [f"{len(names) - MOST_NAMED:,} more"] if len(names) > MOST_NAMED else []
    *most, last = names[:MOST_NAMED] + more
    return f"{', '.join(most)} and {last}" if most else last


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
