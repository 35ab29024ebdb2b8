"""The best single trial's learning and validation curves."""

from collections.abc import Iterator

import numpy as np

from harness.report.blocks import Panel
from harness.report.canvas import svg
from harness.report.curves import curve_title, draw_curve
from harness.report.subject import Subject, label
from harness.report.text import cell
from harness.stats.advice import read_curve
from harness.stats.curves import Curve


def panels(subject: Subject) -> Iterator[Panel]:
    for curve in subject.study.curves:
        reading = read_curve(curve) if curve.kind == "learning" else read_validation_curve(curve)
        title = f"{curve_title(curve)} of {label(subject.study.best_trial)}"
        note = f"{reading} Bands are one standard deviation over the folds."
        yield Panel(title, svg(draw_curve(curve, subject.metric)), note)


def read_validation_curve(curve: Curve) -> str:
    means = np.mean(curve.validation, axis=1)
    peak = int(means.argmax())
    best = f"{curve.parameter}={cell(curve.x[peak]) or None}"
    if np.ptp(means) <= np.std(curve.validation[peak]):
        return (
            f"The score is highest at {best}, but differs more between folds than along the curve."
        )
    return f"The score is highest at {best}."
