"""What could make a table's scores mislead. Ids and constant columns are named by the reader."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from harness.data.copies import NEGLIGIBLE_SHARE, Copies, find_copies
from harness.evaluation.problem import Problem
from harness.settings.data import DataSettings
from harness.stats.leaks import Suspect, find_leaks

RARE_ROWS = 10
MOST_NAMED = 5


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
    more = [f"{len(names) - MOST_NAMED:,} more"] if len(names) > MOST_NAMED else []
    *most, last = names[:MOST_NAMED] + more
    return f"{', '.join(most)} and {last}" if most else last
