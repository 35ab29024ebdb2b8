"""How the numeric features go together."""

from collections.abc import Iterator

import pandas as pd
from markupsafe import Markup

from harness.report.blocks import Panel, correlation_map, is_wide, macro
from harness.report.canvas import COLOURS_AND_GREY, new_axes, round_ticks, svg
from harness.report.explore.view import View
from harness.report.text import shorten

MOST_COLUMNS = 24
PAIR_COLUMNS = 5
PAIR_ROWS = 1000


def correlations(view: View) -> Iterator[Panel]:
    """Show the rank correlations among the numeric features and the target."""
    rows, target = view.rows(), view.problem.target
    X = view.numbers(rows, MOST_COLUMNS)
    note = "Spearman's rank correlation." + view.chosen(X.shape[1]) + view.sampled(rows)
    if target.task != "multiclass":
        name = f"{target.name} = {target.classes[1]}" if target.classes else target.name
        X.insert(0, name, view.problem.y[rows], allow_duplicates=True)
    if X.shape[1] > 1:
        matrix = X.corr("spearman")
        yield Panel("Correlations", correlation_map(matrix), note, is_wide(matrix))


def pair_plot(view: View) -> Iterator[Panel]:
    """Plot the strongest numeric features in pairs, as separate pictures that a page can wrap."""
    rows = view.rows(PAIR_ROWS)
    X, groups = view.numbers(rows, PAIR_COLUMNS), view.groups(rows)
    if X.shape[1] < 2:
        return
    grid = [[_pair(X[x], X[y], groups) for x in X.columns[: row + 1]] for row, y in enumerate(X)]
    body = macro("pair_grid", zip(groups.cat.categories, COLOURS_AND_GREY, strict=False), grid)
    note = f"Coloured by {groups.name}." + view.chosen(X.shape[1]) + view.sampled(rows)
    yield Panel("Pair plot", body, note, wide=True)


def _pair(x: pd.Series, y: pd.Series, groups: pd.Series) -> Markup:
    """Plot `y` against `x`, or a column's histogram if they are the same."""
    same = x.name == y.name
    axes = new_axes(shorten(x.name, 20), "rows" if same else shorten(y.name, 20), 2.4, 2)
    round_ticks(axes, 3)
    if same:
        parts = [x[groups == name].dropna() for name in groups.cat.categories]
        axes.hist(parts, 20, stacked=True, histtype="stepfilled")
    else:
        colours = [COLOURS_AND_GREY[code] for code in groups.cat.codes]
        axes.scatter(x, y, 7, colours, linewidths=0, alpha=0.6, rasterized=True)
    return svg(axes)
