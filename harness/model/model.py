"""The model that users load: raw rows in, their own labels and named probabilities out."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from harness.data.target import Target
from harness.errors import InputError
from harness.features.schema import Schema
from harness.model.adapters import adapt
from harness.model.predictions import Predictions
from harness.model.predictors import Blend, Fitted
from harness.model.profile import Profile


@dataclass(frozen=True, repr=False)
class Model:
    schema: Schema
    target: Target
    predictor: Fitted | Blend
    id_column: str | None = None
    cutoff: float | None = None
    profile: Profile | None = None  # a study's final models have one, from format 2 on

    @property
    def classes_(self) -> np.ndarray:
        """Return the labels. Those that are text are spelt as in the training file."""
        labels = [self.schema.spelt(c) if isinstance(c, str) else c for c in self.target.classes]
        return pd.Index(labels).to_numpy()

    def predict(self, rows: pd.DataFrame) -> np.ndarray:
        """Return a label or a number for each of the raw `rows`."""
        return self._decode(self.predictions(self.schema.conform(rows)))

    def predict_proba(self, rows: pd.DataFrame) -> np.ndarray:
        """Return the probabilities for raw `rows`, with a column for each label in `classes_`."""
        probabilities = self.predictions(self.schema.conform(rows)).probabilities
        if probabilities is None:
            raise InputError("This model gives no probabilities. Use predict, or calibrate it.")
        return probabilities

    def answer(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Return a table for raw `rows`: the target, then any probabilities as `p_<label>`."""
        return self.answer_conformed(self.schema.conform(rows))

    def answer_conformed(self, X: pd.DataFrame) -> pd.DataFrame:
        """Do as `answer` does, for rows that already conform to the schema."""
        predictions = self.predictions(X)
        columns: dict[str, Any] = {self.target.name: self._decode(predictions)}
        if predictions.probabilities is not None:
            names = (f"p_{label}" for label in self.classes_)
            columns |= zip(names, predictions.probabilities.T.astype(float), strict=True)
        return pd.DataFrame(columns, index=X.index)

    def predictions(self, X: pd.DataFrame) -> Predictions:
        """Predict rows that already conform to the schema."""
        return self.predictor.predictions(X, self.target).cut_at(self.cutoff)

    def _decode(self, predictions: Predictions) -> np.ndarray:
        return self.classes_[predictions.values] if self.target.classes else predictions.values

    def __repr__(self) -> str:
        predictor = self.predictor
        inner = (
            adapt(predictor.estimator).unwrapped() if isinstance(predictor, Fitted) else predictor
        )
        kind = type(inner).__name__
        return f"<Model: {kind} for '{self.target.name}' from {len(self.schema.features)} columns>"
