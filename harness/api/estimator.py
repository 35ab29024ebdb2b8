"""A study's model as a scikit-learn estimator."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import ClassifierTags, RegressorTags, Tags
from sklearn.utils.metaestimators import available_if

from harness.data.dataset import Dataset
from harness.errors import DataError, InputError
from harness.features.labels import position_of
from harness.model import build
from harness.model.model import Model, pickled, unpickled
from harness.model.predictions import Blend, Fitted, Predictions
from harness.model.trend import find_trend


def _gives(method: str) -> Any:
    """Return a check of whether the model has the answers of this `method`."""

    def check(estimator: "Estimator") -> bool:
        predictor = estimator.model.predictor
        if not estimator.model.target.classes:
            return False
        if isinstance(predictor, Blend):
            return method == "predict_proba"
        return hasattr(predictor.estimator, method)

    return check


class Estimator(BaseEstimator):
    """A model that takes raw rows, and that scikit-learn's tools accept.

    `fit` learns the feature steps and the estimators afresh. What the study chose stays: each
    column's kind, the parameters, an ensemble's weights and the cutoff.

    Args:
        model: The fitted model. Its other attributes are this object's too.
    """

    def __init__(self, model: Model) -> None:
        self.model = model
        self._is_fitted = True

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the study's winner on other rows.

        Args:
            X: Raw rows; in time order, if the study's were split by time.
            y: Their labels or numbers.
            sample_weight: The weight of each row.
        """
        features, coded = self.model.schema.conform(self._table(X)), self._coded(y)
        if len(features) != len(coded):
            raise DataError(f"X has {len(features):,} rows, but y has {len(coded):,}.")
        weights = None if sample_weight is None else np.asarray(sample_weight, dtype=float)
        data = Dataset(features.reset_index(drop=True), coded, weights)
        model = self.model
        # What described the old rows, or the old fit's errors, no longer holds.
        predictor = self._refitted(model.predictor, data)
        self.model = Model(model.schema, model.target, predictor, model.id_column, model.cutoff)
        self._is_fitted = True
        return self

    def predict(self, rows: Any) -> np.ndarray:
        """Return a label or a number for each of the raw `rows`."""
        return self._fitted().predict(self._table(rows))

    @available_if(_gives("predict_proba"))
    def predict_proba(self, rows: Any) -> np.ndarray:
        """Return the probabilities for raw `rows`, with a column for each label in `classes_`."""
        return self._fitted().predict_proba(self._table(rows))[:, self._order]

    @available_if(_gives("decision_function"))
    def decision_function(self, rows: Any) -> np.ndarray:
        """Return the estimator's scores for raw `rows`; with two classes, for the second."""
        margins = self._predictions(rows).margins
        if margins is None:
            raise InputError("This model's training rows lacked a class, so it has no margins.")
        if margins.ndim > 1:
            return margins[:, self._order]
        return -margins if self._order[0] else margins

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy, or R² for a number, on the rows `X` whose target is `y`."""
        metric = accuracy_score if self.model.target.classes else r2_score
        return metric(self._coded(y), self._predictions(X).values, sample_weight=sample_weight)

    @property
    def classes_(self) -> np.ndarray:
        """Return the labels, sorted as scikit-learn expects."""
        if not self.model.target.classes:
            raise AttributeError("A model of a number has no classes_.")
        return self.model.classes_[self._order]

    @property
    def feature_names_in_(self) -> np.ndarray:
        return np.array(self.model.schema.features, dtype=object)

    @property
    def n_features_in_(self) -> int:
        return len(self.model.schema.features)

    @property
    def _order(self) -> np.ndarray:
        return np.argsort(self.model.classes_)

    def _fitted(self) -> Model:
        if not self._is_fitted:
            raise NotFittedError("This clone is not fitted yet. Call fit first.")
        return self.model

    def _predictions(self, rows: Any) -> Predictions:
        return self._fitted().predictions(self.model.schema.conform(self._table(rows)))

    def _table(self, rows: Any) -> pd.DataFrame:
        if isinstance(rows, pd.DataFrame):
            return rows
        features = self.model.schema.features
        if np.shape(rows)[1:] != (len(features),):
            raise DataError(f"Give a DataFrame, or an array of the {len(features)} features.")
        return pd.DataFrame(rows, columns=features)

    def _coded(self, y: Any) -> np.ndarray:
        values, classes = pd.Series(np.ravel(y)), self.model.classes_
        if values.hasnans:
            raise DataError("y has blanks. Leave those rows out.")
        if not self.model.target.classes:
            return values.to_numpy(float)
        codes, labels = pd.factorize(values)
        positions = [position_of(label, classes) for label in labels]
        if None in positions:
            unknown = labels[positions.index(None)]
            raise DataError(f"y holds '{unknown}', which the study never met. Run a new study.")
        return np.array(positions)[codes]

    def _refitted(self, predictor: Fitted | Blend, data: Dataset) -> Fitted | Blend:
        if isinstance(predictor, Blend):
            members = tuple(self._refitted(member, data) for member in predictor.members)
            return replace(predictor, members=members)
        if predictor.blueprint is None:
            raise InputError("This model is from harness 0.1.0, and cannot be fitted again.")
        recipe, context = predictor.blueprint.recipe, predictor.blueprint.context
        y, trend = self.model.target.for_fitting(data.y), predictor.trend
        trend = trend and find_trend(data.X, y, trend.column, data.weights)
        time = np.arange(len(data)) if context.ordered else None
        data = replace(data, y=y - trend.at(data.X) if trend else y, time=time)
        prepared = build.prepare(recipe, context, data)
        estimator = build.fit_estimator(recipe, context, prepared)
        return replace(
            predictor, transformer=prepared.transformer, estimator=estimator, trend=trend
        )

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return no parameters: the study has chosen them."""
        return {}

    def __sklearn_clone__(self) -> Self:
        unfitted = type(self)(self.model)
        unfitted._is_fitted = False
        return unfitted

    def __sklearn_is_fitted__(self) -> bool:
        return self._is_fitted

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.target_tags.required = True
        if self.model.target.classes:
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        else:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        return tags

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "model" or hasattr(type(self), name):
            raise AttributeError(f"This model has no {name}.")
        return getattr(self._fitted(), name)

    def __getstate__(self) -> dict[str, Any]:
        """Pickle the model as a store does, so that `pickle` and `joblib` take any class in it."""
        return super().__getstate__() | {"model": pickled(self.model)[0]}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state | {"model": unpickled(state["model"])})

    def __repr__(self, *_: Any) -> str:
        return repr(self.model)
