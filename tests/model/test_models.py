import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import r2_score
from sklearn.svm import SVR

from harness.data.dataset import Dataset
from harness.model.build import check, fit_estimator, preparation_key, prepare, responses
from harness.space.recipe import Recipe

FAMILIES = sorted(
    path.stem
    for path in (Path(__file__).parents[2] / "conf/model").glob("*.yaml")
    if path.stem not in ("auto", "rules")
)
METHODS = ("predict", "predict_proba", "decision_function")


def mixed(kit, task):
    X, y = kit.numbers(task, rows=150, columns=3)
    X += 5
    X["colour"] = pd.Series(np.resize(["red", "green", "blue", None], len(X)), dtype="str")
    X.loc[::10, "x2"] = np.nan
    return X, y


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
@pytest.mark.parametrize("family", FAMILIES)
def test_every_model_learns_quietly_and_survives_strange_rows(kit, family, task):
    recipe = kit.recipe(family)
    if ("regressor" if task == "regression" else "classifier") not in recipe.model:
        pytest.skip("no estimator for this task")
    if family in ("lightgbm", "catboost"):
        pytest.importorskip(family)
    X, y = mixed(kit, task)
    check([recipe], kit.context(X, y), X, y)
    transformer, estimator = pickle.loads(pickle.dumps(kit.fit(recipe, X, y)))

    assert {m for m in METHODS if hasattr(estimator, m)} == responses(recipe, kit.context(X, y))
    predicted = estimator.predict(transformer.transform(X))
    assert predicted.shape == y.shape
    if family not in ("dummy", "coin_flip", "multinomial_nb"):
        score = r2_score(y, predicted) if task == "regression" else np.mean(predicted == y)
        assert score > (0.3 if task == "regression" else 0.5)
    strange = X.head(2).assign(x0=np.nan, colour="mauve")
    assert np.isfinite(estimator.predict(transformer.transform(strange))).all()


@pytest.mark.parametrize(
    ("family", "task", "params", "plain"),
    [
        ("rf", "binary", {"n_estimators": 9}, RandomForestClassifier(9, random_state=7)),
        ("logistic", "multiclass", {"C": 0.1}, LogisticRegression(C=0.1)),
        ("linear", "regression", {"C": 0.1}, Ridge(alpha=10)),
        ("svm", "regression", {"C": 3}, SVR(C=3)),
    ],
)
def test_without_features_a_fit_equals_plain_scikit_learn(kit, family, task, params, plain):
    X, y = kit.numbers(task)
    transformer, estimator = kit.fit(kit.recipe(family, "none", **params), X, y)
    method = "predict" if task == "regression" else "predict_proba"
    np.testing.assert_allclose(
        getattr(estimator, method)(transformer.transform(X)),
        getattr(plain.fit(X, y), method)(X),
        rtol=1e-12,
    )


@pytest.mark.parametrize("family", ["xgb", "lightgbm", "catboost", "rf", "logistic"])
def test_a_fold_may_lack_a_class(kit, family):
    pytest.importorskip(family if family in ("lightgbm", "catboost") else "sklearn")
    X, y = kit.numbers()
    recipe = kit.recipe(family, class_weight={1: 9, 2: 2})
    transformer, estimator = kit.fit(recipe, X, 2 * y)
    Xt = transformer.transform(X)
    assert list(estimator.classes_) == [0, 2]
    assert np.mean(estimator.predict(Xt) == 2 * y) > 0.7
    assert estimator.predict_proba(Xt).shape == (len(X), 2)


def test_the_seed_reaches_nested_estimators_but_not_a_set_one(kit):
    X, y = kit.numbers()
    inner = {"_target_": "sklearn.tree.DecisionTreeClassifier"}
    recipe = kit.recipe("bagging", estimator=inner, estimator__max_depth=2, random_state=1)
    _, bagging = kit.fit(recipe, X, y)
    assert (bagging.random_state, bagging.estimator.random_state) == (1, 7)
    assert bagging.estimator.max_depth == 2


class Vandal:
    def fit(self, X, y):
        X[:], y[:] = 0, 0

    def predict(self, X):
        return np.zeros(len(X))


def test_an_estimator_cannot_corrupt_the_prepared_rows(kit, monkeypatch):
    monkeypatch.setattr(np, "Vandal", Vandal, raising=False)  # to give it an import path
    X, y = kit.numbers()
    recipe, context = Recipe("own", {"classifier": "numpy.Vandal"}), kit.context(X, y)
    check([recipe], context, X, y)
    prepared = prepare(recipe, context, Dataset(X, y))
    fit_estimator(recipe, context, prepared)
    np.testing.assert_array_equal(prepared.data.X, X)
    np.testing.assert_array_equal(prepared.data.y, y)


def test_recipes_share_a_preparation_only_when_it_is_the_same(kit):
    context = kit.context(*kit.numbers())
    by_model = {"cut": {"step": "rfe", "estimator": "model"}}

    def key(*args, **params):
        return preparation_key(kit.recipe(*args, **params), context)

    assert key("rf", max_depth=2) == key("rf", max_depth=3) == key("xgb")
    assert len({key("rf"), key("svm"), key("rf", "titanic"), key("rf", "auto", "over")}) == 4
    assert key("tree", by_model, max_depth=2) != key("tree", by_model, max_depth=3)


def test_rules_get_the_published_titanic_count(kit, titanic):
    rules = [
        {
            "when": "Sex == 'female' and Pclass == 3 and Embarked == 'S' and Fare > 8",
            "then": "died",
        },
        {"when": "Sex == 'female' or Title == 'Master'", "then": "lived"},
    ]
    X, y = titanic
    recipe = kit.recipe("rules", "titanic", rules=rules, otherwise="died")
    transformer, estimator = kit.fit(recipe, X, y, classes=("died", "lived"), text=["Name"])
    assert (estimator.predict(transformer.transform(X)) == y).sum() == 731


@pytest.mark.parametrize(("family", "params"), [("knn", {"n_neighbors": 500}), ("nu_svm", {})])
def test_a_parameter_is_lowered_to_what_the_rows_support(kit, family, params):
    X, _ = kit.numbers()
    y = (X.x0 > 1.2).to_numpy().astype(int)
    transformer, estimator = kit.fit(kit.recipe(family, **params), X, y)
    assert np.mean(estimator.predict(transformer.transform(X)) == y) > 0.8
