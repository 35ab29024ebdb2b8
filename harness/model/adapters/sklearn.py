"""The estimators of scikit-learn that can do more than fit and predict.

With one seed, the first n trees of an ensemble are the ensemble of n trees. The sums here follow
scikit-learn's own order of operations, so staged answers equal a refit's to the last bit.
"""

from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from copy import copy
from itertools import accumulate, count, islice, repeat
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier

from harness.data.dataset import Dataset
from harness.features.matrix import Matrix
from harness.model.adapters import adapt
from harness.model.adapters.base import METHODS, Adapter, Responses
from harness.model.adapters.harness import StagedWrapper

WEIGHT_MEMORY = 0.8  # of a network's moving average, from one epoch to the next


def _at_sizes(stages: Iterator[np.ndarray], sizes: list[int]) -> list[np.ndarray]:
    numbered = enumerate(islice(stages, max(sizes)), start=1)
    kept = {size: stage.copy() for size, stage in numbered if size in sizes}
    return [kept[size] for size in sizes]


class Ensemble(Adapter):
    def has_exact_stages(self) -> bool:
        return not self.is_subclass

    def stage_count(self) -> int:
        return len(self.estimator.estimators_)


class Forest(Ensemble):
    predicts_likeliest = True

    def responses(self, X: Matrix, methods: tuple[str, ...] = METHODS) -> Responses:
        # Its own methods spend 5 ms on dispatching the trees, however few the rows.
        if self.predicts_likeliest and self.has_exact_stages() and not hasattr(X, "columns"):
            return self.staged_responses(X, [self.stage_count()])[0]
        return super().responses(X, methods)

    def has_exact_stages(self) -> bool:
        forest = self.estimator
        return super().has_exact_stages() and not forest.oob_score and forest.n_jobs in (None, 1)

    def staged_responses(self, X: Matrix, sizes: list[int]) -> list[Responses]:
        # Trees check and convert their input on every call; this does it once for all of them.
        X = X.astype(np.float32).tocsr() if sparse.issparse(X) else np.asarray(X, np.float32)
        classifies = is_classifier(self.estimator)
        outputs = self.tree_outputs(X, "predict_proba" if classifies else "predict")
        totals = _at_sizes(accumulate(outputs), sizes)
        means = [total / size for total, size in zip(totals, sizes, strict=True)]
        return [self.from_probabilities(m) if classifies else {"predict": m} for m in means]

    def tree_outputs(self, X: Matrix, method: str) -> Iterator[np.ndarray]:
        for tree in self.estimator.estimators_:
            yield getattr(tree, method)(X, check_input=False)


class Bagging(Forest):
    predicts_likeliest = False

    def has_exact_stages(self) -> bool:
        return self.estimator.estimator is None and super().has_exact_stages()

    def tree_outputs(self, X: Matrix, method: str) -> Iterator[np.ndarray]:
        bag = self.estimator
        for tree, columns in zip(bag.estimators_, bag.estimators_features_, strict=True):
            output = getattr(tree, method)(X[:, columns])
            if output.ndim == 2 and output.shape[1] < bag.n_classes_:  # its sample lacked a class
                widened = np.zeros((len(output), bag.n_classes_))
                widened[:, tree.classes_] = output
                output = widened
            yield output


class AdaBoost(Ensemble):
    is_boosted = True

    def staged_responses(self, X: Matrix, sizes: list[int]) -> list[Responses]:
        # Its own staged methods add the weights in another order, which changes the last bit.
        stages = []
        for size in sizes:
            smaller = copy(self.estimator)
            smaller.estimators_ = smaller.estimators_[:size]
            smaller.estimator_weights_ = smaller.estimator_weights_[:size]
            stages.append(Adapter(smaller).responses(X))
        return stages


class GradientBoosting(Ensemble):
    is_boosted = True

    def has_exact_stages(self) -> bool:
        return super().has_exact_stages() and self.estimator.n_iter_no_change is None

    def staged_responses(self, X: Matrix, sizes: list[int]) -> list[Responses]:
        stages: list[Responses] = [{} for _ in sizes]
        for method in (name for name in METHODS if hasattr(self.estimator, name)):
            answers = _at_sizes(getattr(self.estimator, f"staged_{method}")(X), sizes)
            for stage, answer in zip(stages, answers, strict=True):
                # Staged, two classes' scores come as a column.
                stage[method] = answer.ravel() if answer.shape[1:] == (1,) else answer
        return stages


class HistGradientBoosting(GradientBoosting):
    rounds_parameter = "max_iter"
    without_stopping: ClassVar = {"early_stopping": False}
    takes_categories = True

    def use_categories(self, columns: list[int], width: int) -> None:
        self.estimator.set_params(categorical_features=columns)

    def has_exact_stages(self) -> bool:
        return False

    def stage_count(self) -> int:
        return self.estimator.n_iter_

    def stops_early(self) -> bool:
        return self.estimator.early_stopping is True

    def fit_with_eval_set(self, data: Dataset, eval_set: Dataset) -> None:
        weights = eval_set.weights
        self.fit_uncopied(data, X_val=eval_set.X, y_val=eval_set.y, sample_weight_val=weights)


class MLP(Adapter):
    without_stopping: ClassVar = {"early_stopping": False}
    predicts_likeliest = True

    def stops_early(self) -> bool:
        return bool(self.estimator.early_stopping) and self.estimator.solver != "lbfgs"

    def fit_with_eval_set(self, data: Dataset, eval_set: Dataset) -> None:
        # scikit-learn's own early stopping goes by accuracy, and ignores groups and time.
        network = self.estimator
        least, best, waited = np.inf, None, 0
        with closing(self._epochs(data)) as epochs:
            for epoch in islice(epochs, network.max_iter):
                loss = self._loss(eval_set)
                waited = 0 if loss < least - network.tol else waited + 1
                if loss < least:
                    least, best = loss, (network.coefs_, network.intercepts_, epoch)
                if waited > network.n_iter_no_change:
                    break
            if best is not None:
                network.coefs_, network.intercepts_, network.best_epoch_ = best

    def fit_rounds(self, data: Dataset, rounds: int) -> None:
        with closing(self._epochs(data)) as epochs:
            next(epoch for epoch in epochs if epoch == rounds)

    def stopped_at(self) -> int:
        return getattr(self.estimator, "best_epoch_", 0)

    def _epochs(self, data: Dataset) -> Generator[int, None, None]:
        """Train the network on `data`, and yield each epoch's number.

        Between epochs it holds a moving average of its weights, which is steadier than they are.
        """
        network, seed = self.estimator, self.estimator.random_state
        # A generator, because a number would shuffle every epoch alike.
        network.set_params(early_stopping=False, random_state=np.random.RandomState(seed))
        classes = {"classes": np.unique(data.y)} if is_classifier(network) else {}
        # Single precision trains faster. The weights end as doubles, so batches predict alike.
        X, y = data.X.astype(np.float32), data.y if classes else data.y.astype(np.float32)
        try:
            mean: Iterable[Any] = repeat(0.0)
            for epoch in count(1):
                network.partial_fit(X, y, sample_weight=data.weights, **classes)
                layers, own = len(network.coefs_), network.coefs_ + network.intercepts_
                kept = min(WEIGHT_MEMORY, (epoch - 1) / (epoch + 2))
                averaged = [kept * a + (1 - kept) * b for a, b in zip(mean, own, strict=False)]
                network.coefs_, network.intercepts_ = averaged[:layers], averaged[layers:]
                yield epoch
                network.coefs_, network.intercepts_, mean = own[:layers], own[layers:], averaged
        except GeneratorExit:  # the caller has had enough, and has left the weights that it wants
            network.coefs_ = [weights.astype(float) for weights in network.coefs_]
            network.intercepts_ = [weights.astype(float) for weights in network.intercepts_]
            network.set_params(random_state=seed)

    def _loss(self, data: Dataset) -> float:
        network = self.estimator
        if is_classifier(network):
            columns = np.searchsorted(network.classes_, data.y)
            losses = -np.log(network.predict_proba(data.X)[np.arange(len(data)), columns] + 1e-12)
        else:
            losses = (network.predict(data.X) - data.y) ** 2
        return float(np.average(losses, weights=data.weights))


class Neighbors(Adapter):
    predicts_likeliest = True

    def fit(self, data: Dataset) -> None:
        self.estimator.n_neighbors = min(self.estimator.n_neighbors, len(data))
        super().fit(data)


class NuSupportVectors(Adapter):
    def fit(self, data: Dataset) -> None:
        counts = np.bincount(np.unique(data.y, return_inverse=True)[1], data.weights)
        feasible = 2 * counts.min() / (counts.min() + counts.max())
        if self.estimator.nu >= feasible:
            self.estimator.nu = 0.9 * feasible
        super().fit(data)


class TransformedTarget(StagedWrapper):
    @property
    def inner(self) -> Adapter:
        return adapt(getattr(self.estimator, "regressor_", None))

    def translate(self, predicted: np.ndarray) -> np.ndarray:
        return self.estimator.transformer_.inverse_transform(predicted[:, None]).ravel()

    def coefficients(self) -> np.ndarray | None:
        scaled = self.inner.coefficients()
        return None if scaled is None else scaled * np.diff(self.translate(np.array([0.0, 1.0])))


class Pipeline(Adapter):
    """Row weights go to its last step."""

    def takes_sample_weight(self) -> bool:
        resamples = any(hasattr(step, "fit_resample") for _, step in self.estimator.steps)
        return not resamples and adapt(self.estimator[-1]).takes_sample_weight()

    def fit(self, data: Dataset) -> None:
        last = self.estimator.steps[-1][0]
        weighted = {} if data.weights is None else {f"{last}__sample_weight": data.weights}
        self.estimator.fit(data.X.copy(), data.y.copy(), **weighted)


FAMILIES = {
    "AdaBoost": AdaBoost,
    "Bagging": Bagging,
    "ExtraTrees": Forest,
    "GradientBoosting": GradientBoosting,
    "HistGradientBoosting": HistGradientBoosting,
    "KNeighbors": Neighbors,
    "MLP": MLP,
    "RandomForest": Forest,
}
ADAPTERS = {
    family + role: adapter
    for family, adapter in FAMILIES.items()
    for role in ("Classifier", "Regressor")
} | {
    "NuSVC": NuSupportVectors,
    "Pipeline": Pipeline,
    "TransformedTargetRegressor": TransformedTarget,
}
