"""A model whose rules are written in YAML."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from harness.errors import ConfigError
from harness.features.labels import class_position
from harness.features.steps.columns import evaluate
from harness.features.transformer import blaming
from harness.space.recipe import Context


class Rules(BaseEstimator):
    """The first rule whose `when` holds gives its `then`; a row that none fits gets `otherwise`."""

    def __init__(self, rules: Any = None, otherwise: Any = None) -> None:
        self.rules = rules
        self.otherwise = otherwise

    def set_problem(self, context: Context, key: str) -> None:
        self.key = key
        rules = list(self.rules.values() if isinstance(self.rules, dict) else self.rules or [])
        rules = [rule for rule in rules if rule is not None]
        if not rules or any(not isinstance(r, dict) or set(r) != {"when", "then"} for r in rules):
            raise ConfigError(
                f"{key}.rules must list rules such as {{when: Age < 10, then: 1}}. "
                f"Got {self.rules}."
            )
        self.conditions = [rule["when"] for rule in rules]
        self.answers = [self._answer(rule["then"], context, f"{key}.rules") for rule in rules]
        self.fallback = None
        if self.otherwise is not None:
            self.fallback = self._answer(self.otherwise, context, f"{key}.otherwise")

    def _answer(self, value: Any, context: Context, key: str) -> float:
        if context.task != "regression":
            return class_position(value, context, key)
        if not isinstance(value, int | float):
            raise ConfigError(f"{key}: the target is numeric, but '{value}' is not a number.")
        return value

    def check_columns(self, table: pd.DataFrame) -> None:
        with blaming(f"{self.key}.rules"):
            for condition in self.conditions:
                if evaluate(condition, table).dtype.kind != "b":
                    raise ConfigError(f"'{condition}' must be true or false for each row.")

    def _rule_of(self, table: pd.DataFrame) -> np.ndarray:
        """Find the first rule that holds for each row, or one past the last if none does."""
        holds = [evaluate(condition, table).to_numpy(dtype=bool) for condition in self.conditions]
        return np.select(holds, list(range(len(holds))), default=len(holds))

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return self.answers_[self._rule_of(X)]


class RuleClassifier(ClassifierMixin, Rules):
    """It is sure of its answers. Without `otherwise`, the commonest class is the fallback."""

    def fit(self, X: pd.DataFrame, y: np.ndarray, sample_weight: Any = None) -> Self:
        fallback = (
            np.bincount(y, sample_weight).argmax() if self.fallback is None else self.fallback
        )
        self.answers_ = np.array([*self.answers, fallback], dtype=int)
        self.classes_ = np.union1d(y, self.answers_)
        return self

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        return (self.predict(X)[:, None] == self.classes_).astype(np.float64)


class RuleRegressor(RegressorMixin, Rules):
    """Without `otherwise`, the mean target is the fallback."""

    def fit(self, X: pd.DataFrame, y: np.ndarray, sample_weight: Any = None) -> Self:
        fallback = np.average(y, weights=sample_weight) if self.fallback is None else self.fallback
        self.answers_ = np.array([*self.answers, fallback], dtype=float)
        return self
