"""How well probabilities and margins rank the rows, and where to cut them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from sklearn.calibration import calibration_curve
from sklearn.metrics import auc, precision_recall_curve, roc_curve

from harness.report.blocks import Panel
from harness.report.canvas import BLUE, COLOURS, GREY, legend, new_axes, svg
from harness.report.subject import Subject
from harness.report.text import shorten, shown_note

MOST_POINTS = 250
MOST_CLASSES = 40
MOST_VALUES = 300_000
NAMED_LINES = 6
CALIBRATION_BINS = 10
CUTOFFS = 101


@dataclass(frozen=True)
class Line:
    name: str
    x: np.ndarray
    y: np.ndarray
    area: float


def ranking_curves(view: Subject) -> Iterator[Panel]:
    """Plot ROC and precision-recall curves. Of many classes, each stands against the rest."""
    rankings, note = _rankings(view)
    rankings = {name: pair for name, pair in rankings.items() if 0 < pair[0].mean() < 1}
    if not rankings:
        return
    binary = view.target.task == "binary"
    axes = new_axes("false positive rate", "true positive rate")
    axes.plot([0, 1], [0, 1], ":", color=GREY)
    _draw(axes, [_roc(name, *pair) for name, pair in rankings.items()], binary, "lower right")
    yield Panel("ROC curve", svg(axes), f"{note} Areas are in brackets.")

    axes = new_axes("recall", "precision")
    if binary:
        axes.axhline(view.out_of_fold.y.mean(), linestyle=":", color=GREY)
    lines = [_precision_recall(name, *pair) for name, pair in rankings.items()]
    _draw(axes, lines, binary, "lower left")
    yield Panel("Precision-recall curve", svg(axes), f"{note} Average precision is in brackets.")


def _roc(name: str, positive: np.ndarray, evidence: np.ndarray) -> Line:
    false, true, _ = roc_curve(positive, evidence)
    return Line(name, false, true, auc(false, true))


def _precision_recall(name: str, positive: np.ndarray, evidence: np.ndarray) -> Line:
    precision, recall, _ = precision_recall_curve(positive, evidence, drop_intermediate=True)
    return Line(name, recall, precision, -float(np.diff(recall) @ precision[:-1]))


def _rankings(view: Subject) -> tuple[dict[str, tuple[np.ndarray, np.ndarray]], str]:
    """Find for each line which rows are positive and the evidence for that; add a note."""
    classes, whole = view.target.classes, view.out_of_fold
    if whole.predictions.probabilities is None and whole.predictions.margins is None:
        return {}, ""
    if len(classes) == 2:
        sides = [view.sample_of(scored) for scored in (whole, view.holdout) if scored]
        note = f"{whole.describe(len(sides[0].y))} The positive class is {classes[1]}."
        return {side.name: (side.y == 1, side.predictions.evidence) for side in sides}, note
    common = np.argsort(-np.bincount(whole.y), kind="stable")[:MOST_CLASSES]
    scored = view.sample_of(whole, MOST_VALUES // len(common))
    predictions = scored.predictions
    scores = np.asarray(
        predictions.margins if predictions.probabilities is None else predictions.probabilities
    )
    note = f"{whole.describe(len(scored.y))} Each class against the rest"
    note += f"; the {NAMED_LINES} weakest are named." if len(common) > NAMED_LINES else "."
    note += shown_note(len(common), len(classes), "classes, the commonest")
    return {str(classes[c]): (scored.y == c, scores[:, c]) for c in common}, note


def _draw(axes: Axes, lines: list[Line], in_order: bool, corner: str) -> None:
    lines = lines if in_order else sorted(lines, key=lambda line: line.area)
    for line in lines[NAMED_LINES:]:
        axes.plot(*_fewer_points(line), color=GREY, linewidth=0.6, alpha=0.5)
    named = list(zip(lines[:NAMED_LINES], COLOURS, strict=False))
    handles = [axes.plot(*_fewer_points(line), color=colour)[0] for line, colour in named]
    names = [f"{shorten(line.name, 16)} ({line.area:.3f})" for line, _ in named]
    legend(axes, handles, names, loc=corner)
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))


def _fewer_points(line: Line) -> tuple[np.ndarray, np.ndarray]:
    """Keep points at even steps along the line, so that corners survive."""
    walked = np.append(0, np.cumsum(np.abs(np.diff(line.x)) + np.abs(np.diff(line.y))))
    chosen = np.unique(np.searchsorted(walked, np.linspace(0, walked[-1], MOST_POINTS)))
    return line.x[chosen], line.y[chosen]


def calibration(view: Subject) -> Iterator[Panel]:
    """Plot how often predicted probabilities come true."""
    scored = view.out_of_fold
    probabilities = scored.predictions.probabilities
    if probabilities is None:
        return
    if view.target.task == "binary":
        claimed, true = probabilities[:, 1], scored.y == 1
        axes = new_axes(f"probability of {view.target.classes[1]}", "share that came true")
    else:
        claimed, true = probabilities.max(axis=1), scored.y == probabilities.argmax(axis=1)
        axes = new_axes("probability of the likeliest class", "share that came true")
    claimed = claimed.clip(0, 1)
    observed, predicted = calibration_curve(true, claimed, n_bins=CALIBRATION_BINS, pos_label=True)
    sizes = np.bincount(np.searchsorted(np.linspace(0, 1, CALIBRATION_BINS + 1)[1:-1], claimed))
    axes.plot([0, 1], [0, 1], ":", color=GREY)
    axes.plot(predicted, observed, color=BLUE, linewidth=1)
    axes.scatter(predicted, observed, 6 + 300 * sizes[sizes > 0] / len(claimed), color=BLUE)
    note = "On the diagonal, probabilities mean what they say. Larger dots hold more rows."
    yield Panel("Calibration", svg(axes), f"{scored.describe()} {note}")


def cutoff_curve(view: Subject) -> Iterator[Panel]:
    """Plot what each cutoff between two classes would give."""
    scored = view.out_of_fold
    predictions, by_margin = scored.predictions, scored.predictions.probabilities is None
    if view.target.task != "binary" or (by_margin and predictions.margins is None):
        return
    ends = (predictions.evidence.min(), predictions.evidence.max()) if by_margin else (0, 1)
    rates = rates_at(np.linspace(ends[0], ends[1], CUTOFFS), scored.y == 1, predictions.evidence)
    used = view.model.cutoff
    if used is None:
        used = 0 if by_margin else 0.5
    axes = new_axes(f"cutoff on the {'margin' if by_margin else 'probability'}", "rate")
    for name, column in rates.items():
        axes.plot(rates.index, column, label=name)
    axes.axvline(used, color=GREY, linestyle=":")
    axes.set_ylim(-0.02, 1.02)
    axes.legend(loc="lower center", ncols=2)
    note = f"{scored.describe()} The dotted line is the cutoff in use; threshold= moves it."
    yield Panel("Cutoff curve", svg(axes), note)


def rates_at(cutoffs: np.ndarray, positive: np.ndarray, evidence: np.ndarray) -> pd.DataFrame:
    """Tabulate the rates at each of `cutoffs` on `evidence`, given which rows are `positive`."""
    missed, passed = (np.searchsorted(np.sort(evidence[s]), cutoffs) for s in (positive, ~positive))
    found = pd.Series(positive.sum() - missed, cutoffs)
    alarms = (~positive).sum() - passed
    rates = {"sensitivity": found / positive.sum(), "specificity": passed / (~positive).sum()}
    rates["precision"] = found / (found + alarms)
    rates["F1"] = 2 * found / (2 * found + alarms + missed)
    return pd.DataFrame(rates)
