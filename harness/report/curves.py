"""Learning and validation curves as pictures."""

import io
import warnings

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from harness.analysis.curves import Curve


def draw_curve(axes: Axes, curve: Curve, metric: str) -> None:
    """Mean scores, in a band of one standard deviation over the folds."""
    numeric = all(type(x) in (int, float) for x in curve.x)
    x = np.array(curve.x) if numeric else np.arange(len(curve.x))
    for label, scores in (("training rows", curve.train), ("validation rows", curve.validation)):
        mean, spread = np.mean(scores, axis=1), np.std(scores, axis=1)
        (line,) = axes.plot(x, mean, marker="o", label=label)
        axes.fill_between(x, mean - spread, mean + spread, color=line.get_color(), alpha=0.15)
    if curve.kind == "validation" and curve.own in curve.x:
        axes.axvline(x[curve.x.index(curve.own)], color="grey", linestyle=":", label="this trial")
    if not numeric:
        axes.set_xticks(x, [str(value) for value in curve.x], parse_math=False)
    elif curve.log:
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_locator(NullLocator())
    folds = len(curve.train[0])
    axes.set_title(f"{curve.kind.capitalize()} curve ({folds} fold{'s' * (folds > 1)})")
    axes.set_xlabel(curve.parameter, parse_math=False)
    axes.set_ylabel(metric, parse_math=False)
    axes.legend()


def curve_png(curve: Curve, metric: str) -> bytes:
    figure = Figure(figsize=(6, 4), dpi=90)
    figure.subplots_adjust(left=0.16, right=0.97, bottom=0.13, top=0.91)
    draw_curve(figure.subplots(), curve, metric)
    file = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        figure.savefig(file, format="png", pil_kwargs={"compress_level": 3})
    return file.getvalue()
