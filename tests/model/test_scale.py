"""The units of a target or a feature change no family's skill."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import r2_score

from harness.features.matrix import find_scales, rescaled
from harness.model.adapters import adapt
from harness.model.build import stage_parameter
from tests.model.test_models import FAMILIES

QUICK = ("xgb", "tree", "svm", "linear")
UNITS = [(1e-8, 0), (1e40, 0), (1, 1e12)]


def table(rows=240):
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(rows, 2)), columns=["a", "b"])
    y = (X.a + 0.5 * X.b + random.normal(0, 0.2, rows)).to_numpy()
    return X, y / y.std()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("features", ["auto", "none"])
@pytest.mark.parametrize(
    "family",
    [
        pytest.param(family, marks=() if family in QUICK else pytest.mark.slow)
        for family in FAMILIES
        if family not in ("coin_flip", "multinomial_nb")  # one guesses, the other needs counts
    ],
)
def test_skill_is_the_same_in_any_units(kit, family, features):
    pytest.importorskip(family if family in ("lightgbm", "catboost") else "sklearn")
    recipe, (X, y) = kit.recipe(family, features), table()

    def skill(X, y):
        transformer, estimator = kit.fit(recipe, X[:160], y[:160])
        predicted = estimator.predict(transformer.transform(X[160:]))
        return r2_score(y[160:], predicted) if y.dtype == float else np.mean(predicted == y[160:])

    y = y if "regressor" in recipe.model else (y > 0).astype(int)
    # Rounding moves a lone random tree or a perceptron as much as another seed would.
    usual = pytest.approx(skill(X, y), abs=0.1 if family in ("extra_tree", "perceptron") else 0.06)
    for scale, offset in UNITS:
        assert skill(X.assign(a=X.a * scale + offset), y) == usual, ("feature", scale)
        if y.dtype == float:
            assert skill(X, y * scale + offset) == usual, ("target", scale)


def test_ordinary_columns_are_left_as_they_are():
    random = np.random.default_rng(0)
    X = random.normal(size=(500, 6)) * [1e-3, 1, 1e8, 5, 0, 1] + [0, 0, 0, 2000, 7e4, 0]
    X[0, 1], X[1, 0], X[:, 5] = 1e12, np.nan, np.nan
    assert find_scales(X, False) == {}
    assert rescaled(X, {}) is X


@pytest.mark.parametrize("form", [np.array, sparse.csr_matrix])
def test_an_outlier_beyond_single_precision_is_cut_back_and_squeezes_nothing(form):
    X = form(np.column_stack([[1e40, *range(1, 50)], 1e-9 * np.arange(50)]))
    after = sparse.csr_matrix(rescaled(X, find_scales(X, False))).toarray()
    assert after[:, 0].tolist() == [1e30, *range(1, 50)]
    assert 0.7 < after[:, 1].std() < 1.42


def test_a_rescaled_target_still_shares_fits_between_tree_counts(kit):
    X, y = table()

    def fit(size):
        recipe = kit.recipe("xgb", n_estimators=size, early_stopping_rounds=None)
        assert stage_parameter(recipe, kit.context(X, y)) == "n_estimators"
        return kit.fit(recipe, X, y * 1e40)[1]

    (staged,) = adapt(fit(9)).staged_responses(X.to_numpy(), [4])
    np.testing.assert_array_equal(staged["predict"], fit(4).predict(X.to_numpy()))


def test_a_poisson_loss_keeps_its_positive_target(kit):
    X, y = table()
    recipe = kit.recipe("hist_gradient_boosting", loss="poisson", max_iter=30)
    transformer, estimator = kit.fit(recipe, X, 1e-8 * np.exp(y))
    assert r2_score(1e-8 * np.exp(y), estimator.predict(transformer.transform(X))) > 0.5


@pytest.mark.slow
@pytest.mark.parametrize("words", [("model=auto",), ("model=[xgb,ridge,tree]", "ensemble=stack")])
def test_a_study_races_blends_and_promises_alike_in_any_units(run, words):
    X, y = table(400)

    def outcome(scale, offset):
        frame = X.assign(a=X.a * scale + offset, y=y * scale + offset)
        study = run("data.target=y", "search.trials=7", "log.trials=best", *words, frame=frame)
        assert {trial.state for trial in study.trials} <= {"complete", "stopped"}
        estimate, served = study.verdict.estimate, study.served.predict(frame)
        assert r2_score(frame.y, served) > 0.9
        scores = [estimate.low, estimate.high, study.verdict.holdout.score, study.winner.score]
        return [score / scale for score in scores]

    usual = outcome(1, 0)
    for units in UNITS:
        assert outcome(*units) == pytest.approx(usual, rel=0.05), units
