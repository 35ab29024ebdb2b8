"""XGBoost."""

import re
from typing import Any, ClassVar

import numpy as np
import xgboost

from harness.data.dataset import Dataset
from harness.errors import ConfigError
from harness.features.matrix import Matrix
from harness.model.adapters.base import Adapter, Responses


class XGBoost(Adapter):
    defaults: ClassVar[dict[str, Any]] = {"n_jobs": 1}
    unlisted_parameters = (
        "alpha eta huber_slope lambda max_cached_hist_node min_split_loss normalize_type one_drop "
        "quantile_alpha rate_drop sample_type skip_drop tweedie_variance_power updater"
    )
    without_stopping: ClassVar = {"early_stopping_rounds": None}
    is_boosted = takes_categories = True
    predicts_likeliest = True

    def check_params(self, key: str) -> None:
        for name in ("n_estimators", "early_stopping_rounds"):
            value = getattr(self.estimator, name)
            if value is not None and (not isinstance(value, int) or value < 0):
                raise ConfigError(
                    f"{key}.{name} must be a whole number of 0 or more, got {value!r}."
                )
        # What depends on the data's shape or classes cannot be tried on a stand-in.
        skipped = ("eval_metric", "monotone_constraints", "interaction_constraints")
        params = {k: v for k, v in self.estimator.get_xgb_params().items() if k not in skipped}
        if str(params["objective"]).startswith("multi:"):
            params["num_class"] = 2
        stand_in = xgboost.DMatrix(np.zeros((1, 1)), nthread=1)  # the booster only refers to it
        try:
            xgboost.Booster(params, [stand_in]).save_config()
        except xgboost.core.XGBoostError as error:
            reason = re.sub(r"^\[[\d:]+\] \S+: ", "", str(error).splitlines()[0])  # time and file
            raise ConfigError(f"{key}: {reason}") from error

    def needs_renumbering(self, classes: np.ndarray, is_multiclass: bool) -> bool:
        return classes[-1] >= len(classes)  # it refuses a gap, which an absent class leaves

    def use_categories(self, columns: list[int], width: int) -> None:
        types = ["c" if column in columns else "q" for column in range(width)]
        self.estimator.set_params(enable_categorical=True, feature_types=types)

    def fit(self, data: Dataset) -> None:
        self.fit_uncopied(data)

    def stops_early(self) -> bool:
        return bool(self.estimator.early_stopping_rounds)  # its get_params is slow

    def fit_with_eval_set(self, data: Dataset, eval_set: Dataset) -> None:
        rows, weights = [(eval_set.X, eval_set.y)], [eval_set.weights]
        self.fit_uncopied(data, eval_set=rows, sample_weight_eval_set=weights, verbose=False)

    def has_exact_stages(self) -> bool:
        is_plain = type(self.estimator) in (xgboost.XGBClassifier, xgboost.XGBRegressor)
        dropout = {"rate_drop", "one_drop"} & set(getattr(self.estimator, "kwargs", ()))
        of_trees = self.estimator.booster in (None, "gbtree")
        return is_plain and of_trees and not dropout and not self.stops_early()

    def stage_count(self) -> int:
        return self.estimator.get_booster().num_boosted_rounds()

    def best_stage(self) -> int | None:
        return self.estimator.best_iteration + 1 if self.stops_early() else None

    def staged_responses(self, X: Matrix, sizes: list[int]) -> list[Responses]:
        if len(sizes) < 2 or not self.has_exact_stages():
            return super().staged_responses(X, sizes)
        # Each count goes on from the margins of the one before, so that no tree is walked twice.
        stages, margins, done = {}, None, 0
        for size in sorted(sizes):
            if size - 1 > done:  # the last round is left to the call that turns margins to answers
                span, done = (done, size - 1), size - 1
                margins = self.estimator.predict(
                    X, output_margin=True, base_margin=margins, iteration_range=span
                )
            stages[size] = self.limited(X, base_margin=margins, iteration_range=(done, size))
        return [stages[size] for size in sizes]

    def first_stages(self, count: int) -> dict[str, Any]:
        return {"iteration_range": (0, count)}


ADAPTERS = {"XGBModel": XGBoost}
