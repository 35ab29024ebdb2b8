"""What could make a table's scores mislead. Ids and constant columns are named by the reader."""

import numpy as np
import pandas as pd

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
    return [
        f"Possible leak: {_listed(names)} alone {'each ' * (len(names) > 1)}predicts "
        f"'{problem.target.name}' almost perfectly. If it is not known when predicting, "
        "list it in data.drop."
    ]


def _copies(problem: Problem, data: DataSettings) -> list[str]:
    content, distinct = pd.factorize(problem.hashes)
    if len(distinct) == len(content):
        return []
    crossing = np.zeros(len(content), dtype=bool)
    for train, scored in (*problem.folds, (problem.train, problem.holdout)):
        learnt = np.bincount(content[train], minlength=len(distinct)) > 0
        crossing[scored] |= learnt[content[scored]]
    copies = f"Duplicates: {len(content) - len(distinct):,} row(s) are copies of another"
    across = f"{copies}, and {crossing.sum():,} are scored by a model that learnt from a copy"
    if not crossing.any() or (problem.groups is not None and not data.group):
        return [f"{copies}. Copies stay on one side of each split (data.copies)."]
    if data.copies == "ignore":
        return [f"{across}, which can inflate scores. data.copies=together prevents it."]
    if data.group or data.time:
        return [f"{across}, as splits follow {data.group or data.time}. This can inflate scores."]
    return [f"{across}. They are too few to matter, or no more than chance makes."]


def _rare_classes(problem: Problem) -> list[str]:
    if not (classes := problem.target.classes):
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
    more = f" and {len(names) - MOST_NAMED:,} more" * (len(names) > MOST_NAMED)
    return ", ".join(names[:MOST_NAMED]) + more
