import subprocess
import sys

import cloudpickle
import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, RobustScaler

from harness.data.dataset import Dataset
from harness.model.build import check, prepare

pytestmark = pytest.mark.filterwarnings("error")
AUTO = {"auto": {"step": "auto"}}
NAN = np.nan


@pytest.fixture
def people():
    return pd.DataFrame(
        {
            "age": [10, 20, NAN, 40, 50, NAN],
            "pay": [0.0, 1, 2, 3, 5, 80],
            "size": pd.array(["S", "S", "S", "L", "L", "M"], dtype="str"),
            "code": pd.array(["a-1", "b-22", None, "a-3", "c", "a-4"], dtype="str"),
        }
    )


@pytest.mark.parametrize(
    ("step", "column", "expected"),
    [
        ({"step": "derive", "expression": "age / pay"}, "new", [NAN, 20, NAN, 40 / 3, 10, NAN]),
        ({"step": "derive", "expression": "size == 'L'"}, "new", [0, 0, 0, 1, 1, 0]),
        ({"step": "derive", "expression": "code.str.len()"}, "new", [3, 4, NAN, 3, 1, 3]),
        (
            {"step": "extract", "columns": "code", "pattern": r"\d+", "numeric": True},
            "new",
            [1, 22, NAN, 3, NAN, 4],
        ),
        ({"step": "map", "columns": "size", "values": {"M": "L"}}, "size=S", [1, 1, 1, 0, 0, 0]),
        (
            {"step": "map", "columns": "size", "values": {"S": 1}, "default": 9},
            "size",
            [1, 1, 1, 9, 9, 9],
        ),
        ({"step": "map", "columns": "pay", "values": {0: None}}, "pay", [NAN, 1, 2, 3, 5, 80]),
        ({"step": "rare", "columns": "size", "min_count": 2}, "size=rare", [0, 0, 0, 0, 0, 1]),
        ({"step": "impute", "strategy": "mean"}, "age", [10, 20, 30, 40, 50, 30]),
        ({"step": "impute", "value": -1}, "age", [10, 20, -1, 40, 50, -1]),
        ({"step": "impute", "value": "z"}, "code=z", [0, 0, 1, 0, 0, 0]),
        ({"step": "impute", "columns": "age", "by": "size"}, "age", [10, 20, 15, 40, 50, 30]),
        ({"step": "impute", "columns": "code", "by": "size"}, "code=a-1", [1, 0, 1, 0, 0, 0]),
        ({"step": "impute", "flag": True}, "age_missing", [0, 0, 1, 0, 0, 1]),
        ({"step": "bins", "columns": "pay", "bins": 2}, "pay", [0, 0, 0, 0, 0, 1]),
        ({"step": "bins", "columns": "pay", "bins": 2, "by": "count"}, "pay", [0, 0, 0, 1, 1, 1]),
        ({"step": "bins", "columns": "age", "edges": [20, 45]}, "age", [0, 0, NAN, 1, 2, NAN]),
        ({"step": "ordinal", "columns": "size", "order": [*"SML"]}, "size", [0, 0, 0, 2, 2, 1]),
        ({"step": "one_hot", "columns": "pay"}, "pay=80", [0, 0, 0, 0, 0, 1]),
        ({"step": "min_max_scale", "columns": "age"}, "age", [0, 0.25, NAN, 0.75, 1, NAN]),
        ({"step": "polynomial", "columns": ["pay", "age"]}, "pay age", [0, 20, 60, 120, 250, 2400]),
        ({"step": "formula", "formula": "y ~ center(age) + size"}, "size[T.M]", [0] * 5 + [1]),
    ],
)
def test_a_step_gives_the_expected_column(kit, people, step, column, expected):
    before = people.copy()
    features = kit.features(AUTO | {"new": step}, people)
    np.testing.assert_allclose(features()[column], expected)
    pd.testing.assert_frame_equal(people, before)


STEPS = [
    {"step": "drop", "columns": "x1"},
    {"step": "keep", "columns": ["x0", "kind"]},
    {"step": "derive", "expression": "log(x0) * x1"},
    {"step": "extract", "columns": "note", "pattern": "^(\\w)"},
    {"step": "map", "columns": "kind", "values": {"a": "b"}},
    {"step": "rare"},
    {"step": "impute", "by": ["kind", "note"], "columns": "x0", "flag": True},
    {"step": "bins"},
    {"step": "one_hot", "columns": "kind"},
    {"step": "ordinal", "columns": "kind"},
    {"step": "target_encode", "columns": "kind"},
    {"step": "box_cox", "columns": "x0"},
    {"step": "yeo_johnson"},
    {
        "step": "formula",
        "formula": "scale(x0) * C(kind) + np.log(x1) + bs(x2, df=4, extrapolation='clip')",
    },
    {"step": "bag_of_words", "ngram_range": [1, 2]},
    {"step": "tfidf", "columns": "note"},
    {"step": "standard_scale"},
    {"step": "robust_scale"},
    {"step": "quantile_scale"},
    {"step": "polynomial", "degree": 2},
    {"step": "pca", "n_components": 500},
    {"step": "pca", "n_components": 1, "columns": ["x0", "x1"]},
    {"step": "isomap", "n_neighbors": 30},
    {"step": "kmeans", "n_clusters": 3},
    {"step": "select_k_best", "k": 500},
    {"step": "select_k_best", "k": 2, "score_func": "chi2"},
    {"step": "select_k_best", "k": 2, "score_func": "mutual_info"},
    {"step": "rfe", "estimator": "model", "n_features_to_select": 2, "params": {"step": 0.5}},
    {"step": "sklearn.impute.KNNImputer"},
    {"step": "sklearn.preprocessing.TargetEncoder", "columns": "kind"},
    {"step": "sklearn.preprocessing.FunctionTransformer", "func": "numpy.tanh"},
]


@pytest.fixture
def mixed(kit):
    X, y = kit.numbers(rows=60, columns=3)
    X = (X + 9).assign(
        kind=np.resize([*"abc"], 60),
        note=np.resize(["good food", "bad food", "good view", "slow and bad", "fine"], 60),
        day=pd.date_range("2020-01-01", periods=60, freq="53h"),
    )
    return X, y


@pytest.mark.parametrize("family", ["logistic", "tree"])
@pytest.mark.parametrize("step", STEPS, ids=lambda step: step["step"])
def test_a_stored_step_treats_each_row_alike_alone_or_among_strange_ones(kit, mixed, step, family):
    X, y = mixed
    recipe = kit.recipe(family, AUTO | {"new": step})
    check([recipe], kit.context(X, y, text=["note"]), X, y)
    fitted = kit.fit(recipe, X, y, text=["note"])
    transformer, estimator = cloudpickle.loads(cloudpickle.dumps(fitted))
    rows = X.head(4).copy()
    rows.iloc[1] = None
    rows.loc[2, ["kind", "note"]] = "unseen"

    def answer(rows):
        return estimator.predict_proba(transformer.transform(rows))

    assert transformer.transform(rows).shape[1] == len(transformer.get_feature_names_out())
    assert np.isfinite(answer(rows)).all()
    alone = np.vstack([answer(rows.iloc[[i]]) for i in range(4)])
    np.testing.assert_allclose(alone, answer(rows), atol=1e-9)


def test_steps_on_the_matrix_equal_a_plain_pipeline(kit):
    X, y = kit.numbers("regression")
    steps = {
        "scale": "robust_scale",
        "select": {"step": "sklearn.feature_selection.SelectKBest", "k": 3},
        "off": None,
        "pca": {"step": "pca", "n_components": 2},
    }
    plain = make_pipeline(RobustScaler(), SelectKBest(f_regression, k=3), PCA(2)).fit(
        X[:80], y[:80]
    )
    np.testing.assert_allclose(kit.features(steps, X[:80], y[:80])(X[80:]), plain.transform(X[80:]))


def test_encodings_equal_the_libraries_own(kit, people):
    steps = {
        "keep": {"step": "keep", "columns": ["pay", "size"]},
        "pay": {"step": "box_cox", "columns": "pay", "shift": 1, "standardize": False},
        "size": "one_hot",
    }
    found = kit.features(steps, people)()
    np.testing.assert_allclose(found.pay, stats.boxcox(people.pay + 1)[0], atol=1e-6)
    plain = OneHotEncoder().fit_transform(people[["size"]]).toarray()
    np.testing.assert_array_equal(found.drop(columns="pay"), plain)


def test_words_stay_sparse_and_named(kit, mixed):
    X, y = mixed[0][["note"]], mixed[1]
    recipe = kit.recipe("logistic", AUTO | {"words": "tfidf"})
    prepared = prepare(recipe, kit.context(X, y, text=["note"]), Dataset(X, y))
    assert sparse.issparse(prepared.data.X)
    plain = TfidfVectorizer().fit_transform(X.note)
    np.testing.assert_allclose(prepared.data.X.toarray(), plain.toarray())
    assert "note: food" in prepared.transformer.get_feature_names_out()


def test_added_steps_run_where_their_kind_belongs(kit, titanic):
    added = {
        "select": {"step": "select_k_best", "k": 3},
        "Child": {"step": "derive", "expression": "Age < 12"},
    }
    steps = kit.conf("features/titanic") | added
    assert "Title=Mr" in kit.features(steps, *titanic, text=["Name"])()
    assert "Child" in kit.features(steps | {"select": None}, *titanic, text=["Name"])()


def test_auto_suits_the_family(kit, people):
    assert kit.features("auto", people, family="rf")().age.isna().sum() == 2
    linear = kit.features("auto", people, family="logistic")()
    assert linear.age_missing.sum() == 2
    np.testing.assert_allclose([linear.age.mean(), linear.age.std(ddof=0)], [0, 1], atol=1e-12)


def test_a_users_transformer_gets_raw_columns_before_auto_and_named_numbers_after(kit, people):
    seen = []
    spy = {"step": "tests_spy.Spy", "seen": seen.append}

    class Spy:
        def __init__(self, seen):
            self.seen = seen

        def fit(self, X, y):
            self.seen(list(X.columns))

        def transform(self, X):
            return X

    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "tests_spy", type("module", (), {"Spy": Spy}))
        kit.features({"before": spy, **AUTO, "after": spy}, people[["pay", "size"]])
    assert seen == [["pay", "size"], ["pay", "size=L", "size=M", "size=S"]]


def test_a_stored_transformer_does_not_grow_with_the_rows(kit):
    def stored_size(rows):
        X, y = kit.numbers(rows=rows)
        X["shop"] = np.resize([f"s{i}" for i in range(50)], rows)
        steps = {"design": {"step": "formula", "formula": "scale(x0) + C(shop)"}}
        fits = [kit.fit(kit.recipe("logistic", s), X, y, np.arange(rows)) for s in (AUTO, steps)]
        return len(cloudpickle.dumps(fits))

    assert stored_size(5000) < 1.1 * stored_size(200)


def test_auto_on_numbers_and_categories_imports_no_heavy_library():
    script = """
import sys, numpy as np, pandas as pd
from harness.model import build
from harness.space.recipe import Context, Recipe
X = pd.DataFrame({"a": np.arange(100.0), "b": [f"v{i % 50}" for i in range(100)]})
recipe = Recipe("m", {"classifier": "sklearn.svm.SVC"}, {"auto": {"step": "auto"}})
context = Context("binary", (0, 1), {"a": "numeric", "b": "category"}, 0)
y = np.arange(100) % 2
build.fit_estimator(recipe, context, build.prepare(recipe, context, build.Dataset(X, y)))
print({"skrub", "imblearn", "formulaic", "xgboost"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_steps_for_categories_leave_free_text_alone(kit, mixed):
    names = list(kit.features({"rare": "rare", "dummies": "one_hot"}, *mixed, text=["note"])())
    assert "kind=a" in names
    assert [name for name in names if "note" in name] == [f"note (topic {i})" for i in range(4)]


def test_a_model_of_raw_columns_can_share_an_experiment_with_matrix_steps(kit, mixed):
    X, y = mixed
    steps = {"words": "tfidf", "pca": "pca"}
    recipe = kit.recipe(
        "rules", steps, "smote", rules=[{"when": "note == 'fine'", "then": 1}], otherwise=0
    )
    transformer, estimator = kit.fit(recipe, X, y, text=["note"])
    np.testing.assert_array_equal(estimator.predict(transformer.transform(X)), X.note == "fine")
