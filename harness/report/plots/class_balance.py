"""The classes of the training rows, before and after each kind of resampling that was tried."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from harness.evaluation.trial import ranked
from harness.model.resampling import make_sampler, sampler_name
from harness.report.blocks import Panel, bars
from harness.report.subject import Subject
from harness.report.text import cut

MOST_BARS = 30


def panels(subject: Subject) -> Iterator[Panel]:
    problem, classes = subject.problem, subject.target.classes
    y, counts = problem.y[problem.train], {}
    for trial in ranked(subject.study.trials):
        recipe = trial.candidate.recipe
        if (name := sampler_name(recipe)) and name not in counts:
            counts[name] = counts_after(make_sampler(recipe, problem.context), y, len(classes))
    known = {f"after {name}": after for name, after in counts.items() if after is not None}
    if not known:
        return
    frame = pd.DataFrame({"before": np.bincount(y, minlength=len(classes))} | known, classes)
    shown = frame.nlargest(max(2, MOST_BARS // frame.shape[1]), "before")
    rows = {f"{when}, class {name}": count for when in shown for name, count in shown[when].items()}
    note = "Training rows of each class. Rows that are scored are never resampled."
    yield Panel(
        "Class balance", bars(pd.Series(rows)), note + cut(len(shown), len(frame), "classes")
    )


def counts_after(sampler: Any, y: np.ndarray, classes: int) -> np.ndarray | None:
    """What the sampler aims for, without running it. None if it cleans, and so has no aim."""
    from imblearn.utils import check_sampling_strategy

    kind = getattr(sampler, "_sampling_type", None)  # imbalanced-learn's, with no public name
    if kind not in ("over-sampling", "under-sampling"):
        return None
    counts = np.bincount(y, minlength=classes)
    for position, rows in check_sampling_strategy(sampler.sampling_strategy, y, kind).items():
        counts[position] = counts[position] + rows if kind == "over-sampling" else rows
    return counts
