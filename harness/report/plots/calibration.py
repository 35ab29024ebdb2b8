"""Whether predicted probabilities come true as often as they say."""

from collections.abc import Iterator

import numpy as np
from sklearn.calibration import calibration_curve

from harness.report.blocks import Panel
from harness.report.canvas import BLUE, GREY, new_axes, svg
from harness.report.subject import Subject

BINS = 10


def panels(subject: Subject) -> Iterator[Panel]:
    judged = subject.out_of_fold
    if (probabilities := judged.predictions.probabilities) is None:
        return
    if subject.target.task == "binary":
        said, true = probabilities[:, 1], judged.y == 1
        axes = new_axes(f"probability of {subject.target.classes[1]}", "share that came true")
    else:
        said, true = probabilities.max(axis=1), judged.y == probabilities.argmax(axis=1)
        axes = new_axes("probability of the likeliest class", "share that came true")
    said = said.clip(0, 1)
    observed, predicted = calibration_curve(true, said, n_bins=BINS, pos_label=True)
    sizes = np.bincount(np.searchsorted(np.linspace(0, 1, BINS + 1)[1:-1], said))
    axes.plot([0, 1], [0, 1], ":", color=GREY)
    axes.plot(predicted, observed, color=BLUE, linewidth=1)
    axes.scatter(predicted, observed, 6 + 300 * sizes[sizes > 0] / len(said), color=BLUE)
    note = "On the diagonal, probabilities mean what they say. Larger dots hold more rows."
    yield Panel("Calibration", svg(axes), f"{judged.describe()} {note}")
