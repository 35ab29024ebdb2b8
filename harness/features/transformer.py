"""The fitted transformer: a raw table in, the estimator's input out."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from harness.errors import ConfigError
from harness.features.matrix import Matrix, dense
from harness.features.steps.adapters import OnMatrix
from harness.features.steps.auto import Auto
from harness.features.steps.base import TableStep
from harness.features.steps.levels import Map, Rare


@contextmanager
def blaming(key: str) -> Iterator[None]:
    """Put `key` before the message of an error, as steps do not know their place in a config."""
    try:
        yield
    except (ValueError, TypeError) as error:
        raise ConfigError(f"{key}: {error}") from error


class Features:
    """Steps on the table, an encoder, and steps on the matrix. Without one, it stays a table."""

    def __init__(
        self,
        on_table: dict[str, TableStep],
        encoder: Auto | None,
        on_matrix: dict[str, OnMatrix],
        text: list[str],
        dense: bool = False,
    ) -> None:
        self.on_table = on_table
        self.encoder = encoder
        self.on_matrix = on_matrix
        self.text = text
        self.dense = dense

    def fit(self, X: pd.DataFrame, y: Any) -> Self:
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: pd.DataFrame, y: Any) -> Matrix:
        text, words, word_names, vectorized = set(self.text), [], [], []
        self.indicators_: dict[str, str] = {}  # output columns that stand for a category
        for name, step in self.on_table.items():
            step.text = tuple(sorted(text))
            with blaming(f"features.{name}"):
                output = step.fit_transform(X, y)
            if sparse.issparse(output):
                words.append(output)
                word_names += step.names_
                vectorized += step.columns_
            else:
                X = output
            if isinstance(step, Map | Rare):
                text -= set(step.columns_)
            text.discard(getattr(step, "into", ""))
            self.indicators_ |= step.indicators()
        if self.encoder is None:
            self.names_ = list(X.columns)
            return X

        with blaming("features"):
            rest = X.drop(columns=vectorized, errors="ignore") if vectorized else X
            matrix = self.encoder.fit_transform(rest, y, text, words)
        self.indicators_ |= self.encoder.indicators_
        self.names_ = self.encoder.names_ + word_names
        for name, matrix_step in self.on_matrix.items():
            with blaming(f"features.{name}"):
                matrix = matrix_step.fit_transform(matrix, y, self.names_)
            self.names_ = matrix_step.names_
        return dense(matrix) if self.dense else matrix

    def transform(self, X: pd.DataFrame) -> Matrix:
        words = []
        for step in self.on_table.values():
            output = step.transform(X)
            if sparse.issparse(output):
                words.append(output)
            else:
                X = output
        if self.encoder is None:
            return X
        matrix = self.encoder.transform(X, words)
        for matrix_step in self.on_matrix.values():
            matrix = matrix_step.transform(matrix)
        return dense(matrix) if self.dense else matrix

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return np.array(self.names_, dtype=object)
