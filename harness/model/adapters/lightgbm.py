"""LightGBM."""

from typing import Any, ClassVar

from harness.data.dataset import Dataset
from harness.model.adapters.base import Adapter


class LightGBM(Adapter):
    defaults: ClassVar[dict[str, Any]] = {"n_jobs": 1, "verbose": -1}
    unlisted_parameters = (
        "alpha bagging_fraction bagging_freq cat_l2 cat_smooth data_sample_strategy "
        "deterministic drop_rate early_stopping_rounds extra_trees feature_fraction "
        "feature_fraction_bynode force_col_wise force_row_wise interaction_constraints "
        "is_unbalance lambda_l1 lambda_l2 linear_tree max_bin max_delta_step metric "
        "min_data_in_bin min_data_in_leaf min_gain_to_split min_sum_hessian_in_leaf "
        "monotone_constraints path_smooth scale_pos_weight tweedie_variance_power verbose verbosity"
    )
    stopping_parameter = "early_stopping_rounds"
    without_stopping: ClassVar = {"early_stopping_rounds": None}
    is_boosted = takes_categories = True
    categorical: list[int] | str = "auto"

    def takes_class_weight(self) -> bool:
        return False  # it misreads a mapping when a class is absent

    def use_categories(self, columns: list[int], width: int) -> None:
        self.categorical = columns

    def fit(self, data: Dataset, **options: Any) -> None:
        self.fit_uncopied(data, categorical_feature=self.categorical, **options)

    def fit_with_eval_set(self, data: Dataset, eval_set: Dataset) -> None:
        self.fit(data, eval_X=eval_set.X, eval_y=eval_set.y, eval_sample_weight=[eval_set.weights])

    def stage_count(self) -> int:
        return self.estimator.n_iter_

    def first_stages(self, count: int) -> dict[str, Any]:
        return {"num_iteration": count}


ADAPTERS = {"LGBMModel": LightGBM}
