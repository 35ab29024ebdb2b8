"""From a column's frozen vectors to a model's input. What this learns, it learns in the fold."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA

from harness.features.media.encoder import Encoder, carrying

# A column's vector weighs as much as this many standardised numbers, however long it is. The
# usual ranges of C and gamma then suit it, and it does not drown the table's other columns.
WEIGHT = 30
COMPONENTS = 32


def vectors_of(column: pd.Series, encoder: Encoder) -> np.ndarray:
    """Stack the vectors of a column's filled cells, encoding any that come without one."""
    cells = carrying(column.dropna().tolist()).tolist()
    encoder.encode(cells)
    key = encoder.key
    return np.array([cell.vectors[key] for cell in cells], dtype=np.float64)


class Vectors:
    """Centres and scales a column's vectors, and for trees keeps their principal components.

    Args:
        encoders: Whose vectors to put side by side.
        needs: What the model needs of its input.
        seed: For the principal components.
    """

    def __init__(self, encoders: Sequence[Encoder], needs: Collection[str], seed: int) -> None:
        self.encoders = tuple(encoders)
        self.reduces = "scaled" not in needs and "unreduced" not in needs
        self.non_negative = "non_negative" in needs
        self.seed = seed

    def fit_transform(self, column: pd.Series) -> np.ndarray:
        parts = [vectors_of(column, encoder) for encoder in self.encoders]
        self.centre_ = np.concatenate([part.mean(axis=0) for part in parts])
        weights = np.array([1.0 if encoder.model else 0.2 for encoder in self.encoders])
        weights *= WEIGHT / weights.sum()
        self.scale_ = np.concatenate([_scale(*pair) for pair in zip(parts, weights, strict=True)])
        values = (np.hstack(parts) - self.centre_) * self.scale_
        self.axes_ = None
        if self.reduces and values.any():
            pca = PCA(min(COMPONENTS, *values.shape), svd_solver="randomized")
            self.axes_ = pca.set_params(random_state=self.seed).fit(values).components_.T
            values = values @ self.axes_
        self.lowest_ = values.min(axis=0) if self.non_negative else None
        self.flags_blanks_ = bool(column.hasnans)
        noun = "feature" if self.axes_ is None else "component"
        self.names_ = [f"{column.name} ({noun} {i})" for i in range(values.shape[1])]
        self.names_ += [f"{column.name}_missing"] * self.flags_blanks_
        return self._finish(values, column)

    def transform(self, column: pd.Series) -> np.ndarray:
        values = np.hstack([vectors_of(column, encoder) for encoder in self.encoders])
        values = (values.reshape(-1, len(self.centre_)) - self.centre_) * self.scale_
        return self._finish(values if self.axes_ is None else values @ self.axes_, column)

    def _finish(self, filled: np.ndarray, column: pd.Series) -> np.ndarray:
        """Give blank cells the mean vector, and a flag if training had any."""
        blank, values = column.isna().to_numpy(), filled
        if blank.any():
            values = np.zeros((len(column), filled.shape[1]))
            values[~blank] = filled
        if self.lowest_ is not None:
            values = np.maximum(values - self.lowest_, 0)
        return np.column_stack([values, blank]) if self.flags_blanks_ else values


def _scale(part: np.ndarray, weight: float) -> np.ndarray:
    """Return factors that give `part` a total variance of `weight`.

    They standardise only halfway: a few wild dimensions are tamed, and nearly constant ones,
    such as a picture's corners, are not blown up.
    """
    variances = part.var(axis=0)
    if not np.ptp(part, axis=0).any():
        return np.zeros(len(variances))
    squares = 1 / (variances + variances.mean())
    return np.sqrt(squares * weight / (variances @ squares))
