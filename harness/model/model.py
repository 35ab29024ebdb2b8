"""The model that users load: raw rows in, their own labels and named probabilities out."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from harness.data.target import Target
from harness.errors import ConfigError, InputError
from harness.features.schema import Schema
from harness.model.adapters import adapt
from harness.model.predictions import Blend, Fitted, Predictions
from harness.model.profile import Profile
from harness.model.record import TrainingRecord
from harness.model.shapley import shapley_values


@dataclass(frozen=True, repr=False)
class Model:
    schema: Schema
    target: Target
    predictor: Fitted | Blend
    id_column: str | None = None
    cutoff: float | None = None
    profile: Profile | None = None  # a study's final models have one, from format 2 on
    record: TrainingRecord | None = None  # and its registered winner has this too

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

    def answer(
        self, rows: pd.DataFrame, interval: float | None = None, explain: int = 0
    ) -> pd.DataFrame:
        """Return a table of the target, any probabilities as `p_<label>`, and what else is asked.

        Args:
            rows: The raw rows.
            interval: A level such as 0.9. It adds `low` and `high`, or for classes `set`.
            explain: How many columns to name as `reason_1`, ..., each with its `effect_1`, ...
        """
        return self.answer_conformed(self.schema.conform(rows), interval, explain)

    def answer_conformed(
        self, X: pd.DataFrame, interval: float | None = None, explain: int = 0
    ) -> pd.DataFrame:
        """Do as `answer` does, for rows that already conform to the schema."""
        predictions = self.predictions(X)
        columns = self.as_columns(predictions)
        more = self._limits(X, predictions, interval) if interval else {}
        more |= self._reasons(X, explain) if explain else {}
        columns |= {name + "_" * (name in columns): values for name, values in more.items()}
        return pd.DataFrame(columns, index=X.index)

    def require_record(self, purpose: str) -> TrainingRecord:
        """Return the training record, or raise an error that says that `purpose` needs one."""
        if self.record is None:
            raise InputError(
                f"{purpose} needs a study's registered winner, and this model carries no record "
                "of its study. If it is from harness 0.1, name it as NAME@alias or NAME/version in "
                "the store where it was trained, or repeat the study's command."
            )
        return self.record

    def _limits(self, X: pd.DataFrame, predictions: Predictions, level: float) -> dict[str, Any]:
        conformal = self.require_record("interval").conformal
        if self.target.classes:
            return {"set": conformal.sets(predictions, self.classes_, level)}
        low, high = conformal.ranges(X, predictions, self.target, level)
        return {"low": low, "high": high}

    def _reasons(self, X: pd.DataFrame, count: int) -> dict[str, Any]:
        if count < 0 or self.profile is None:
            raise ConfigError("explain needs a count of columns, and a study's final model.")
        base, effects = shapley_values(self.predictions, X, self.profile, len(self.target.classes))
        largest = np.argsort(-np.abs(effects), axis=1, kind="stable")[:, :count]
        columns: dict[str, Any] = {}
        for rank, column in enumerate(largest.T, 1):
            columns[f"reason_{rank}"] = X.columns.to_numpy()[column]
            columns[f"effect_{rank}"] = effects[np.arange(len(X)), column]
        return columns | {"base": base}

    def as_columns(self, predictions: Predictions) -> dict[str, Any]:
        """Return `predictions` in the user's labels, with any probabilities as `p_<label>`."""
        columns: dict[str, Any] = {self.target.name: self._decode(predictions)}
        if predictions.probabilities is not None:
            names = (f"p_{label}" for label in self.classes_)
            columns |= zip(names, predictions.probabilities.T.astype(float), strict=True)
        return columns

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
