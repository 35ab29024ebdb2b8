"""How the best trial learns: from more rows, with more rounds, and from resampled classes."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from harness.evaluation.trial import ranked
from harness.model.adapters import adapt
from harness.model.predictions import Predictions
from harness.model.resampling import make_sampler, sampler_name
from harness.report.blocks import Panel, bars
from harness.report.canvas import BLUE, GREY, ORANGE, new_axes, svg, whole_numbers
from harness.report.curves import curve_title, draw_curve
from harness.report.sampling import sample_rows
from harness.report.subject import Subject, label
from harness.report.text import cell, shown_note
from harness.stats.advice import read_curve
from harness.stats.curves import Curve

MOST_BARS = 30


POINTS = 12
FEWEST_ROWS, MOST_ROWS = 100, 1000


def learning_curves(view: Subject) -> Iterator[Panel]:
    """Plot the best single trial's learning and validation curves."""
    metric, best = view.problem.metric.name, view.study.best_trial
    for curve in view.study.curves:
        if curve.kind == "learning":
            note = read_curve(curve, metric, best.spread)
        else:
            note = _read_validation_curve(curve, best.spread)
        if curve.sample_rows:
            note += " All rows may favour another value; set log.curve to draw it on those."
        if len(curve.train[0]) > 1:
            note += " Bands are one standard deviation over the folds."
        yield Panel(f"{curve_title(curve)} of {label(best)}", svg(draw_curve(curve, metric)), note)


def _read_validation_curve(curve: Curve, fold_spread: float) -> str:
    means = np.mean(curve.validation, axis=1)
    peak = int(means.argmax())
    best = f"{curve.parameter}={cell(curve.x[peak]) or None}"
    if np.ptp(means) <= fold_spread:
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


def boosting_rounds(view: Subject) -> Iterator[Panel]:
    """Plot the best booster's score after each number of rounds."""
    found = view.best_model(lambda estimator: adapt(estimator).is_boosted)
    if not found:
        return
    (trial, fitted), problem = found, view.problem
    booster, classes = adapt(fitted.estimator), getattr(fitted.estimator, "classes_", None)
    rounds = booster.stage_count()
    if rounds < 2:
        return
    # Closer together at the start, where the score moves most.
    sizes = sorted({round(root**2) for root in np.linspace(1, rounds**0.5, POINTS).tolist()})
    row_seconds = trial.predict_time / len(problem.folds[-1].validation)
    count = min(MOST_ROWS, view.affordable(2 * sum(sizes) / rounds * row_seconds, FEWEST_ROWS))
    axes = new_axes("rounds", view.metric.name)
    sides = dict([("training rows", problem.folds[-1].train), view.unseen])
    for (name, every_row), colour in zip(sides.items(), (ORANGE, BLUE), strict=False):
        rows = sample_rows(problem, every_row, count)
        X = problem.X.iloc[rows]
        staged = booster.staged_responses(fitted.transformer.transform(X), sizes)
        own = (Predictions.from_responses(stage, classes, view.target) for stage in staged)
        stages = [fitted.finished(stage, X, view.target) for stage in own]
        scores = [view.metric.value(problem.score(rows, stage)) for stage in stages]
        axes.plot(sizes, scores, "o-", color=colour, label=name)
    best = booster.best_stage()
    if best is not None:
        axes.axvline(best, color=GREY, linestyle=":", label="early stop")
    whole_numbers(axes.xaxis)
    axes.legend()
    note = f"On at most {count:,} rows a line."
    yield Panel(f"Score by boosting round of {label(trial)}", svg(axes), note + view.members_note)
