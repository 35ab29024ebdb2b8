"""The importances or coefficients that a model keeps itself, for the features it was given."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from harness.features.matrix import dense
from harness.report.blocks import Panel, bars
from harness.report.subject import Subject, label
from harness.report.text import cut

MOST_BARS = 15


def panels(subject: Subject) -> Iterator[Panel]:
    for trial, fitted in subject.members:
        if found := _importances(fitted.estimator):
            values, note = found
            weights = pd.Series(values, fitted.transformer.get_feature_names_out())
            top = weights.sort_values(key=abs, ascending=False).head(MOST_BARS)
            note += cut(MOST_BARS, len(weights), "features") + subject.stand_in
            yield Panel(f"Own importance of {label(trial)}", bars(top), note)
            return


def _importances(estimator: Any) -> tuple[np.ndarray, str] | None:
    if (shares := getattr(estimator, "feature_importances_", None)) is not None:
        return shares, "As the model counts it, on its training rows, by encoded feature."
    if (coefficients := getattr(estimator, "coef_", None)) is not None:
        rows = np.atleast_2d(dense(coefficients))
        if len(rows) == 1:
            return rows[0], "Coefficients of the encoded features; orange ones are negative."
        return np.abs(rows).mean(axis=0), "Mean size of each encoded feature's coefficients."
    inner = getattr(estimator, "regressor_", None) or getattr(estimator, "estimator", None)
    return None if inner is None else _importances(inner)  # behind a calibrator or a scaler
