"""Each trial's score in the order tried, and the best so far."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes

from harness.report.blocks import Panel
from harness.report.canvas import BLUE, GREY, ORANGE, new_axes, svg, whole_numbers
from harness.report.subject import Subject


def panels(subject: Subject) -> Iterator[Panel]:
    trials = subject.study.trials
    if len(trials) < 2:
        return
    axes = new_axes("trial", subject.metric)
    for state, marker, colour in (("stopped", "x", GREY), ("complete", "o", BLUE)):
        if points := [(trial.number, trial.score) for trial in trials if trial.state == state]:
            axes.plot(*zip(*points, strict=True), marker, color=colour, alpha=0.75, label=state)
    best = np.fmax.accumulate([t.score if t.state == "complete" else np.nan for t in trials])
    axes.step([t.number for t in trials], best, where="post", color=ORANGE, label="best so far")
    whole_numbers(axes.xaxis)
    axes.legend()
    any_stopped = any(trial.state == "stopped" for trial in trials)
    note = "A stopped trial is shown at its mean over the folds it ran." if any_stopped else ""
    note += focus(axes, [trial.score for trial in trials if trial.state != "failed"])
    yield Panel("Search progress", svg(axes), note)


def focus(axes: Axes, scores: Sequence[float]) -> str:
    """Keep a few terrible scores from flattening the rest, and say so."""
    low, best = np.quantile(scores, [0.25, 1])
    floor = low - 4 * (best - low)
    if low == best or not (hidden := int((np.array(scores) < floor).sum())):
        return ""
    lowest = min(score for score in scores if score >= floor)
    axes.set_ylim(lowest - (best - lowest) / 20, best + (best - lowest) / 20)
    return f" {hidden} far lower score(s) are off the chart."
