"""A boosted model's score after each number of rounds."""

from collections.abc import Iterator

import numpy as np

from harness.model.adapters import adapt
from harness.model.predictions import Predictions
from harness.report.blocks import Panel
from harness.report.canvas import BLUE, GREY, ORANGE, new_axes, svg, whole_numbers
from harness.report.sampling import sample_rows
from harness.report.subject import Subject, label

POINTS = 12
FEWEST_ROWS, MOST_ROWS = 100, 1000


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
