"""A boosted model's score after each number of rounds."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from harness.features.components import library_of
from harness.model.predictions import Predictions
from harness.model.stages import staged_responses
from harness.model.wrappers import Renumbered
from harness.report.blocks import Panel
from harness.report.canvas import BLUE, GREY, ORANGE, new_axes, svg, whole_numbers
from harness.report.sampling import sample_rows
from harness.report.subject import Subject, label

POINTS = 12
FEWEST_ROWS, MOST_ROWS = 100, 1000


def boosting_rounds(view: Subject) -> Iterator[Panel]:
    """Plot the best booster's score after each number of rounds."""
    found = view.best_model("Boost|XGB|LGBM")
    if not found:
        return
    (trial, fitted), problem = found, view.problem
    estimator = fitted.estimator
    booster = estimator.estimator if isinstance(estimator, Renumbered) else estimator
    if (rounds := _rounds(booster)) < 2:
        return
    # Closer together at the start, where the score moves most.
    sizes = sorted({round(root**2) for root in np.linspace(1, rounds**0.5, POINTS).tolist()})
    row_seconds = trial.predict_time / len(problem.folds[-1].validation)
    count = min(MOST_ROWS, view.affordable(2 * sum(sizes) / rounds * row_seconds, FEWEST_ROWS))
    axes = new_axes("rounds", view.metric)
    sides = dict([("training rows", problem.folds[-1].train), view.unseen])
    for (name, every_row), colour in zip(sides.items(), (ORANGE, BLUE), strict=False):
        rows = sample_rows(problem, every_row, count)
        inputs = fitted.transformer.transform(problem.X.iloc[rows])
        stages = _stages(view, estimator, booster, inputs, sizes)
        scores = [problem.score(rows, stage) for stage in stages]
        axes.plot(sizes, scores, "o-", color=colour, label=name)
    if (best := getattr(booster, "best_iteration", None)) is not None:
        axes.axvline(best + 1, color=GREY, linestyle=":", label="early stop")
    whole_numbers(axes.xaxis)
    axes.legend()
    note = f"On at most {count:,} rows a line."
    yield Panel(f"Score by boosting round of {label(trial)}", svg(axes), note + view.members_note)


def _rounds(booster: Any) -> int:
    """0 for a booster inside a wrapper, such as a calibrator, that has no stages."""
    match library_of(booster):
        case "xgboost":
            return booster.get_booster().num_boosted_rounds()
        case "lightgbm":
            return booster.n_iter_
        case "catboost":
            return booster.tree_count_
    return getattr(booster, "n_iter_", 0) or len(getattr(booster, "estimators_", ()))


def _stages(
    view: Subject, estimator: Any, booster: Any, inputs: Any, sizes: list[int]
) -> list[Predictions]:
    if keyword := {"lightgbm": "num_iteration", "catboost": "ntree_end"}.get(library_of(booster)):
        staged = [_first_rounds(view, estimator, booster, inputs, {keyword: n}) for n in sizes]
    else:
        staged = staged_responses(estimator, inputs, sizes)
    return [Predictions.from_answers(answers, estimator, view.target) for answers in staged]


def _first_rounds(
    view: Subject, estimator: Any, booster: Any, inputs: Any, limit: dict[str, int]
) -> dict[str, np.ndarray]:
    if not view.target.classes:
        return {"predict": booster.predict(inputs, **limit)}
    shares = booster.predict_proba(inputs, **limit)
    return {
        "predict": np.asarray(estimator.classes_)[shares.argmax(axis=1)],
        "predict_proba": shares,
    }
