"""Learning and validation curves as pictures."""

import io

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image

from harness.errors import counted
from harness.report.canvas import BLUE, GREY, ORANGE, log_x, name_x, new_axes, style, whole_numbers
from harness.stats.curves import Curve
from harness.stats.verdict import MetricDisplay


def curve_title(curve: Curve) -> str:
    """Name a `curve` by its kind, its count of folds, and its sample if it has one."""
    sample = f", a sample of {curve.sample_rows:,} rows" if curve.sample_rows else ""
    return f"{curve.kind.capitalize()} curve ({counted(len(curve.train[0]), 'fold')}{sample})"


def draw_curve(curve: Curve, metric: str) -> Axes:
    """Draw a `curve`'s mean scores by `metric`, in a band of one standard deviation."""
    display = MetricDisplay(metric)
    axes = new_axes(curve.parameter, display.name)
    numeric = all(type(x) in (int, float) for x in curve.x)
    x = np.array(curve.x) if numeric else np.arange(len(curve.x))
    order = np.argsort(x)
    sides = ("training", curve.train, ORANGE), ("validation", curve.validation, BLUE)
    for label, scores, colour in sides:
        values = display.value(np.array(scores))[order]
        mean, spread = values.mean(axis=1), values.std(axis=1)
        axes.plot(x[order], mean, marker="o", color=colour, label=label)
        if spread.any():
            axes.fill_between(x[order], mean - spread, mean + spread, fc=colour, alpha=0.15)
    if curve.kind == "validation" and curve.own in curve.x:
        axes.axvline(x[curve.x.index(curve.own)], color=GREY, linestyle=":", label="this trial")
    if not numeric:
        name_x(axes, curve.x)
    elif curve.log:
        log_x(axes, x.min(), x.max())
    elif x.dtype.kind == "i":
        whole_numbers(axes.xaxis)
    axes.legend()
    return axes


def curve_png(curve: Curve, metric: str) -> bytes:
    """Render a `curve` as a PNG, straight on a canvas: `savefig` would lay it out twice."""
    with style():
        axes = draw_curve(curve, metric)
        box = axes.get_position()
        axes.set_position((box.x0, box.y0, box.width, box.height - 0.05))
        axes.set_title(curve_title(curve), fontsize=10)
        axes.figure.set_dpi(115)
        canvas = FigureCanvasAgg(axes.figure)  # type: ignore[arg-type]
        canvas.draw()
    file = io.BytesIO()
    picture = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    picture.save(file, "png", compress_level=1)
    return file.getvalue()
