"""The adapter of any estimator with scikit-learn's interface, which the others extend."""

import re
from typing import Any, ClassVar

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from harness.data.dataset import Dataset
from harness.errors import ConfigError
from harness.features.components import input_tags, library_of
from harness.features.matrix import Matrix, dense

METHODS = ("predict", "predict_proba", "decision_function")
Responses = dict[str, np.ndarray]  # by the name of the method


class Adapter:
    """One estimator, behind the same methods whatever its library.

    Args:
        estimator: The estimator, fitted or not.
        is_subclass: Whether its class is the user's own, which may fit or predict in its own way.
    """

    # Parameters that are set unless the user sets them.
    defaults: ClassVar[dict[str, Any]] = {}
    # For a class that takes any keyword: those it understands, beyond what get_params lists.
    unlisted_parameters: ClassVar[str] = ""
    rounds_parameter = "n_estimators"  # the ceiling on early stopping
    stopping_parameter = ""  # that turns early stopping on, if there is one
    without_stopping: ClassVar[dict[str, Any]] = {}  # the parameters that turn it off
    is_boosted = False
    takes_categories = False  # as a column of codes in a numeric matrix
    predicts_likeliest = False  # `predict` is the argmax of `predict_proba`, so one call will do

    def __init__(self, estimator: Any, is_subclass: bool = False) -> None:
        self.estimator = estimator
        self.is_subclass = is_subclass

    def params(self) -> dict[str, Any]:
        """Return the estimator's parameters. A class of the user's own may list none."""
        return self.estimator.get_params() if hasattr(self.estimator, "get_params") else {}

    # Before fitting

    def set_seed(self, seed: int) -> None:
        """Give the seed to every `random_state` left unset, those of nested estimators too."""
        for name, value in self.params().items():
            if value is None and name.rpartition("__")[2] == "random_state":
                self.estimator.set_params(**{name: seed})

    def check_params(self, key: str) -> None:
        """Raise ConfigError, naming `key`, for a value that the library would refuse."""
        if library_of(self.estimator) not in ("sklearn", "imblearn"):
            return
        try:
            clone(self.estimator).fit(None, None)  # they check parameters before the data
        except Exception as error:
            if type(error).__name__ == "InvalidParameterError":
                parameter = str(error).split("'")[1]
                raise ConfigError(f"{key}.{parameter}: {error}") from error

    def needs(self) -> set[str]:
        """Return what the input must be like, for a family whose YAML does not say."""
        tags = input_tags(self.estimator)
        implied = {
            "scaled": True,
            "dense": not tags.sparse,
            "no_blanks": not tags.allow_nan,
            "non_negative": tags.positive_only,
        }
        return {need for need, holds in implied.items() if holds}

    def needs_positive_target(self) -> bool:
        """Tell whether the loss is Poisson, gamma or Tweedie, so the target must not be centred."""
        params = self.params()
        losses = [params.get(name) for name in ("loss", "loss_function", "objective", "criterion")]
        return bool(re.search("(?i)poisson|gamma|tweedie", f"{type(self.estimator)} {losses}"))

    def takes_class_weight(self) -> bool:
        return hasattr(self.estimator, "class_weight")

    def takes_sample_weight(self) -> bool:
        return has_fit_parameter(self.estimator, "sample_weight")

    def needs_renumbering(self, classes: np.ndarray, is_multiclass: bool) -> bool:
        """Tell whether to fit these class positions as 0, 1, ..., behind a `Renumbered`."""
        return False

    def use_categories(self, columns: list[int], width: int) -> None:
        """Have these of the input's `width` columns treated as unordered codes."""
        raise NotImplementedError

    # Fitting

    def fit(self, data: Dataset) -> None:
        """Fit all of `data`, and leave it unchanged, since other fits share it."""
        weighted = {} if data.weights is None else {"sample_weight": data.weights}
        self.estimator.fit(data.X.copy(), data.y.copy(), **weighted)

    def fit_uncopied(self, data: Dataset, **options: Any) -> None:
        """Fit `data` itself, for a library that never writes to it. `options` go to its `fit`."""
        self.estimator.fit(data.X, data.y, sample_weight=data.weights, **options)

    def stops_early(self) -> bool:
        """Tell whether the parameters ask for early stopping, which needs an eval set."""
        return bool(self.stopping_parameter and self.params().get(self.stopping_parameter))

    def disable_early_stopping(self) -> None:
        """Change the parameters so that `fit` works without an eval set."""
        self.estimator.set_params(**self.without_stopping)

    def fit_with_eval_set(self, data: Dataset, eval_set: Dataset) -> None:
        """Fit `data` until the loss on `eval_set` has stopped falling."""
        raise NotImplementedError

    def fit_rounds(self, data: Dataset, rounds: int) -> None:
        """Fit all of `data` for as many rounds as early stopping chose on other fits."""
        self.disable_early_stopping()
        self.estimator.set_params(**{self.rounds_parameter: rounds})
        self.fit(data)

    # Once fitted

    def stopped_at(self) -> int:
        """Return how many rounds early stopping chose, or 0 if there was none."""
        return (self.best_stage() or self.stage_count()) if self.stops_early() else 0

    def responses(self, X: Matrix, methods: tuple[str, ...] = METHODS) -> Responses:
        """Call those of `methods` that the estimator has."""
        estimator = self.estimator
        if self.predicts_likeliest and not self.is_subclass and hasattr(estimator, "predict_proba"):
            return self.from_probabilities(estimator.predict_proba(X))
        return {name: getattr(estimator, name)(X) for name in methods if hasattr(estimator, name)}

    def from_probabilities(self, probabilities: np.ndarray) -> Responses:
        """Return the probabilities, with the likeliest class as the prediction."""
        likeliest = np.asarray(self.estimator.classes_)[probabilities.argmax(axis=1)]
        return {"predict": likeliest, "predict_proba": probabilities}

    def has_exact_stages(self) -> bool:
        """Tell whether the first n stages equal, to the last bit, a fit with `n_estimators=n`."""
        return False

    def stage_count(self) -> int:
        """Return how many trees or rounds were fitted, or 0 if `staged_responses` has none."""
        return 0

    def best_stage(self) -> int | None:
        """Return the stage that early stopping chose, if later ones were kept too."""
        return None

    def staged_responses(self, X: Matrix, sizes: list[int]) -> list[Responses]:
        """Return what the first stages answer for `X`, for each count in `sizes`."""
        return [self.limited(X, **self.first_stages(size)) for size in sizes]

    def limited(self, X: Matrix, **limit: Any) -> Responses:
        """Return what a booster answers for `X`, given the arguments that `limit` its stages."""
        if not hasattr(self.estimator, "predict_proba"):
            return {"predict": self.estimator.predict(X, **limit)}
        return self.from_probabilities(self.estimator.predict_proba(X, **limit))

    def first_stages(self, count: int) -> dict[str, Any]:
        """Return the arguments that limit `predict` to the first `count` stages."""
        raise NotImplementedError

    def importances(self) -> np.ndarray | None:
        """Return the estimator's own importance of each input column, if it keeps one."""
        return getattr(self.estimator, "feature_importances_", None)

    def coefficients(self) -> np.ndarray | None:
        """Return a linear model's coefficients, with a row for each output."""
        coefficients = getattr(self.estimator, "coef_", None)
        return None if coefficients is None else np.atleast_2d(dense(coefficients))

    def unwrapped(self) -> Any:
        """Return the estimator that the user chose, from behind any wrappers of ours."""
        return self.estimator
