import numpy as np
import pytest

from harness.model.adapters import adapt
from harness.model.build import stage_parameter

SIZES = [7, 1, 12, 3]
PLAIN_XGB = {"early_stopping_rounds": None}


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
@pytest.mark.parametrize(
    ("family", "params"),
    [
        ("rf", {"max_features": 0.5, "min_samples_leaf": 3}),
        ("extra_trees", {"min_samples_leaf": 3}),
        ("bagging", {"max_samples": 0.3, "max_features": 0.6}),
        ("gradient_boosting", {"subsample": 0.7}),
        ("adaboost", {}),
        ("xgb", PLAIN_XGB | {"subsample": 0.7, "colsample_bytree": 0.6}),
    ],
)
def test_each_stage_equals_a_refit_bit_for_bit(kit, family, params, task):
    X, y = kit.numbers(task)
    X.loc[::7, "x1"] = np.nan
    if task == "multiclass":
        y[y == 2], y[0] = 4, 3  # one class is absent and one has a single row

    def fit(size):
        recipe = kit.recipe(family, n_estimators=size, **params)
        assert stage_parameter(recipe, kit.context(X, y)) == "n_estimators"
        return kit.fit(recipe, X[:90], y[:90])

    transformer, largest = fit(max(SIZES))
    Xt = transformer.transform(X[90:])
    for size, staged in zip(SIZES, adapt(largest).staged_responses(Xt, SIZES), strict=True):
        refit = fit(size)[1]
        methods = ("predict", "predict_proba", "decision_function")
        assert set(staged) == {method for method in methods if hasattr(refit, method)}
        for method, answer in staged.items():
            np.testing.assert_array_equal(answer, getattr(refit, method)(Xt))


def test_adaboost_that_ends_early_answers_for_larger_sizes(kit):
    X, _ = kit.numbers()
    y = (X.x0 > 0).to_numpy().astype(int)
    _, estimator = kit.fit(kit.recipe("adaboost", n_estimators=9), X, y)
    (staged,) = adapt(estimator).staged_responses(X.to_numpy(), [9])
    np.testing.assert_array_equal(staged["predict_proba"], estimator.predict_proba(X.to_numpy()))


@pytest.mark.parametrize(
    ("family", "settings"),
    [
        ("xgb", {}),
        ("xgb", PLAIN_XGB | {"booster": "dart"}),
        ("rf", {"oob_score": True}),
        ("rf", {"entry": {"calibrate": "sigmoid"}}),
        ("rf", {"features": {"cut": {"step": "rfe", "estimator": "model"}}}),
        ("gradient_boosting", {"n_iter_no_change": 3}),
        ("svm", {}),
    ],
)
def test_no_sharing_where_a_prefix_is_not_the_smaller_model(kit, family, settings):
    assert stage_parameter(kit.recipe(family, **settings), kit.context(*kit.numbers())) is None
