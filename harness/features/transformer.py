"""The fitted transformer: a raw table in, the estimator's input out."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_selection import RFECV

from harness.data.dataset import Dataset
from harness.data.splits import cross_fitting_folds
from harness.errors import ConfigError
from harness.features.matrix import Matrix, dense, find_scales, rescaled, rescaled_name
from harness.features.steps.adapters import OnMatrix
from harness.features.steps.auto import Auto
from harness.features.steps.base import TableStep
from harness.features.steps.encoding import Encode
from harness.features.steps.levels import Map, Rare


@contextmanager
def blaming(key: str) -> Iterator[None]:
    """Put `key` before the message of an error, as steps do not know their place in a config."""
    try:
        yield
    except (ValueError, TypeError) as error:
        raise ConfigError(f"{key}: {error}") from error


@contextmanager
def _respecting(data: Dataset | None, transformer: Any) -> Iterator[None]:
    """Lend folds that follow groups and time to an RFECV that was given none."""
    is_open = isinstance(transformer, RFECV) and transformer.cv is None
    folds = cross_fitting_folds(data, 5, 0) if data and is_open else None
    if folds:
        transformer.cv = folds
    yield
    if folds:
        transformer.cv = None


@dataclass(eq=False, repr=False)
class Features:
    """Steps on the table, an encoder, and steps on the matrix. Without one, it stays a table.

    Extreme columns are rescaled before step `rescale_at` on the matrix, or after the last.
    """

    on_table: dict[str, TableStep]
    encoder: Auto | None
    on_matrix: dict[str, OnMatrix]
    text: list[str]
    dense: bool = False
    rescale_at: int | None = None

    def fit(self, X: pd.DataFrame, y: Any) -> Self:
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: pd.DataFrame, y: Any, data: Dataset | None = None) -> Matrix:
        """Fit every step, and return the estimator's input.

        Args:
            X: The training rows.
            y: Their coded target.
            data: The same rows, with the groups and time that inner folds must respect.
        """
        text, words, word_names, vectorized = set(self.text), [], [], []
        self.indicators_: dict[str, str] = {}  # output columns that stand for a category
        for name, step in self.on_table.items():
            step.text = tuple(sorted(text))
            with blaming(f"features.{name}"):
                extra = {"data": data} if isinstance(step, Encode) else {}
                output = step.fit_transform(X, y, **extra)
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
            matrix = self.encoder.fit_transform(rest, y, text, words, data)
        self.indicators_ |= self.encoder.indicators_
        self.names_ = self.encoder.names_ + word_names
        for name, matrix_step in self._matrix_steps():
            if matrix_step is None:
                self.scales_ = find_scales(matrix, "non_negative" in self.encoder.needs)
                matrix, self.names_ = rescaled(matrix, self.scales_), list(self.names_)
                for column, scale in self.scales_.items():
                    self.names_[column] = rescaled_name(self.names_[column], *scale)
                continue
            with blaming(f"features.{name}"), _respecting(data, matrix_step.transformer):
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
        for _, matrix_step in self._matrix_steps():
            matrix = (
                matrix_step.transform(matrix) if matrix_step else rescaled(matrix, self.scales_)
            )
        return dense(matrix) if self.dense else matrix

    def _matrix_steps(self) -> list[tuple[str, OnMatrix | None]]:
        """List the steps on the matrix by name, with None where it is rescaled."""
        steps: list[tuple[str, OnMatrix | None]] = list(self.on_matrix.items())
        if self.rescale_at is not None:
            steps.insert(self.rescale_at, ("", None))
        return steps

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return np.array(self.names_, dtype=object)
