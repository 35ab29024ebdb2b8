"""How much say each member has in each ensemble."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from harness.report.blocks import Panel, bars
from harness.report.subject import Subject, label


def panels(subject: Subject) -> Iterator[Panel]:
    study = subject.study
    for trial in study.ensembles:
        entry, names = trial.candidate.recipe.model, [label(t) for t in study.members(trial)]
        if entry["weights"]:
            weights = np.divide(entry["weights"], sum(entry["weights"]))
            note = "Shares of the vote."
        elif trial == study.winner:
            stacker = subject.model.predictor.combiner.estimator  # type: ignore[union-attr]
            weights, note = _by_member(stacker.coef_, len(names))
        else:
            continue
        ordered = pd.Series(weights, names).sort_values(ascending=False)
        yield Panel(f"Ensemble weights: {entry['method']}", bars(ordered), note)


def _by_member(coefficients: np.ndarray, members: int) -> tuple[np.ndarray, str]:
    if coefficients.size == members:
        return coefficients.ravel(), "Coefficients of the stacking model."
    sizes = np.abs(coefficients).reshape(len(coefficients), members, -1).mean(axis=(0, 2))
    return sizes, "Mean size of each member's coefficients in the stacking model."
