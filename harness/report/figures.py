"""Any panel of a study's page as a matplotlib Figure, those that the page draws in HTML too."""

import io
import re
import warnings
from collections.abc import Iterator
from functools import partial
from itertools import count
from typing import Any

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from harness.errors import InputError
from harness.report.blocks import Drawing, Panel
from harness.report.canvas import BLUE, GREY, ORANGE, style
from harness.report.study import CONTENTS
from harness.report.subject import Subject
from harness.report.text import shorten

__all__ = ["Figure", "study_figure"]

SHADES = LinearSegmentedColormap.from_list("shades", [ORANGE, "white", BLUE])
TITLE_INCHES = 0.3


def study_figure(view: Subject, name: str) -> Figure:
    """Draw the plot of the study in `view` whose title, or function, is the nearest to `name`."""
    wanted, titles, partly = _bare(name), [], None
    with style(), warnings.catch_warnings(action="ignore"):
        for plot, panel in _panels(view, wanted):
            if _bare(panel.title).startswith(wanted) or (plot == wanted and "curve" not in wanted):
                return _figure(panel)
            if not partly and (wanted in _bare(panel.title) or wanted in plot):
                partly = panel
            titles.append(panel.title)
        if partly:
            return _figure(partly)
    raise InputError(f"This study has no plot '{name}'. It has: {'; '.join(titles)}.")


def _bare(name: str) -> str:
    return re.sub(r"[\W_]+", "", str(name).casefold())


def _panels(view: Subject, wanted: str) -> Iterator[tuple[str, Panel]]:
    """Yield each panel that can be drawn with its function's name, the likeliest ones first."""
    plots: list[Any] = [plot for section in CONTENTS.values() for plot in section]
    for plot in sorted(plots, key=lambda plot: wanted not in _bare(plot.__name__)):
        panels = (panel for panel in plot(view) if isinstance(panel.body, Drawing))
        yield from ((_bare(plot.__name__), panel) for panel in panels)


def _figure(panel: Panel) -> Figure:
    kind, parts = panel.body.source  # type: ignore[attr-defined]
    figure = DRAW[kind](*parts)
    figure.suptitle(shorten(panel.title, 70), fontsize=10)
    # Jupyter shows a Figure only once pyplot has been set up, which it may not have been.
    figure._repr_png_ = partial(_png, figure)
    return figure


def _png(figure: Figure) -> bytes:
    file = io.BytesIO()
    with style():
        figure.savefig(file, format="png", dpi=110)
    return file.getvalue()


def _with_room(figure: Figure) -> Figure:
    """Add room for a title above a figure that the page has drawn."""
    width, height = figure.get_size_inches()
    share = height / (height + TITLE_INCHES)
    figure.set_size_inches(width, height + TITLE_INCHES)
    for axes in figure.axes:
        box = axes.get_position(original=True)
        axes.set_position((box.x0, box.y0 * share, box.width, box.height * share))
    return figure


def _new_axes(width: float, height: float) -> Any:
    axes = Figure((width, height), layout="constrained").add_subplot()
    axes.grid(False)
    return axes


def _bars(values: Any, labels: list[str]) -> Figure:
    axes, places = _new_axes(5.5, 1 + 0.25 * len(values)), range(len(values))
    drawn = axes.barh(places, values.fillna(0), color=np.where(values < 0, ORANGE, BLUE))
    axes.bar_label(drawn, labels, padding=3)
    axes.set_yticks(places, [shorten(name, 36) for name in values.index])
    axes.margins(x=0.18)
    axes.invert_yaxis()
    return axes.figure


def _heat_map(values: Any, shades: np.ndarray, texts: list[list[str]], corner: str) -> Figure:
    rows, columns = values.shape
    axes = _new_axes(2.6 + 0.5 * columns, 2 + 0.4 * rows)
    axes.imshow(shades, cmap=SHADES, vmin=-1, vmax=1, aspect="auto")
    for (row, column), shade in np.ndenumerate(shades):
        colour = "white" if abs(shade) > 0.7 else "black"
        axes.text(column, row, texts[row][column], ha="center", va="center", color=colour)
    names = [shorten(name, 24) for name in values.columns]
    aslant = {"rotation": 35, "ha": "right"} if max(map(len, names)) > 7 else {}
    axes.set_xticks(range(columns), names, **aslant)
    axes.set_yticks(range(rows), [shorten(name, 24) for name in values.index])
    down, _, across = corner.removesuffix(" →").partition(" ↓ ")
    axes.set(xlabel=across, ylabel=down)
    return axes.figure


def _table(header: list[Any], rows: list[list[str]]) -> Figure:
    cells = [[shorten(text, 60) for text in row] for row in (header, *rows)]
    widths = [2 + max(map(len, column)) for column in zip(*cells, strict=True)]
    axes = _new_axes(max(4, 0.085 * sum(widths)), 0.5 + 0.25 * len(cells))
    shares = [width / sum(widths) for width in widths]
    table = axes.table(cells, colWidths=shares, cellLoc="left", edges="B", bbox=(0, 0, 1, 1))
    table.auto_set_font_size(False)
    for cell in table.get_celld().values():
        cell.set_linewidth(0.3)
        cell.PAD = 0.02
    axes.set_axis_off()
    return axes.figure


def _tree(root: Any) -> Figure:
    """Draw a tree from left to right, with a line of the figure for each leaf."""
    axes, leaves = _new_axes(1, 1), count()

    def place(node: Any, level: int) -> float:
        below = [place(branch, level + 1) for branch in node.branches]
        line = float(np.mean(below)) if below else next(leaves)
        for end, answer in zip(below, ("yes", "no"), strict=False):
            axes.plot([level, level, level + 1], [line, end, end], color=GREY, linewidth=0.8)
            axes.text(level + 0.03, end, answer, fontsize=7, color=GREY, va="bottom")
        box = {"boxstyle": "round", "facecolor": "white", "edgecolor": node.colour}
        text = f"{node.question}\n{node.summary}".strip()
        axes.text(level, line, text, ha="center", va="center", fontsize=8, bbox=box)
        return line

    place(root, 0)
    levels, lines = axes.dataLim.xmax if root.branches else 0, next(leaves)
    axes.set(xlim=(-0.5, levels + 0.5), ylim=(lines - 0.5, -0.5))
    axes.set_axis_off()
    axes.figure.set_size_inches(2.4 * (levels + 1), 0.6 + 0.65 * lines)
    return axes.figure


DRAW: dict[str, Any] = {"svg": _with_room, "bars": _bars, "heat_map": _heat_map}
DRAW |= {"table": _table, "tree": _tree}
