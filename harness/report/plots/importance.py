"""Which columns the model uses."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from harness.model.adapters import adapt
from harness.report.blocks import Panel, bars
from harness.report.relevance import relevance
from harness.report.sampling import sample_rows
from harness.report.subject import Subject, label
from harness.report.text import shown_note

FEWEST_ROWS, ENOUGH_ROWS, MOST_ROWS = 80, 200, 2000
FEWEST_COLUMNS, MOST_COLUMNS, MOST_BARS = 12, 100, 15
MOST_REPEATS, MOST_SCORES = 5, 60
MOST_CELLS = 20_000_000


def permutation_importance(view: Subject) -> Iterator[Panel]:
    """Show how much score is lost when each of the user's columns is shuffled."""
    problem, (kind, unseen) = view.problem, view.unseen
    width = problem.X.shape[1]
    affordable = view.affordable_rows(FEWEST_ROWS * (min(width, FEWEST_COLUMNS) + 1))
    count, row_count, repeats = plan(min(affordable, MOST_CELLS // width), width, len(unseen))
    columns = list(problem.X.columns if count == width else relevance(problem).index[:count])
    rows = sample_rows(problem, unseen, row_count)
    lost = losses(view, rows, columns, repeats).mean().sort_values(ascending=False)

    change = "Rise" if view.metric.is_error else "Fall"
    note = f"{change} in {view.metric.name} when a column is shuffled, on {len(rows):,} "
    note += f"of the {len(unseen):,} {kind}" if len(rows) < len(unseen) else kind
    note += f"; mean of {repeats} shuffles." if repeats > 1 else "."
    if kind == "training rows":
        note += " The model has seen these, which flatters columns that it overfits."
    if count < width:
        note += f" Tried: the {count} of {width:,} columns most related to the target."
    note += shown_note(MOST_BARS, count, "columns") + view.members_note
    yield Panel("Permutation importance", bars(lost.head(MOST_BARS)), note)


def plan(affordable: int, width: int, rows: int) -> tuple[int, int, int]:
    """Share `affordable` predictions out among `width` columns, `rows` and repeats.

    Enough rows come first, then columns, then more rows, then repeats.
    """
    columns = max(FEWEST_COLUMNS, affordable // min(rows, ENOUGH_ROWS) - 1)
    columns = min(columns, width, MOST_COLUMNS)
    rows = min(rows, MOST_ROWS, max(FEWEST_ROWS, affordable // (columns + 1)))
    repeats = min((affordable // rows - 1) // columns, MOST_SCORES // columns, MOST_REPEATS)
    return columns, rows, max(1, repeats)


def losses(view: Subject, rows: np.ndarray, columns: list[str], repeats: int) -> pd.DataFrame:
    """Measure the score lost on `rows` when each of `columns` is shuffled, `repeats` times.

    Scikit-learn's function predicts once for each column and repeat. One call for all of them is
    many times cheaper, as a pipeline's cost lies mostly in the call.
    """
    problem, size = view.problem, len(rows)
    generator, copies = np.random.default_rng(problem.seed), 1 + len(columns) * repeats
    X = problem.X.iloc[np.tile(rows, copies)].reset_index(drop=True)  # the first copy stays whole
    for place, name in enumerate(columns):
        order = np.arange(len(X)).reshape(copies, size)
        own = slice(1 + place * repeats, 1 + (place + 1) * repeats)
        order[own] = generator.permuted(order[own], axis=1)
        X[name] = X[name].array.take(order.ravel())
    answers = view.predict(X)
    parts = (answers.take(slice(start, start + size)) for start in range(0, len(X), size))
    whole, *shuffled = (problem.score(rows, part) for part in parts)
    return pd.DataFrame(whole - np.reshape(shuffled, (len(columns), repeats)).T, columns=columns)


def own_importance(view: Subject) -> Iterator[Panel]:
    """Show the importances or coefficients that the model keeps itself."""
    for trial, fitted in view.members:
        found = _importances(fitted.estimator)
        if found:
            values, note = found
            weights = pd.Series(values, fitted.transformer.get_feature_names_out())
            top = weights.sort_values(key=abs, ascending=False).head(MOST_BARS)
            note += shown_note(MOST_BARS, len(weights), "features") + view.members_note
            yield Panel(f"Own importance of {label(trial)}", bars(top), note)
            return


def _importances(estimator: Any) -> tuple[np.ndarray, str] | None:
    adapter = adapt(estimator)
    shares, rows = adapter.importances(), adapter.coefficients()
    if shares is not None:
        return shares, "As the model counts it, on its training rows, by encoded feature."
    if rows is None:
        return None
    if len(rows) == 1:
        return rows[0], "Coefficients of the encoded features; orange ones are negative."
    return np.abs(rows).mean(axis=0), "Mean size of each encoded feature's coefficients."
