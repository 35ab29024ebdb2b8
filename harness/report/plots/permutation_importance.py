"""How much score is lost when one of the user's columns is shuffled.

Scikit-learn's function predicts once for each column and repeat. One call for all of them is
many times cheaper, as a pipeline's cost lies mostly in the call.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from harness.report.blocks import Panel, bars
from harness.report.sampling import relevance, sample_rows
from harness.report.subject import Subject
from harness.report.text import cut

FEWEST_ROWS, ENOUGH_ROWS, MOST_ROWS = 80, 200, 2000
FEWEST_COLUMNS, MOST_COLUMNS, MOST_BARS = 12, 100, 15
MOST_REPEATS, MOST_SCORES = 5, 60
MOST_CELLS = 20_000_000


def panels(subject: Subject) -> Iterator[Panel]:
    problem, (kind, unseen) = subject.problem, subject.unseen
    width = problem.X.shape[1]
    affordable = subject.affordable_rows(FEWEST_ROWS * (min(width, FEWEST_COLUMNS) + 1))
    count, row_count, repeats = plan(min(affordable, MOST_CELLS // width), width, len(unseen))
    columns = list(problem.X.columns if count == width else relevance(problem).index[:count])
    rows = sample_rows(problem, unseen, row_count)
    lost = losses(subject, rows, columns, repeats).mean().sort_values(ascending=False)

    note = f"Fall in {subject.metric} when a column is shuffled, on {len(rows):,} "
    note += f"of the {len(unseen):,} {kind}" if len(rows) < len(unseen) else kind
    note += f"; mean of {repeats} shuffles." if repeats > 1 else "."
    if kind == "training rows":
        note += " The model has seen these, which flatters columns that it overfits."
    if count < width:
        note += f" Tried: the {count} of {width:,} columns most related to the target."
    note += cut(MOST_BARS, count, "columns") + subject.stand_in
    yield Panel("Permutation importance", bars(lost.head(MOST_BARS)), note)


def plan(affordable: int, width: int, rows: int) -> tuple[int, int, int]:
    """Columns, rows and repeats: first enough rows, then columns, then more rows, then repeats."""
    columns = max(FEWEST_COLUMNS, affordable // min(rows, ENOUGH_ROWS) - 1)
    columns = min(columns, width, MOST_COLUMNS)
    rows = min(rows, MOST_ROWS, max(FEWEST_ROWS, affordable // (columns + 1)))
    repeats = min((affordable // rows - 1) // columns, MOST_SCORES // columns, MOST_REPEATS)
    return columns, rows, max(1, repeats)


def losses(subject: Subject, rows: np.ndarray, columns: list[str], repeats: int) -> pd.DataFrame:
    """The score lost, for each repeat and column."""
    problem, size = subject.problem, len(rows)
    generator, copies = np.random.default_rng(problem.seed), 1 + len(columns) * repeats
    X = problem.X.iloc[np.tile(rows, copies)].reset_index(drop=True)  # the first copy stays whole
    for place, name in enumerate(columns):
        order = np.arange(len(X)).reshape(copies, size)
        own = slice(1 + place * repeats, 1 + (place + 1) * repeats)
        order[own] = generator.permuted(order[own], axis=1)
        X[name] = X[name].array.take(order.ravel())
    answers = subject.predict(X)
    parts = (answers.take(slice(start, start + size)) for start in range(0, len(X), size))
    whole, *shuffled = (problem.score(rows, part) for part in parts)
    return pd.DataFrame(whole - np.reshape(shuffled, (len(columns), repeats)).T, columns=columns)
