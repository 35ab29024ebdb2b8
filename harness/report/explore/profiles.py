"""Each row as a line: parallel coordinates and Andrews curves, by pandas."""

from collections.abc import Iterator

from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from pandas.plotting import andrews_curves, parallel_coordinates

from harness.report.blocks import Panel
from harness.report.canvas import COLOURS_AND_GREY, legend, name_x, new_axes, svg
from harness.report.explore.view import View
from harness.report.sampling import sample

MOST_LINES = 150
MOST_COLUMNS = 10
MOST_DEVIATIONS = 4


def panels(view: View) -> Iterator[Panel]:
    rows, X = view.standardised
    if X.shape[1] < 2:
        return
    chosen = sample(view.problem, rows, MOST_LINES)
    X = X.iloc[chosen, :MOST_COLUMNS].clip(-MOST_DEVIATIONS, MOST_DEVIATIONS)
    groups = view.groups(rows).iloc[chosen]
    palette = dict(zip(groups.cat.categories, COLOURS_AND_GREY, strict=False))
    frame = X.set_axis(range(X.shape[1]), axis="columns").assign(group=groups.astype(str))
    look = {"color": [palette[name] for name in groups.unique()], "alpha": 0.45, "linewidth": 0.8}
    note = f"Coloured by {groups.name}; values are cut at {MOST_DEVIATIONS} standard deviations."
    note += view.chosen(X.shape[1]) + view.sampled(chosen)

    def panel(title: str, axes: Axes) -> Panel:
        lines = [Line2D([], [], color=colour) for colour in palette.values()]
        legend(axes, lines, list(palette), loc="upper right", ncols=5)
        axes.grid(True)
        return Panel(title, svg(axes), note, wide=True)

    axes = new_axes("", "standard deviations", width=13, height=3.8)
    parallel_coordinates(frame, "group", ax=axes, axvlines=False, **look)
    name_x(axes, list(X.columns), letters=170)
    yield panel("Parallel coordinates", axes)

    axes = new_axes("t", "Fourier series of the row", width=13, height=3.8)
    andrews_curves(frame, "group", ax=axes, samples=100, **look)
    yield panel("Andrews curves", axes)
