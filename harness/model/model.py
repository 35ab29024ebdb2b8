"""The model that users load: raw rows in, their own labels and named probabilities out."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from harness.data.target import Target
from harness.errors import InputError
from harness.features.schema import Schema
from harness.model.predictions import Predictions
from harness.model.predictors import Blend, Fitted


@dataclass(frozen=True, repr=False)
class Model:
    schema: Schema
    target: Target
    predictor: Fitted | Blend
    id_column: str | None = None
    cutoff: float | None = None

    @property
    def classes_(self) -> np.ndarray:
        return self.target.decode(np.arange(len(self.target.classes)))

    def predict(self, rows: pd.DataFrame) -> np.ndarray:
        return self.target.decode(self.predictions(self.schema.conform(rows)).values)

    def predict_proba(self, rows: pd.DataFrame) -> np.ndarray:
        """One column for each label in `classes_`."""
        probabilities = self.predictions(self.schema.conform(rows)).probabilities
        if probabilities is None:
            raise InputError("This model gives no probabilities. Use predict, or calibrate it.")
        return probabilities

    def answer(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The target column, then `p_<label>` for each class if the model has probabilities."""
        predictions = self.predictions(self.schema.conform(rows))
        columns: dict[str, Any] = {self.target.name: self.target.decode(predictions.values)}
        if predictions.probabilities is not None:
            names = (f"p_{label}" for label in self.target.classes)
            columns |= zip(names, predictions.probabilities.T.astype(float), strict=True)
        return pd.DataFrame(columns, index=rows.index)

    def predictions(self, X: pd.DataFrame) -> Predictions:
        """For rows that already conform to the schema."""
        return self.predictor.predictions(X, self.target).cut_at(self.cutoff)

    def __repr__(self) -> str:
        predictor = self.predictor
        kind = type(predictor.estimator if isinstance(predictor, Fitted) else predictor).__name__
        return f"<Model: {kind} for '{self.target.name}' from {len(self.schema.features)} columns>"
