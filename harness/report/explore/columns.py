"""Each column's type and summary figures, its blanks, and how much it says about the target."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from harness.report.blocks import Panel, bars, table
from harness.report.explore.view import View
from harness.report.text import cut, shorten

MOST_BARS = 15
MOST_COLUMNS = 100
MOST_CELLS = 30_000_000


def panels(view: View) -> Iterator[Panel]:
    yield from _ranking("Missing values", view.blanks, "Share of rows.", "columns with blanks")
    note = "Share of the target's variance that each feature explains alone, cut into groups."
    yield from _ranking("Strongest features", view.relevance, note, "related features")

    problem, strongest = view.problem, set(view.relevance.index[:MOST_COLUMNS])
    names = [name for name in problem.X if name in strongest]
    rows = view.rows(MOST_CELLS // len(names))
    summaries = [
        {"column": name, "type": problem.schema.kinds[name]} | summary(problem.X[name].iloc[rows])
        for name in names
    ]
    note = cut(len(names), problem.X.shape[1], "features, those most related to the target")
    body = table(pd.DataFrame(summaries, dtype=object))
    yield Panel("Summary figures", body, note + view.sampled(rows), wide=True)


def summary(column: pd.Series) -> dict[str, Any]:
    figures: dict[str, Any] = {"missing": column.isna().sum(), "distinct": column.nunique()}
    figures |= dict.fromkeys(["mean", "std", "min", "median", "max", "commonest"])
    if column.dtype.kind in "fiu":
        figures |= column.agg(["mean", "std", "min", "median", "max"]).to_dict()
    elif column.dtype.kind == "M":
        figures |= {"min": column.min(), "max": column.max()}
    elif len(counts := column.value_counts()):
        figures["commonest"] = f"{shorten(counts.index[0], 40)} ({counts.iloc[0]:,})"
    return figures


def _ranking(title: str, shares: pd.Series, note: str, what: str) -> Iterator[Panel]:
    if len(top := shares[shares > 0].nlargest(MOST_BARS)):
        note += cut(len(top), int((shares > 0).sum()), what)
        yield Panel(title, bars(top, [f"{share:.1%}" for share in top]), note)
