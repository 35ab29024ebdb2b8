"""What could make a table's scores mislead. Ids and constant columns are named by the reader."""

import numpy as np
import pandas as pd

from harness.data.copies import NEGLIGIBLE_SHARE, Copies, find_copies
from harness.evaluation.problem import Problem
from harness.settings.data import DataSettings

GIVES_AWAY = 0.8  # of the target's variety that is gone among rows with a similar value
FEWEST_PAIRS = 20
SAMPLE_CELLS, FEWEST_SAMPLE_ROWS, MOST_SAMPLE_ROWS = 1_000_000, 500, 5000
RARE_ROWS = 10
MOST_NAMED = 5


def check_table(problem: Problem, data: DataSettings) -> list[str]:
    return [*_leaks(problem), *_copies(problem, data), *_rare_classes(problem)]


def _leaks(problem: Problem) -> list[str]:
    count = np.clip(SAMPLE_CELLS // problem.X.shape[1], FEWEST_SAMPLE_ROWS, MOST_SAMPLE_ROWS)
    rows = np.random.default_rng(0).permutation(problem.train)[:count]
    y = problem.y[rows] if problem.target.classes else pd.Series(problem.y[rows]).rank().to_numpy()
    groups = rows if problem.groups is None else problem.groups[rows]

    def unlike(one: np.ndarray, other: np.ndarray) -> float:
        return float(
            np.mean(y[one] != y[other] if problem.target.classes else abs(y[one] - y[other]))
        )

    def gives_away(column: pd.Series) -> bool:
        """Sorted by a column that decides the target, neighbours have like targets."""
        values = column.to_numpy() if column.dtype.kind in "iufM" else pd.factorize(column)[0]
        order = np.argsort(values, kind="stable")
        one, other = order[:-1], order[1:]
        apart = groups[one] != groups[other]  # a group's rows are alike for other reasons
        if apart.sum() < FEWEST_PAIRS:
            return False
        return unlike(one[apart], other[apart]) < (1 - GIVES_AWAY) * by_chance

    by_chance = unlike(np.arange(len(rows)), np.roll(np.arange(len(rows)), 1))
    names = [f"'{name}'" for name, column in problem.X.iloc[rows].items() if gives_away(column)]
    if not names:
        return []
    predict, are, them = "alone predicts", "Is it", "it"
    if len(names) > 1:
        predict, are, them = "each predict", "Are they", "them"
    return [
        f"Check for a leak: {_listed(names)} {predict} '{problem.target.name}' almost perfectly. "
        f"{are} known at the time of predicting? If so, all is well; if not, list {them} in "
        "data.drop."
    ]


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
        return [f"{across}, as splits follow {data.group or data.time}. This can inflate scores."]
    if data.copies == "ignore":
        return [f"{across}, which can inflate scores. data.copies=together prevents it."]
    return [f"{copies} {_why_split(problem, count, crossing)}"]


def _why_split(problem: Problem, count: int, crossing: np.ndarray) -> str:
    """Explain why data.copies=together let some of the `count` copies cross a split."""

    def among(rows: np.ndarray | slice) -> Copies:
        part = problem.X.iloc[rows], problem.y[rows], problem.hashes[rows]
        return find_copies(*part, problem.schema.texts)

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
        f"Rare classes, with their row counts: {_listed(rare)}. Scores say little about them; "
        "add rows, or merge them with another class."
    ]


def _listed(names: list[str]) -> str:
    more = [f"{len(names) - MOST_NAMED:,} more"] if len(names) > MOST_NAMED else []
    *most, last = names[:MOST_NAMED] + more
    return f"{', '.join(most)} and {last}" if most else last
