"""Matplotlib figures in one style, cheap to draw: margins are fixed, and SVG text stays text."""

import io
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from threading import RLock
from typing import Any

import matplotlib
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from harness.report.blocks import Drawing
from harness.report.text import shorten, tick

BLUE, ORANGE, GREEN, GREY = "#2a6fbb", "#e07b00", "#1a9674", "#8a94a0"
COLOURS = (BLUE, ORANGE, GREEN, "#c8407e", "#7b5cc4", "#8c613c", "#45b5dc", "#b0a300", "#d43d2a")
COLOURS_AND_GREY = (*COLOURS, GREY)
STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",  # the browser's fonts know more scripts than matplotlib's
    "text.parse_math": False,  # a $ in a name is a dollar
    "text.usetex": False,
    "font.family": "DejaVu Sans",
    "font.size": 9,
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "savefig.bbox": None,
    "axes.prop_cycle": cycler(color=COLOURS_AND_GREY),
    "axes.edgecolor": GREY,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titley": 1.0,  # left open, every label is measured to place the title
    "axes.axisbelow": True,
    "axes.grid": True,
    "grid.color": "#eceff2",
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "legend.edgecolor": "none",
    "legend.fontsize": 8,
    "lines.markersize": 4,
}
# Not `catch_warnings`, which is unsafe in the recorder's thread.
warnings.filterwarnings("ignore", "Glyph", module=r"harness\.report")
_drawing = RLock()  # matplotlib's settings are global, and the recorder's thread draws too


@contextmanager
def style() -> Iterator[None]:
    """Draw in the pages' style, one thread at a time."""
    with _drawing, matplotlib.rc_context(STYLE):
        yield


def new_axes(x: str, y: str, width: float = 4.3, height: float = 3.1, below: float = 0.5) -> Axes:
    """Make labelled axes on a figure of their own.

    Args:
        x: The label of the x axis.
        y: The label of the y axis.
        width: The figure's width, in inches.
        height: Its height.
        below: The margin below the axes.
    """
    left, right, top = 0.8, 0.2, 0.12
    inner_width, inner_height = width - left - right, height - below - top
    box = left / width, below / height, inner_width / width, inner_height / height
    axes = Figure((width, height)).add_axes(box)
    axes.set(xlabel=shorten(x, 44), ylabel=shorten(y, 36))
    axes.xaxis.set_label_coords(0.5, (0.2 - below) / inner_height)
    axes.yaxis.set_label_coords((0.17 - left) / inner_width, 0.5)
    round_ticks(axes, 6)
    return axes


def round_ticks(axes: Axes, most: int) -> None:
    """Mark `axes` at round numbers, which cut each axis into `most` steps at the most."""
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(most, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(tick)


def log_x(axes: Axes, low: float, high: float) -> None:
    """Give `axes` a logarithmic x axis for values from `low` to `high`."""
    axes.set_xscale("log")
    marks = (1,) if high > 100 * low else (1, 2, 5)
    axes.xaxis.set_major_locator(LogLocator(subs=marks, numticks=6))
    axes.xaxis.set_major_formatter(tick)
    axes.xaxis.set_minor_locator(NullLocator())


def whole_numbers(axis: Axis) -> None:
    """Put the ticks of `axis` at whole numbers only."""
    axis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))


def name_x(axes: Axes, names: Sequence[object], letters: int = 40) -> None:
    """Write `names` along `axes` at 0, 1, ..., aslant if they exceed a row of `letters`."""
    labels = [shorten(name, max(16, letters // len(names))) for name in names]
    axes.set_xticks(range(len(names)), labels)
    axes.set_xlim(-0.5, len(names) - 0.5)
    if max(map(len, labels)) * len(labels) > letters:
        axes.set_xticks(range(len(names)), labels, rotation=35, ha="right", rotation_mode="anchor")
        _make_room_below(axes, 0.04 * max(map(len, labels)))


def legend(axes: Axes, handles: Sequence[Any], names: Sequence[object], **options: Any) -> None:
    """Add a legend of users' `names`: left alone, matplotlib skips those that start with `_`."""
    axes.legend(handles, [shorten(name, 24) for name in names], **options)


def svg(drawn: Any) -> Markup:
    """Render the `drawn` axes or figure as an element for a page. Matplotlib escapes text."""
    file, no_metadata = io.StringIO(), dict.fromkeys(("Creator", "Date", "Format", "Type"))
    drawn.figure.savefig(file, format="svg", metadata=no_metadata, dpi=130)
    box, body = re.findall(r'<svg[^>]*(viewBox="[^"]*")[^>]*>(.*)', file.getvalue(), re.S)[0]
    html = f'<svg role="img" {box}>' + re.sub(r'<g id="[^"]*"', "<g", body)
    return Drawing.of(html, "svg", drawn.figure)


def _make_room_below(axes: Axes, inches: float) -> None:
    box, height = axes.get_position(), axes.figure.bbox.height / axes.figure.dpi
    bottom = box.y0 + inches / height
    axes.set_position((box.x0, bottom, box.width, box.y1 - bottom))
    axes.xaxis.set_label_coords(0.5, (0.2 / height - bottom) / (box.y1 - bottom))
    axes.set_ylabel(shorten(axes.get_ylabel(), 28))
