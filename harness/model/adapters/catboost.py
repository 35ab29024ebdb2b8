"""CatBoost."""

from typing import Any, ClassVar

import catboost
import numpy as np

from harness.data.dataset import Dataset
from harness.model.adapters.base import Adapter


class CatBoost(Adapter):
    defaults: ClassVar[dict[str, Any]] = {
        "thread_count": 1,
        "verbose": False,
        "allow_writing_files": False,
    }
    stopping_parameter = "early_stopping_rounds"
    is_boosted = True

    def set_seed(self, seed: int) -> None:
        # get_params lists only the parameters that were set.
        if not {"random_seed", "random_state"} & set(self.estimator.get_params()):
            self.estimator.set_params(random_state=seed)

    def needs_renumbering(self, classes: np.ndarray, is_multiclass: bool) -> bool:
        return is_multiclass  # it predicts a column, which the wrapper flattens

    def fit_rounds(self, data: Dataset, rounds: int) -> None:
        synonyms = {"iterations", "n_estimators", "num_boost_round", "num_trees"}
        given = synonyms & set(self.estimator.get_params())
        self.estimator.set_params(**{min(given, default="iterations"): rounds})
        self.fit(data)

    def fit_with_eval_set(self, data: Dataset, eval_set: Dataset) -> None:
        pool = catboost.Pool(eval_set.X, eval_set.y, weight=eval_set.weights)
        self.fit_uncopied(data, eval_set=pool)

    def stage_count(self) -> int:
        return self.estimator.tree_count_

    def first_stages(self, count: int) -> dict[str, Any]:
        return {"ntree_end": count}


ADAPTERS = {"CatBoost": CatBoost}
