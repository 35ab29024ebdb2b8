"""The target and each column, on their own."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
from markupsafe import Markup
from skrub import TableReport, config_context

from harness.features.media.encoder import file_name
from harness.report.blocks import Panel, bars, table
from harness.report.canvas import new_axes, svg
from harness.report.explore.view import View
from harness.report.gallery import examples
from harness.report.text import cell, shorten, shown_note

MOST_CLASSES = 30
MOST_BARS = 15
MOST_COLUMNS = 100
MOST_CELLS = 30_000_000
DISTRIBUTION_COLUMNS = 30
DISTRIBUTION_ROWS = 10_000
MOST_LETTERS = 300
# Left alone, its cards stand in one row, most of which is out of sight.
WRAPPED = ".column-summary-group { flex-wrap: wrap !important; width: auto !important; }"


def target_distribution(view: View) -> Iterator[Panel]:
    """Show the target's class balance, or its distribution."""
    values = view.target(view.problem.train)
    if view.problem.target.classes:
        counts = values.value_counts()
        shown = counts.head(MOST_CLASSES)
        labels = [f"{count:,} ({count / len(values):.1%})" for count in shown]
        note = shown_note(len(shown), len(counts), "classes, the commonest")
        yield Panel(f"Class balance of {values.name}", bars(shown, labels), note)
    else:
        axes = new_axes(str(values.name), "rows")
        axes.hist(values, bins=40, histtype="stepfilled")
        figures = values.agg(["min", "median", "mean", "max", "skew"])
        note = ", ".join(f"{name} {cell(value)}" for name, value in figures.items())
        yield Panel(f"Distribution of {values.name}", svg(axes), note)


def column_summaries(view: View) -> Iterator[Panel]:
    """Show each column's blanks, how much it explains, and its summary figures."""
    yield from _ranking("Missing values", view.blanks, "Share of rows.", "columns with blanks")
    note = "Share of the target's variance that each feature explains alone, cut into groups."
    if view.features("text"):
        note += " Text counts by its words, on rows held out."
    if view.problem.schema.files:
        note += " Files count by their features, on rows held out."
    yield from _ranking("Strongest features", view.relevance, note, "related features")

    problem, strongest = view.problem, set(view.relevance.index[:MOST_COLUMNS])
    names = [name for name in problem.X if name in strongest]
    rows = view.rows(MOST_CELLS // len(names))
    summaries = [
        {"column": name, "type": problem.schema.kinds[name]} | _summary(problem.X[name].iloc[rows])
        for name in names
    ]
    note = shown_note(len(names), problem.X.shape[1], "features, those most related to the target")
    body = table(pd.DataFrame(summaries, dtype=object))
    yield Panel("Summary figures", body, note + view.sampled(rows), wide=True)


def file_examples(view: View) -> Iterator[Panel]:
    """Show some pictures or recordings of each class."""
    return examples(view.problem)


def _summary(column: pd.Series) -> dict[str, Any]:
    figures: dict[str, Any] = {"missing": column.isna().sum(), "distinct": column.nunique()}
    figures |= dict.fromkeys(["mean", "std", "min", "median", "max", "commonest"])
    if column.dtype.kind in "fiu":
        figures |= column.agg(["mean", "std", "min", "median", "max"]).to_dict()
    elif column.dtype.kind == "M":
        figures |= {"min": column.min(), "max": column.max()}
    elif column.notna().any():
        counts = column.value_counts()
        figures["commonest"] = f"{shorten(file_name(counts.index[0]), 40)} ({counts.iloc[0]:,})"
    return figures


def _ranking(title: str, shares: pd.Series, note: str, what: str) -> Iterator[Panel]:
    top = shares[shares > 0].nlargest(MOST_BARS)
    if len(top):
        note += shown_note(len(top), int((shares > 0).sum()), what)
        yield Panel(title, bars(top, [f"{share:.1%}" for share in top]), note)


def distributions(view: View) -> Iterator[Panel]:
    """Show each feature's distribution, some rows and the strongest associations, by skrub."""
    problem, rows = view.problem, view.rows(DISTRIBUTION_ROWS)
    strongest = set(view.relevance.index[:DISTRIBUTION_COLUMNS]) - set(problem.schema.files)
    if not strongest:
        return
    X = problem.X[[name for name in problem.X if name in strongest]].iloc[rows]
    for name in strongest.intersection(view.features("text")):
        X[name] = X[name].str.slice(stop=MOST_LETTERS)
    with config_context(float_precision=6):  # with three digits, a year would be 2.01e+03
        snippet = TableReport(
            X.sort_index(),
            verbose=0,
            plot_distributions=True,
            compute_associations=True,
            open_tab="distributions",
        ).html_snippet()
    body = Markup(snippet.replace("</style>", WRAPPED + "</style>", 1))
    note = shown_note(X.shape[1], problem.X.shape[1], "features, those most related to the target")
    yield Panel("Each feature", body, note + view.sampled(rows), wide=True)
