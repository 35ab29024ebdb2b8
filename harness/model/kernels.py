"""The linear algebra of kernel ridge regression, in time that grows about as the rows do."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import LinAlgError, cholesky, solve_triangular

BLOCK = 64  # rows at a time, so that their distances stay in the processor's cache
OVERLAP = 0.57  # the share of a table's rows that each of its two halves learns from
MEASURED_ROWS = 400
NEAREST = 1e-5  # a smaller distance would be mostly rounding error, which varies by batch
GRADIENT_ROWS, GRADIENT_OUTPUTS = 800, 6


class Rows(NamedTuple):
    """Training rows. Those that are `held` come last, and are predicted from the others too."""

    X: np.ndarray
    Y: np.ndarray  # a column for each output
    weights: np.ndarray
    held: np.ndarray

    def take(self, rows: np.ndarray) -> "Rows":
        return Rows(*(array[rows] for array in self))


@dataclass(frozen=True)
class Kernel:
    """Matérn's kernel of a Mahalanobis distance: Laplace's if `nu` is 0.5, smoother if 1.5."""

    matrix: np.ndarray  # of the distance, or only its diagonal
    nu: float

    def times(self, X: np.ndarray) -> np.ndarray:
        return X * self.matrix if self.matrix.ndim == 1 else X @ self.matrix

    def norms(self, X: np.ndarray) -> np.ndarray:
        return (self.times(X) * X).sum(axis=1)

    def distances(self, X: np.ndarray, Z: np.ndarray, norms: np.ndarray, dtype: type) -> np.ndarray:
        """Return the distance of each row of `X` from each of `Z`, which has these `norms`."""
        # One product gives |x|² - 2 x·z + |z|². In single precision, near rows would be lost.
        left = np.column_stack([-2 * self.times(X), self.norms(X), np.ones(len(X))])
        right = np.column_stack([Z, np.ones(len(Z)), norms]).T
        out: np.ndarray = np.empty((len(X), len(Z)), dtype)
        for first in range(0, len(X), BLOCK):
            block = out[first : first + BLOCK]
            np.maximum(left[first : first + BLOCK] @ right, NEAREST**2, out=block)
            np.sqrt(block, out=block)
        return out

    def at(self, distances: np.ndarray) -> np.ndarray:
        """Turn `distances` into the kernel's values, in place."""
        factor = 1 + distances if self.nu > 1 else None
        np.exp(np.negative(distances, out=distances), out=distances)
        return distances if factor is None else np.multiply(distances, factor, out=distances)

    def among(self, X: np.ndarray) -> np.ndarray:
        return self.at(self.distances(X, X, self.norms(X), np.float32))

    def scaled(self, X: np.ndarray, bandwidth: float) -> Self:
        """Rescale the distance, so that `bandwidth` times its median among `X` is 1."""
        X = X[:MEASURED_ROWS]
        apart = self.distances(X, X, self.norms(X), float)
        apart = apart[apart > max(10 * NEAREST, 1e-4 * apart.max())]
        usual = np.median(apart) if len(apart) else 1.0
        return replace(self, matrix=self.matrix / (bandwidth * usual) ** 2)

    def gradients(self, X: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        """Return, at some of the rows `X`, the gradients of the fit with these `coefficients`."""
        if coefficients.shape[1] > GRADIENT_OUTPUTS:  # random mixtures of them will do
            shape = coefficients.shape[1], GRADIENT_OUTPUTS
            coefficients = (
                coefficients @ np.linalg.qr(np.random.default_rng(0).normal(size=shape))[0]
            )
        at, coefficients = X[:GRADIENT_ROWS], coefficients.astype(np.float32)
        apart = self.distances(at, X, self.norms(X), np.float32)
        slopes = np.exp(-apart)
        if self.nu < 1:  # Laplace's has a kink at each row, which is left out
            slopes /= np.where(apart < 10 * NEAREST, np.inf, apart)
        parts = [(slopes @ c)[:, None] * at - slopes @ (c[:, None] * X) for c in coefficients.T]
        return self.times(np.vstack(parts))


class Solution(NamedTuple):
    coefficients: np.ndarray
    without_held: np.ndarray  # the coefficients of a fit to the other rows alone
    residuals: np.ndarray  # of the held rows, from that fit


def solve(similarities: np.ndarray, rows: Rows, alpha: float) -> Solution:
    """Solve the ridge system of `rows`, given their `similarities` and the penalty `alpha`.

    A Cholesky factor begins with the factor of the first rows, so the held ones cost no more.
    """
    system = similarities.copy()
    system[np.diag_indices_from(system)] += alpha / rows.weights
    try:
        factor = cholesky(system.T, lower=True, overwrite_a=True, check_finite=False)
    except LinAlgError:  # single precision cannot carry so small a penalty
        return solve(similarities, rows, 4 * alpha + 1e-6)
    forward = solve_triangular(factor, rows.Y.astype(np.float32), lower=True, check_finite=False)
    both = np.hstack([forward, forward * ~rows.held[:, None]])
    whole, part = np.hsplit(solve_triangular(factor, both, "T", lower=True, check_finite=False), 2)
    first = len(rows.X) - rows.held.sum()
    return Solution(whole.copy(), part[:first], factor[first:, first:] @ forward[first:])


@dataclass(frozen=True)
class Cell:
    """An exact fit to the rows of one region."""

    X: np.ndarray
    norms: np.ndarray
    coefficients: np.ndarray
    mean: np.ndarray

    def predict(self, kernel: Kernel, X: np.ndarray) -> np.ndarray:
        parts = (X[first : first + 8 * BLOCK] for first in range(0, len(X), 8 * BLOCK))
        values = (kernel.at(kernel.distances(part, self.X, self.norms, float)) for part in parts)
        coefficients = self.coefficients.astype(float)
        return self.mean + np.vstack([block @ coefficients for block in values])


@dataclass(frozen=True)
class Halves:
    """Two regions that overlap. Between `low` and `high`, one fades into the other."""

    direction: np.ndarray
    low: float
    high: float
    parts: tuple["Cell | Halves", ...]

    def predict(self, kernel: Kernel, X: np.ndarray) -> np.ndarray:
        upper = np.interp(X @ self.direction, [self.low, self.high], [0, 1])
        shares = zip((1 - upper, upper), self.parts, strict=True)
        answers = [
            (share, part.predict(kernel, X[share > 0])) for share, part in shares if share.any()
        ]
        return _mixed(answers)


def fit_regions(
    kernel: Kernel, rows: Rows, alpha: float, most: int
) -> tuple[Cell | Halves, np.ndarray]:
    """Halve the rows until exact fits are cheap. Return the fit, and the held rows' residuals.

    Args:
        kernel: The kernel.
        rows: The training rows.
        alpha: The ridge penalty.
        most: The most rows in one exact fit.
    """
    X, count = rows.X, len(rows.X)
    if count <= most:
        mean = np.average(rows.Y, axis=0, weights=rows.weights)
        solution = solve(kernel.among(X), rows._replace(Y=rows.Y - mean), alpha)
        return Cell(X, kernel.norms(X), solution.coefficients, mean), solution.residuals
    direction = _widest_direction(kernel, X[:: count // most])
    along, size = X @ direction, int(OVERLAP * count)
    order = np.argsort(along, kind="stable")
    upper = np.interp(np.argsort(order), [count - size - 1, size], [0, 1])
    parts, residuals = [], []
    for share in (1 - upper, upper):
        part, own = fit_regions(kernel, rows.take(share > 0), alpha, most)
        parts.append(part)
        residuals.append((share[rows.held], own))
    low, high = along[order[count - size - 1]], along[order[size]]
    margin = 1e-6 * np.ptp(along)  # so that rounding cannot choose the side of tied rows
    return Halves(direction, low - margin, high + margin, tuple(parts)), _mixed(residuals)


def _widest_direction(kernel: Kernel, X: np.ndarray) -> np.ndarray:
    """Find the first principal axis under the kernel's distance, by power iteration."""
    centred = X - X.mean(axis=0)
    direction = np.random.default_rng(0).standard_normal([X.shape[1]])
    for _ in range(10):
        direction = kernel.times(centred @ direction @ centred)
        direction /= np.abs(direction).max() or 1
    return direction


def _mixed(parts: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """Add up the parts, each of which is every row's share, and answers where that is not 0."""
    total = np.zeros((len(parts[0][0]), parts[0][1].shape[1]))
    for share, answers in parts:
        total[share > 0] += share[share > 0, None] * answers
    return total
