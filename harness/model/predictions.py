"""An estimator's answers for some rows, in one shape whatever the estimator."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from harness.data.target import Target

# Estimators whose `predict` is the likeliest class, so that asking again would double the work.
PREDICTS_LIKELIEST = {
    "ExtraTreesClassifier",
    "KNeighborsClassifier",
    "MLPClassifier",
    "RandomForestClassifier",
    "XGBClassifier",
}


@dataclass(frozen=True)
class Predictions:
    values: np.ndarray  # class positions, or numbers on the target's own scale
    probabilities: np.ndarray | None = None  # a column for each of the target's classes
    margins: np.ndarray | None = None  # from decision_function

    @classmethod
    def of(cls, estimator: Any, inputs: Any, target: Target) -> "Predictions":
        methods = () if target.task == "regression" else ("predict_proba", "decision_function")
        answers = {
            name: getattr(estimator, name)(inputs) for name in methods if hasattr(estimator, name)
        }
        if "predict_proba" in answers and type(estimator).__name__ in PREDICTS_LIKELIEST:
            answers["predict"] = estimator.classes_[answers["predict_proba"].argmax(axis=1)]
        else:
            answers["predict"] = estimator.predict(inputs)
        return cls.from_answers(answers, estimator, target)

    @classmethod
    def from_answers(
        cls, answers: dict[str, np.ndarray], estimator: Any, target: Target
    ) -> "Predictions":
        """From outputs by method name, widened if the training rows lacked a class."""
        values = np.ravel(answers["predict"])
        if target.task == "regression":
            return cls(target.from_fitting(values))
        probabilities, margins = answers.get("predict_proba"), answers.get("decision_function")
        seen = np.asarray(estimator.classes_, dtype=int)
        if len(seen) < len(target.classes):
            shape = (len(values), len(target.classes))
            if probabilities is not None:
                probabilities, given = np.zeros(shape), probabilities
                probabilities[:, seen] = given
            margins = None
        return cls(values.astype(np.int32), probabilities, margins)

    @classmethod
    def join(cls, parts: Sequence["Predictions"]) -> "Predictions":
        fields: Any = (
            None if any(array is None for array in arrays) else np.concatenate(arrays)
            for arrays in zip(*parts, strict=True)
        )
        return cls(*fields)

    def take(self, rows: np.ndarray | slice) -> "Predictions":
        fields: Any = (None if array is None else array[rows] for array in self)
        return Predictions(*fields)

    @property
    def evidence(self) -> np.ndarray:
        """For two classes: how strongly each row points to the positive one."""
        if self.probabilities is not None:
            return self.probabilities[:, 1]
        return self.values if self.margins is None else self.margins

    def cut_at(self, cutoff: float | None) -> "Predictions":
        if cutoff is None:
            return self
        values = (self.evidence >= cutoff).astype(np.int32)
        return Predictions(values, self.probabilities, self.margins)

    def __iter__(self) -> Iterator[Any]:
        return iter((self.values, self.probabilities, self.margins))
