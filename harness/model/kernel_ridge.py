"""Kernel ridge models that learn their distance, their penalty and their probabilities.

The distance is a recursive feature machine's (Radhakrishnan et al., 2024): fit, stretch the
directions in which the fit changes most, and fit again.
"""

from functools import cache
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from harness.model.kernels import Kernel, Rows, fit_regions, solve

METRICS = ("euclidean", "diagonal", "full")
ALPHAS = (0.002, 0.05, 0.3, 1.5)
HELD_SHARE = 0.2
FEWEST_HELD, MOST_CALIBRATED = 8, 2000
MOST_ROUNDS, LEAST_GAIN = 5, 0.01
TRIAL_SHARE = 0.8  # of `max_rows`, in the fits that choose the distance and the penalty
MOST_FULL_COLUMNS = 800  # a wider table gets a diagonal metric
DIAGONAL_SHARE = 0.3  # of a full metric, which is noisier
PLAIN_LINK = (0.3, -2.5)


class Attempt(NamedTuple):
    loss: float  # on the held rows
    kernel: Kernel
    alpha: float
    coefficients: np.ndarray


class KernelRidge(BaseEstimator):
    """Kernel ridge regression that tunes itself on a fifth of its rows, then learns from all.

    Args:
        metric: `euclidean`, or the learnt distance: `diagonal` weighs each column, and `full`
            weighs their combinations too.
        nu: The kernel's smoothness: 0.5 is Laplace's, and 1.5 has no kinks.
        bandwidth: The kernel's width, in median distances.
        power: How far a learnt distance follows the gradients, where 1 is in proportion.
        alpha: The ridge penalty. By default it is chosen.
        max_rows: The most rows in one exact fit. More are divided into overlapping regions.
        random_state: The seed.
    """

    def __init__(
        self,
        metric: str = "diagonal",
        nu: float = 0.5,
        bandwidth: float = 2.0,
        power: float = 0.7,
        alpha: float | None = None,
        max_rows: int = 2500,
        random_state: int | None = None,
    ) -> None:
        self.metric = metric
        self.nu = nu
        self.bandwidth = bandwidth
        self.power = power
        self.alpha = alpha
        self.max_rows = max_rows
        self.random_state = random_state

    def refused(self) -> dict[str, str]:
        """Say what each parameter with a wrong value must be."""
        numbers = {"bandwidth": 0, "power": 0, "alpha": 0, "max_rows": 49}
        given = self.get_params() | {"alpha": 1 if self.alpha is None else self.alpha}
        wrong = {
            name: f"a number above {low}"
            for name, low in numbers.items()
            if not (isinstance(given[name], Real) and given[name] > low)
        }
        options: dict[str, Any] = {"metric": METRICS, "nu": (0.5, 1.5)}
        return wrong | {k: f"one of {v}" for k, v in options.items() if given[k] not in v}

    def _fit(self, X: Any, Y: np.ndarray, weights: Any, held: Any) -> tuple[np.ndarray, np.ndarray]:
        """Fit the outputs `Y`. Return the held rows, and what a fit without them predicts there."""
        for name, wanted in self.refused().items():
            raise ValueError(f"{name} must be {wanted}")
        order = np.random.default_rng(self.random_state).permutation(len(Y))
        weights = np.ones(len(Y)) if weights is None else np.asarray(weights, float)
        held = np.isin(
            np.arange(len(Y)), order[: int(HELD_SHARE * len(Y))] if held is None else held
        )
        order = order[weights[order] > 0]
        order = order[np.argsort(held[order], kind="stable")]
        X = np.asarray(X, float)
        if not np.isfinite(X).all():
            raise ValueError("Kernel ridge takes no blanks. Add no_blanks to the model's needs.")
        # Whole numbers keep the stored rows as compressible as the table is.
        self.centre_, self.n_features_in_ = X.mean(axis=0).round(), X.shape[1]
        centred = (X - self.centre_).astype(np.float32)
        rows = Rows(centred, Y, weights / weights[order].mean(), held).take(order)
        self.kernel_, self.alpha_ = self._tuned(rows)
        self.regions_, residuals = fit_regions(self.kernel_, rows, self.alpha_, int(self.max_rows))
        return order[rows.held], rows.Y[rows.held] - residuals

    def _outputs(self, X: Any) -> np.ndarray:
        return self.regions_.predict(self.kernel_, np.asarray(X, float) - self.centre_)

    def _tuned(self, rows: Rows) -> tuple[Kernel, float]:
        """Return the kernel and the penalty that predict the held rows best."""
        plain, alpha = Kernel(np.ones(rows.X.shape[1]), self.nu), self.alpha or ALPHAS[1]
        size = TRIAL_SHARE * self.max_rows
        learnt = np.flatnonzero(~rows.held)[: int(size * (1 - HELD_SHARE))]
        held = np.flatnonzero(rows.held)[: int(size * HELD_SHARE)]
        if min(len(held), len(learnt)) < FEWEST_HELD:
            return plain.scaled(rows.X, self.bandwidth), alpha
        rows = rows.take(np.concatenate([learnt, held]))
        rows = rows._replace(Y=rows.Y - rows.Y[: len(learnt)].mean(axis=0))
        best = self._attempt(plain, rows, alpha)
        for _ in range(0 if self.metric == "euclidean" else MOST_ROUNDS):
            gradients = best.kernel.gradients(rows.X[: len(learnt)], best.coefficients)
            if not gradients.any():
                break
            last, new = best, self._attempt(self._following(gradients), rows, best.alpha)
            best = new if new.loss < last.loss else last
            if not new.loss < (1 - LEAST_GAIN) * last.loss:
                break
        return best.kernel, best.alpha

    def _following(self, gradients: np.ndarray) -> Kernel:
        """Make the kernel whose distance is the mean outer product of the `gradients`."""
        gradients = gradients / np.abs(gradients).max()
        diagonal = (gradients**2).sum(axis=0)
        if self.metric == "diagonal" or len(diagonal) > MOST_FULL_COLUMNS:
            return Kernel(diagonal**self.power, self.nu)
        product = (1 - DIAGONAL_SHARE) * gradients.T @ gradients + DIAGONAL_SHARE * np.diag(
            diagonal
        )
        values, vectors = np.linalg.eigh(product)
        return Kernel(vectors * np.maximum(values, 0) ** self.power @ vectors.T, self.nu)

    def _attempt(self, kernel: Kernel, rows: Rows, alpha: float) -> Attempt:
        """Try a kernel, moving from `alpha` through its neighbours while the loss falls."""
        kernel = kernel.scaled(rows.X, self.bandwidth)
        similarities, alphas = kernel.among(rows.X), [self.alpha] if self.alpha else list(ALPHAS)

        @cache
        def at(alpha: float) -> Attempt:
            solution = solve(similarities, rows, alpha)
            loss = (solution.residuals.astype(float) ** 2).sum(axis=1) @ rows.weights[rows.held]
            return Attempt(loss, kernel, alpha, solution.without_held)

        while True:
            place = alphas.index(alpha)
            near = [alpha, *alphas[max(0, place - 1) : place + 2]]
            best = min(map(at, near), key=lambda attempt: attempt.loss)
            if best.alpha == alpha:
                return best
            alpha = best.alpha


class KernelRidgeRegressor(RegressorMixin, KernelRidge):
    def fit(self, X: Any, y: Any, sample_weight: Any = None, held: Any = None) -> Self:
        """Fit `X` and `y`. `held` has the positions of the rows to tune on; by default, random."""
        y = np.asarray(y, float)
        self.mean_, self.spread_ = y.mean(), y.std() or 1.0
        self._fit(X, (y[:, None] - self.mean_) / self.spread_, sample_weight, held)
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self._outputs(X)[:, 0] * self.spread_ + self.mean_


class KernelRidgeClassifier(ClassifierMixin, KernelRidge):
    """Fits each class's indicator, and maps the results to probabilities as the held rows ask."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None, held: Any = None) -> Self:
        """Fit `X` and `y`. `held` has the positions of the rows to tune on; by default, random."""
        self.classes_, y = np.unique(y, return_inverse=True)
        indicators = np.eye(len(self.classes_), dtype=np.float32)[y]
        # Of two classes, one's indicator says all.
        outputs = indicators[:, 1:] if len(self.classes_) == 2 else indicators
        held, predicted = (
            part[:MOST_CALIBRATED] for part in self._fit(X, outputs, sample_weight, held)
        )
        weights = np.ones(len(held)) if sample_weight is None else np.asarray(sample_weight)[held]

        def loss(link: np.ndarray) -> float:
            logs = self._log_probabilities(predicted, link)
            own = np.average(logs[np.arange(len(held)), y[held]], weights=weights)
            return -own - 0.3 * logs.mean() / len(held)  # a prior, in case no row is wrong

        self.link_ = np.array(PLAIN_LINK)
        if len(held) >= FEWEST_HELD:
            self.link_ = minimize(loss, self.link_, bounds=[(-3, 3), (-6, 0)]).x
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        return np.exp(self._log_probabilities(self._outputs(X), self.link_))

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def _log_probabilities(self, outputs: np.ndarray, link: np.ndarray) -> np.ndarray:
        """Round off the outputs at zero with a softplus, and raise them to a power."""
        power, softness = np.exp(link)
        if len(self.classes_) == 2:
            outputs = np.hstack([1 - outputs, outputs])
        positive = np.logaddexp(0, np.maximum(outputs / softness, -500))
        return log_softmax(power * np.log(positive), axis=1)
