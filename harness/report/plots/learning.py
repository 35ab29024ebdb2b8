"""How the best trial learns, and from which rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from harness.evaluation.trial import ranked
from harness.model.resampling import make_sampler, sampler_name
from harness.report.blocks import Panel, bars
from harness.report.canvas import svg
from harness.report.curves import curve_title, draw_curve
from harness.report.subject import Subject, label
from harness.report.text import cell, shown_note
from harness.stats.advice import read_curve
from harness.stats.curves import Curve

MOST_BARS = 30


def learning_curves(view: Subject) -> Iterator[Panel]:
    """Plot the best single trial's learning and validation curves."""
    metric = view.problem.metric.name
    for curve in view.study.curves:
        learning = curve.kind == "learning"
        reading = read_curve(curve, metric) if learning else _read_validation_curve(curve)
        title = f"{curve_title(curve)} of {label(view.study.best_trial)}"
        note = f"{reading} Bands are one standard deviation over the folds."
        yield Panel(title, svg(draw_curve(curve, metric)), note)


def _read_validation_curve(curve: Curve) -> str:
    means = np.mean(curve.validation, axis=1)
    peak = int(means.argmax())
    best = f"{curve.parameter}={cell(curve.x[peak]) or None}"
    if np.ptp(means) <= np.std(curve.validation[peak]):
        return f"The score is best at {best}, but differs more between folds than along the curve."
    return f"The score is best at {best}."


def class_balance(view: Subject) -> Iterator[Panel]:
    """Show the training rows' classes before and after each kind of resampling."""
    problem, classes = view.problem, view.target.classes
    y, counts = problem.y[problem.train], {}
    for trial in ranked(view.study.trials):
        recipe = trial.candidate.recipe
        name = sampler_name(recipe)
        if name and name not in counts:
            counts[name] = counts_after(make_sampler(recipe, problem.context), y, len(classes))
    known = {f"after {name}": after for name, after in counts.items() if after is not None}
    if not known:
        return
    frame = pd.DataFrame({"before": np.bincount(y, minlength=len(classes))} | known, classes)
    shown = frame.nlargest(max(2, MOST_BARS // frame.shape[1]), "before")
    rows = {f"{when}, class {name}": count for when in shown for name, count in shown[when].items()}
    note = "Training rows of each class. Rows that are scored are never resampled."
    yield Panel(
        "Class balance", bars(pd.Series(rows)), note + shown_note(len(shown), len(frame), "classes")
    )


def counts_after(sampler: Any, y: np.ndarray, classes: int) -> np.ndarray | None:
    """Count each class as `sampler` aims to leave `y`; a cleaning sampler has no such aim."""
    from imblearn.utils import check_sampling_strategy

    kind = getattr(sampler, "_sampling_type", None)  # imbalanced-learn's, with no public name
    if kind not in ("over-sampling", "under-sampling"):
        return None
    counts = np.bincount(y, minlength=classes)
    for position, rows in check_sampling_strategy(sampler.sampling_strategy, y, kind).items():
        counts[position] = counts[position] + rows if kind == "over-sampling" else rows
    return counts
