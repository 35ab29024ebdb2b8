"""For a numeric target: predicted against actual, and the errors."""

from collections.abc import Iterator

import numpy as np

from harness.report.blocks import Panel
from harness.report.canvas import BLUE, ORANGE, new_axes, svg
from harness.report.subject import Subject
from harness.report.text import cell

MOST_DOTS = 1500
DOTS = {"marker": "o", "linestyle": "", "markersize": 3, "markeredgewidth": 0, "alpha": 0.4}


def panels(subject: Subject) -> Iterator[Panel]:
    if subject.target.classes:
        return
    whole = subject.out_of_fold
    judged = subject.thinned(whole, MOST_DOTS)
    actual, predicted, note = judged.y, judged.predictions.values, whole.describe(MOST_DOTS)

    axes = new_axes(f"actual {subject.target.name}", "predicted")
    axes.plot(actual, predicted, color=BLUE, **DOTS)  # type: ignore[arg-type]
    ends = actual.min(), actual.max()
    axes.plot(ends, ends, color=ORANGE, linewidth=1)
    yield Panel("Predicted against actual", svg(axes), f"{note} Perfect ones lie on the line.")

    axes = new_axes("predicted", "actual - predicted")
    axes.plot(predicted, actual - predicted, color=BLUE, **DOTS)  # type: ignore[arg-type]
    axes.axhline(0, color=ORANGE, linewidth=1)
    yield Panel("Residuals", svg(axes), f"{note} A bend or a funnel is a pattern left unlearnt.")

    errors = whole.y - whole.predictions.values
    counts, edges = np.histogram(errors.clip(*np.quantile(errors, [0.005, 0.995])), bins=40)
    axes = new_axes("actual - predicted", "rows")
    axes.stairs(counts, edges, fill=True, color=BLUE)
    half, most = map(cell, np.quantile(np.abs(errors), [0.5, 0.9]))
    note = (
        f"{whole.describe()} Half are within {half} of the truth, and nine in ten within {most}. "
        "The end bars include the outermost 1%."
    )
    yield Panel("Size of the residuals", svg(axes), note)
