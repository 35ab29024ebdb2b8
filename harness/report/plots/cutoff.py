"""What each cutoff between two classes would give."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from harness.report.blocks import Panel
from harness.report.canvas import GREY, new_axes, svg
from harness.report.subject import Subject

POINTS = 101


def panels(subject: Subject) -> Iterator[Panel]:
    judged = subject.out_of_fold
    kept = judged.predictions
    if subject.target.task != "binary" or (kept.probabilities is None and kept.margins is None):
        return
    by_margin = kept.probabilities is None
    ends = (kept.evidence.min(), kept.evidence.max()) if by_margin else (0, 1)
    rates = rates_at(np.linspace(ends[0], ends[1], POINTS), judged.y == 1, kept.evidence)
    used = subject.model.cutoff
    if used is None:
        used = 0 if by_margin else 0.5
    axes = new_axes(f"cutoff on the {'margin' if by_margin else 'probability'}", "rate")
    for name, column in rates.items():
        axes.plot(rates.index, column, label=name)
    axes.axvline(used, color=GREY, linestyle=":")
    axes.set_ylim(-0.02, 1.02)
    axes.legend(loc="lower center", ncols=2)
    note = f"{judged.describe()} The dotted line is the cutoff in use; threshold= moves it."
    yield Panel("Cutoff curve", svg(axes), note)


def rates_at(cutoffs: np.ndarray, positive: np.ndarray, evidence: np.ndarray) -> pd.DataFrame:
    missed, passed = (np.searchsorted(np.sort(evidence[s]), cutoffs) for s in (positive, ~positive))
    found = pd.Series(positive.sum() - missed, cutoffs)
    alarms = (~positive).sum() - passed
    return pd.DataFrame(
        {
            "sensitivity": found / positive.sum(),
            "specificity": passed / (~positive).sum(),
            "precision": found / (found + alarms),
            "F1": 2 * found / (2 * found + alarms + missed),
        }
    )
