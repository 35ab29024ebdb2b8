"""Running any scikit-learn transformer on some columns, or on the whole matrix."""

import warnings
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.feature_selection import RFE, SelectKBest, chi2
from sklearn.preprocessing import (
    PolynomialFeatures,
    QuantileTransformer,
    RobustScaler,
    StandardScaler,
)

from harness.errors import ConfigError
from harness.features.components import input_tags, library_of
from harness.features.matrix import Matrix, dense, fill_blanks, medians, numbers
from harness.features.steps.base import ALL_KINDS, TableStep, kind_of, require_numbers
from harness.features.steps.encoding import replace_columns

MAX_POLYNOMIAL_WIDTH = 10_000


def needs_non_negative(transformer: Any) -> bool:
    """Tell whether a `transformer` refuses negative values."""
    uses_chi2 = getattr(transformer, "score_func", None) is chi2
    return uses_chi2 or input_tags(transformer).positive_only


def takes_sparse(transformer: Any) -> bool:
    """Tell whether it takes any sparse matrix. Quantiles and mutual information take some."""
    by_information = isinstance(getattr(transformer, "score_func", None), partial)
    if by_information or isinstance(transformer, QuantileTransformer):
        return False
    return input_tags(transformer).sparse


def refuse_negative(X: Matrix, names: list[str], who: str) -> None:
    """Raise ConfigError, blaming `who`, if `X`, whose columns are `names`, has a negative value."""
    negative = np.asarray((X < 0).sum(axis=0)).ravel() > 0
    if negative.any():
        raise ConfigError(
            f"{who} cannot take negative values, which '{names[negative.argmax()]}' has. "
            "Put a min_max_scale step before it."
        )


def suit_to_input(transformer: Any, X: Matrix, names: list[str]) -> None:
    """Refuse input that cannot work, and lower sizes that these rows cannot fill.

    Args:
        transformer: An unfitted transformer, which may be changed.
        X: Its input.
        names: The names of the input's columns.
    """
    rows, width = X.shape
    if needs_non_negative(transformer):
        who = "chi-squared" if hasattr(transformer, "score_func") else type(transformer).__name__
        refuse_negative(X, names, who)
    match transformer:
        case SelectKBest(k=int(k)):
            transformer.k = min(k, width)
        case RFE(n_features_to_select=int(k)):
            transformer.n_features_to_select = min(k, width)
        case PCA(n_components=int(k)) | TruncatedSVD(n_components=int(k)):
            most = min(rows, width)  # one more than the solver for sparse input can give
            transformer.n_components = min(k, most - 1 if sparse.issparse(X) else most)
        case QuantileTransformer(n_quantiles=int(k)):
            transformer.n_quantiles = min(k, rows)
        case StandardScaler() if sparse.issparse(X):
            transformer.with_mean = False
        case RobustScaler() if sparse.issparse(X):
            transformer.with_centering = False
        case PolynomialFeatures():
            products = transformer.fit(np.zeros((1, width))).n_output_features_
            if products > MAX_POLYNOMIAL_WIDTH:
                raise ConfigError(
                    f"degree {transformer.degree} on {width} columns makes {products:,} columns, "
                    f"past the limit of {MAX_POLYNOMIAL_WIDTH:,}. Lower the degree, name a few "
                    "`columns`, or select features first."
                )


def output_names(transformer: Any, output: Matrix, names: list[str]) -> list[str]:
    """Name the columns of a `transformer`'s `output`, given the `names` of its input."""
    if isinstance(output, pd.DataFrame):
        return [str(name) for name in output.columns]
    try:
        return [str(name) for name in transformer.get_feature_names_out(names)]
    except (AttributeError, TypeError, ValueError):
        width = output.shape[1]
        prefix = type(transformer).__name__.lower()
        return names if width == len(names) else [f"{prefix}{i}" for i in range(width)]


def fit_and_transform(transformer: Any, X: Matrix, y: Any) -> Matrix:
    """Fit a `transformer` on `X` and `y`, and return its output, even if it lacks fit_transform."""
    if isinstance(transformer, SelectKBest):  # a constant column simply ranks last
        with warnings.catch_warnings(), np.errstate(divide="ignore", invalid="ignore"):
            warnings.filterwarnings("ignore", "(?s)Features .* are constant")
            return transformer.fit_transform(X, y)
    if hasattr(transformer, "fit_transform"):
        return transformer.fit_transform(X, y)
    transformer.fit(X, y)
    return transformer.transform(X)


class OnMatrix:
    """A transformer of the whole numeric matrix. The user's own gets it with column names."""

    def __init__(self, transformer: Any) -> None:
        self.transformer = transformer

    def fit_transform(self, X: Matrix, y: Any, names: list[str]) -> Matrix:
        self.names_in_ = names
        self.takes_sparse_ = takes_sparse(self.transformer)
        suit_to_input(self.transformer, X, names)
        output = fit_and_transform(self.transformer, self._input(X), y)
        self.names_ = output_names(self.transformer, output, names)
        return self._output(output)

    def transform(self, X: Matrix) -> Matrix:
        return self._output(self.transformer.transform(self._input(X)))

    def _input(self, X: Matrix) -> Matrix:
        if sparse.issparse(X) and self.takes_sparse_:
            return X
        if library_of(self.transformer) == "sklearn":
            return dense(X)
        return pd.DataFrame(dense(X), columns=self.names_in_)

    def _output(self, output: Matrix) -> Matrix:
        if sparse.issparse(output):
            return sparse.csr_matrix(output)
        return np.asarray(output, dtype=np.float64)


class OnColumns(TableStep):
    """A transformer of some columns, or of the whole table, whose output takes their place."""

    default_kinds = ALL_KINDS

    def __init__(self, transformer: Any, columns: list[str] | None) -> None:
        self.transformer = transformer
        self.columns = columns

    def fit_transform(self, table: pd.DataFrame, y: Any = None) -> pd.DataFrame:
        self.columns_ = self.choose_columns(table)
        self.fills_: np.ndarray | None = None
        if library_of(self.transformer) == "sklearn":
            self._suit(table[self.columns_])
        output = fit_and_transform(self.transformer, self._input(table), y)
        self.names_ = output_names(self.transformer, output, self.columns_)
        return self._join(table, output)

    def transform(self, table: pd.DataFrame) -> pd.DataFrame:
        return self._join(table, self.transformer.transform(self._input(table)))

    def _suit(self, chosen: pd.DataFrame) -> None:
        tags = input_tags(self.transformer)
        if all(kind_of(chosen[name]) == "numeric" for name in chosen):
            suit_to_input(self.transformer, numbers(chosen), self.columns_)
            self.fills_ = None if tags.allow_nan else medians(numbers(chosen))
        elif type(self.transformer).__name__.endswith(("Scaler", "Features", "PCA")):
            require_numbers(chosen, self.columns_)

    def _input(self, table: pd.DataFrame) -> pd.DataFrame:
        chosen = table[self.columns_]
        if self.fills_ is None:
            return chosen
        return pd.DataFrame(fill_blanks(numbers(chosen), self.fills_), columns=self.columns_)

    def _join(self, table: pd.DataFrame, output: Matrix) -> pd.DataFrame:
        values = pd.DataFrame(dense(output)).set_axis(table.index).set_axis(self.names_, axis=1)
        return replace_columns(table, self.columns_, values.infer_objects(), self.names_)
