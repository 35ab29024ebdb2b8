"""The strongest numeric features, each against each."""

from collections.abc import Iterator

import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from harness.report.blocks import Panel
from harness.report.canvas import COLOURS_AND_GREY, svg
from harness.report.explore.view import View
from harness.report.text import shorten, tick

MOST_COLUMNS = 5
MOST_ROWS = 1000


def panels(view: View) -> Iterator[Panel]:
    """On our own figure: `sns.pairplot` goes through pyplot, which may open a window."""
    rows = view.rows(MOST_ROWS)
    X, groups = view.numbers(rows, MOST_COLUMNS), view.groups(rows)
    if (count := X.shape[1]) < 2:
        return
    palette = dict(zip(groups.cat.categories, COLOURS_AND_GREY, strict=False))
    figure = Figure((13, 8))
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
            for axis in (axes.xaxis, axes.yaxis):
                axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
                axis.set_major_formatter(tick)
    dots = [Line2D([], [], marker="o", linestyle="", color=colour) for colour in palette.values()]
    names = [shorten(name, 30) for name in palette]
    figure.legend(dots, names, title=shorten(groups.name, 30), fontsize=10, markerscale=2)
    yield Panel("Pair plot", svg(figure), view.chosen(count) + view.sampled(rows), wide=True)
