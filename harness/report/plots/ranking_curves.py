"""ROC and precision-recall curves. With many classes, each stands against the rest."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from sklearn.metrics import auc, precision_recall_curve, roc_curve

from harness.report.blocks import Panel
from harness.report.canvas import COLOURS, GREY, legend, new_axes, svg
from harness.report.subject import Subject
from harness.report.text import cut, shorten

MOST_POINTS = 250
MOST_CLASSES = 40
MOST_VALUES = 300_000
NAMED_LINES = 6


@dataclass(frozen=True)
class Line:
    name: str
    x: np.ndarray
    y: np.ndarray
    area: float


def panels(subject: Subject) -> Iterator[Panel]:
    rankings, note = _rankings(subject)
    rankings = {name: pair for name, pair in rankings.items() if 0 < pair[0].mean() < 1}
    if not rankings:
        return
    binary = subject.target.task == "binary"
    axes = new_axes("false positive rate", "true positive rate")
    axes.plot([0, 1], [0, 1], ":", color=GREY)
    _draw(axes, [roc(name, *pair) for name, pair in rankings.items()], binary, "lower right")
    yield Panel("ROC curve", svg(axes), f"{note} Areas are in brackets.")

    axes = new_axes("recall", "precision")
    if binary:
        axes.axhline(subject.out_of_fold.y.mean(), linestyle=":", color=GREY)
    lines = [precision_recall(name, *pair) for name, pair in rankings.items()]
    _draw(axes, lines, binary, "lower left")
    yield Panel("Precision-recall curve", svg(axes), f"{note} Average precision is in brackets.")


def roc(name: str, positive: np.ndarray, evidence: np.ndarray) -> Line:
    false, true, _ = roc_curve(positive, evidence)
    return Line(name, false, true, auc(false, true))


def precision_recall(name: str, positive: np.ndarray, evidence: np.ndarray) -> Line:
    precision, recall, _ = precision_recall_curve(positive, evidence, drop_intermediate=True)
    return Line(name, recall, precision, -float(np.diff(recall) @ precision[:-1]))


def _rankings(subject: Subject) -> tuple[dict[str, tuple[np.ndarray, np.ndarray]], str]:
    """For each line, which rows are positive and the evidence for that; and a note."""
    classes, whole = subject.target.classes, subject.out_of_fold
    if whole.predictions.probabilities is None and whole.predictions.margins is None:
        return {}, ""
    if len(classes) == 2:
        sides = [subject.thinned(judged) for judged in (whole, subject.holdout) if judged]
        note = f"{whole.describe(len(sides[0].y))} The positive class is {classes[1]}."
        return {side.name: (side.y == 1, side.predictions.evidence) for side in sides}, note
    common = np.argsort(-np.bincount(whole.y), kind="stable")[:MOST_CLASSES]
    judged = subject.thinned(whole, MOST_VALUES // len(common))
    kept = judged.predictions
    scores = np.asarray(kept.margins if kept.probabilities is None else kept.probabilities)
    note = f"{whole.describe(len(judged.y))} Each class against the rest"
    note += f"; the {NAMED_LINES} weakest are named." if len(common) > NAMED_LINES else "."
    note += cut(len(common), len(classes), "classes, the commonest")
    return {str(classes[c]): (judged.y == c, scores[:, c]) for c in common}, note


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
    """Evenly along the line, so that corners survive."""
    walked = np.append(0, np.cumsum(np.abs(np.diff(line.x)) + np.abs(np.diff(line.y))))
    kept = np.unique(np.searchsorted(walked, np.linspace(0, walked[-1], MOST_POINTS)))
    return line.x[kept], line.y[kept]
