"""How the numeric features go together."""

from collections.abc import Iterator

import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from harness.report.blocks import Panel, correlation_map, is_wide
from harness.report.canvas import COLOURS_AND_GREY, round_ticks, svg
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
    """Plot the strongest numeric features, each against each."""
    rows = view.rows(PAIR_ROWS)
    X, groups = view.numbers(rows, PAIR_COLUMNS), view.groups(rows)
    count = X.shape[1]
    if count < 2:
        return
    palette = dict(zip(groups.cat.categories, COLOURS_AND_GREY, strict=False))
    figure = Figure((13, 8))  # not `sns.pairplot`, whose pyplot may open a window
    grid = figure.add_gridspec(count, count, left=0.07, right=0.99, bottom=0.07, top=0.99)
    for row, y in enumerate(X):
        for column, x in enumerate(X.columns[: row + 1]):
            axes = figure.add_subplot(grid[row, column])
            look = {"hue": groups, "palette": palette, "legend": False, "ax": axes}
            if x == y:
                sns.histplot(x=X[x], bins=20, multiple="stack", linewidth=0, **look)
            else:
                sns.scatterplot(
                    x=X[x], y=X[y], s=10, alpha=0.6, linewidth=0, rasterized=True, **look
                )
            axes.set_xlabel(shorten(x, 30) if row == count - 1 else "")
            height = "rows" if x == y else shorten(y, 22)
            axes.set_ylabel(height if column == 0 else "")
            round_ticks(axes, 4)
    dots = [Line2D([], [], marker="o", linestyle="", color=colour) for colour in palette.values()]
    names = [shorten(name, 30) for name in palette]
    figure.legend(dots, names, title=shorten(groups.name, 30), fontsize=10, markerscale=2)
    yield Panel("Pair plot", svg(figure), view.chosen(count) + view.sampled(rows), wide=True)
