"""How alike the models' out-of-fold predictions are."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from harness.evaluation.trial import Trial
from harness.model.predictors import opinion
from harness.report.blocks import Panel, correlation_map, is_wide
from harness.report.subject import Subject, label
from harness.report.text import cut

MOST_MODELS = 24
MOST_VALUES = 50_000


def panels(subject: Subject) -> Iterator[Panel]:
    study = subject.study
    trials = subject.leaders if len(subject.leaders) > 1 else study.members(study.winner)
    if len(trials) < 2:
        return
    opinions = pd.DataFrame({label(t): _opinions(subject, t) for t in trials[:MOST_MODELS]})
    matrix = opinions.corr()
    lowest = matrix.min().min()
    note = "Correlation of out-of-fold predictions: models that differ gain most from an ensemble."
    if len(opinions) == MOST_VALUES:
        note += f" From the first {MOST_VALUES:,} values."
    note += cut(len(matrix), len(trials), "models")
    body = correlation_map(matrix, 0.1 + 0.8 * (matrix - lowest) / (1 - lowest + 1e-9))
    yield Panel("How alike the models are", body, note, is_wide(matrix))


def _opinions(subject: Subject, trial: Trial) -> np.ndarray:
    parts: list[np.ndarray] = []
    for fold in range(len(trial.results)):
        kept = subject.study.kept.predictions(trial.candidate, fold).take(slice(MOST_VALUES))
        values = opinion(kept, subject.target)
        parts.append(values[:, 1] if subject.target.task == "binary" else values.ravel())
        if sum(map(len, parts)) >= MOST_VALUES:
            break
    return np.concatenate(parts)[:MOST_VALUES]
