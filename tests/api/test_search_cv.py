import importlib
import os

import mlflow
import numpy as np
import optuna
import pandas as pd
import pytest
from mlflow import MlflowClient
from scipy import sparse, stats
from sklearn import config_context
from sklearn.cluster import KMeans
from sklearn.datasets import load_diabetes, make_classification
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import FitFailedWarning
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import get_scorer, make_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold, TimeSeriesSplit, cross_val_score
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator
from xgboost import XGBClassifier

from harness import ConfigError, HarnessSearchCV

X, y = make_classification(150, 6, n_informative=4, flip_y=0.1, random_state=0)
WORDS = np.where(y, "yes", "no")
WEIGHTS = np.random.default_rng(0).uniform(0.2, 3, len(y))
TEXTS = [" ".join(f"w{i}{round(value)}" for i, value in enumerate(row)) for row in X]
TREE, DEPTHS = DecisionTreeClassifier(random_state=0), {"max_depth": [1, 2, 4]}
FOREST = Pipeline([("scale", StandardScaler()), ("rf", RandomForestClassifier(random_state=0))])
WEIGHTED, COUNTS = {"sample_weight": WEIGHTS}, {"n_estimators": [2, 5]}
HITS = make_scorer(lambda true, given: np.mean(true == given))


def depth_and_accuracy(tree, X, y):
    return {"depth": tree.get_depth(), "accuracy": tree.score(X, y)}


class Noting(DummyClassifier):
    def __init__(self, note=None):
        super().__init__()
        self.note = note

    def score(self, X, y):
        return len(repr(self.note))


CASES = {
    "words as labels": (TREE, DEPTHS, {"scoring": "roc_auc"}, (X, WORDS), {}),
    "labels 1 and 2": (TREE, DEPTHS, {"scoring": "f1"}, (X, y + 1), {}),
    "regression": (
        Ridge(),
        {"alpha": np.logspace(-2, 1, 3)},
        {},
        load_diabetes(return_X_y=True),
        {},
    ),
    "two outputs": (Ridge(), {"alpha": [1, 99]}, {}, (X, X[:, :2]), {}),
    "no target": (KMeans(n_init=1, random_state=0), {"n_clusters": [2, 3]}, {}, (X,), {}),
    "weights": (TREE, DEPTHS, {"scoring": "accuracy"}, (X, y), {"sample_weight": WEIGHTS}),
    "groups": (TREE, DEPTHS, {"cv": GroupKFold(3)}, (X, y), {"groups": np.arange(150) // 10}),
    "kernel": (SVC(kernel="precomputed"), {"C": [0.1, 1]}, {}, (X @ X.T, y), {}),
    "own scorer": (TREE, DEPTHS, {"scoring": lambda tree, X, y: -tree.get_depth()}, (X, y), {}),
    "two scorers": (TREE, DEPTHS, {"scoring": ["accuracy", "f1"], "refit": "f1"}, (X, y), {}),
    "two grids": (SVC(), [{"C": [1, 9]}, {"kernel": ["poly"], "degree": [2, 3]}], {}, (X, y), {}),
    "texts": (
        make_pipeline(CountVectorizer(), MultinomialNB()),
        {"countvectorizer__ngram_range": [(1, 1), (1, 2)], "multinomialnb__alpha": [0.1, 1]},
        {"scoring": "neg_log_loss"},
        (TEXTS, y),
        {},
    ),
    "steps and tree counts": (
        FOREST,
        {"scale": ["passthrough", MinMaxScaler()], "rf__n_estimators": [2, 5, 9]},
        {"scoring": "roc_auc", "return_train_score": True},
        (X, WORDS),
        {},
    ),
    "weightless scorer": (TREE, DEPTHS, {"scoring": HITS}, (X, y), WEIGHTED),
    "one of two weighted": (
        FOREST[-1],
        COUNTS,
        {"scoring": {"hits": HITS, "f1": "f1"}, "refit": "hits"},
        (X, y),
        WEIGHTED,
    ),
    "weighted tree counts": (FOREST[-1], COUNTS, {"return_train_score": True}, (X, y), WEIGHTED),
    "a step's weights": (
        FOREST,
        {"rf__n_estimators": [2]},
        {},
        (X, y),
        {"rf__sample_weight": y + 1},
    ),
    "dict scorer": (
        TREE,
        DEPTHS,
        {"scoring": depth_and_accuracy, "refit": "accuracy", "return_train_score": True},
        (X, y),
        {},
    ),
    "one scorer twice": (
        TREE,
        DEPTHS,
        {"scoring": {"a": "f1", "b": "f1"}, "refit": "b"},
        (X, y),
        {},
    ),
    "refit by function": (
        TREE,
        DEPTHS,
        {"refit": lambda results: 1, "pre_dispatch": 2},
        (X, y),
        {},
    ),
    "scorer reads the index": (
        FOREST[-1],
        COUNTS,
        {"scoring": make_scorer(lambda true, given: true.index.to_numpy()[true == given].mean())},
        (pd.DataFrame(X), pd.Series(y, index=np.arange(150) ** 2)),
        {},
    ),
    "unlisted parameter": (
        XGBClassifier(n_estimators=3, n_jobs=1),
        {"eta": [0.1, 1]},
        {},
        (X, y),
        {},
    ),
    "repeated cells": (TREE, [{"max_depth": [1, 1, 2]}, {"max_depth": [2]}, {}], {}, (X, y), {}),
    "equal but unlike values": (TREE, {"max_features": [1, 1.0, None, "sqrt"]}, {}, (X, y), {}),
    "objects": (TREE, {"class_weight": [None, {0: 9}, {1: 9}], "max_depth": (2,)}, {}, (X, y), {}),
    "odd texts": (
        Noting(),
        {"note": ["${a}", "1..2", "null", "???", np.nan, True]},
        {},
        (X, y),
        {},
    ),
    "empty grid": (TREE, {}, {}, (sparse.coo_matrix(X), list(y)), {}),
    "listed folds": (TREE, DEPTHS, {"cv": [(X[:, 0] > 0, X[:, 0] <= 0)]}, (X, y == 1), {}),
    "fails on one fold": (
        KNeighborsClassifier(),
        {"n_neighbors": [3, 40]},
        {"cv": TimeSeriesSplit(4), "error_score": 0, "return_train_score": True},
        (X, y),
        {},
    ),
    "no finite score": (TREE, DEPTHS, {"scoring": lambda *_: np.nan}, (X, y), {}),
    "the first cells fail": (TREE, {"max_depth": [*range(-9, 0), 2]}, {"cv": 2}, (X, y), {}),
}


def assert_alike(ours, plain):
    assert set(ours.cv_results_) == {*plain.cv_results_, "state"}
    assert repr(ours.cv_results_["params"]) == repr(plain.cv_results_["params"])
    for key, expected in plain.cv_results_.items():
        if "_test_" in key or "_train_" in key:
            assert ours.cv_results_[key] == pytest.approx(expected, abs=1e-9, nan_ok=True), key
        elif key.startswith("param_"):
            assert ours.cv_results_[key].dtype == expected.dtype, key
    assert (ours.best_index_, ours.multimetric_) == (plain.best_index_, plain.multimetric_)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("case", CASES)
def test_results_are_grid_search_cvs(case):
    estimator, grid, options, data, fit_params = CASES[case]
    plain = GridSearchCV(estimator, grid, **options).fit(*data, **fit_params)
    ours = HarnessSearchCV(estimator, grid, store=False, **options).fit(*data, **fit_params)
    assert_alike(ours, plain)
    assert ours.score(*data) == pytest.approx(plain.score(*data), nan_ok=True)


@pytest.fixture
def routing():
    with config_context(enable_metadata_routing=True):
        yield


@pytest.mark.parametrize("race", [False, True])
@pytest.mark.parametrize("scorers", [0, 1, 2])
@pytest.mark.parametrize(("to_fit", "to_score"), [(True, False), (False, True), (True, "other")])
def test_routed_metadata_goes_where_it_was_requested(routing, to_fit, to_score, scorers, race):
    ridge = Ridge().set_fit_request(sample_weight=to_fit).set_score_request(sample_weight=to_score)
    pipeline = make_pipeline(StandardScaler().set_fit_request(sample_weight=False), ridge)
    r2 = get_scorer("r2").set_score_request(sample_weight=to_score)
    error = get_scorer("neg_mean_absolute_error").set_score_request(sample_weight=True)
    scoring = [None, r2, {"r2": r2, "error": error}][scorers]
    options = {"scoring": scoring, "cv": GroupKFold(2), "refit": "r2" if scorers == 2 else True}
    params = WEIGHTED | {"groups": np.arange(150) // 10}
    params |= {"other": WEIGHTS[::-1]} if to_score == "other" else {}
    # GridSearchCV cannot route metadata to a pipeline's own `score`.
    model, name = (pipeline, "ridge__alpha") if scorers else (ridge, "alpha")
    grid, data = {name: [50, 1]}, (X[:, 1:], X[:, 0])
    plain = GridSearchCV(model, grid, **options).fit(*data, **params)
    ours = HarnessSearchCV(model, grid, store=False, race=race, **options).fit(*data, **params)
    assert_alike(ours, plain)
    np.testing.assert_array_equal(ours.predict(data[0]), plain.predict(data[0]))


def test_metadata_that_was_not_requested_is_refused(routing):
    with pytest.raises(ValueError, match="not explicitly set as requested"):
        HarnessSearchCV(TREE, DEPTHS, store=False).fit(X, y, **WEIGHTED)


def test_workers_have_the_callers_scikit_learn_config():
    by_name = FunctionTransformer(lambda table: table[["x0", "x1"]])
    pipeline, grid = make_pipeline(StandardScaler(), by_name, Ridge()), {"ridge__alpha": [1, 99]}
    with config_context(transform_output="pandas"):
        plain = GridSearchCV(pipeline, grid).fit(X, X[:, 0])
        assert_alike(HarnessSearchCV(pipeline, grid, n_jobs=2, store=False).fit(X, X[:, 0]), plain)


def test_workers_stay_for_the_next_search_until_its_estimator_is_edited(tmp_path, monkeypatch):
    source = (
        "import os\nfrom sklearn.dummy import DummyClassifier\n"
        "class Spy(DummyClassifier):\n    def score(self, X, y): return %s\n"
    )

    def scores():
        spy = importlib.reload(importlib.import_module("spy_model")).Spy()
        search = HarnessSearchCV(spy, {"random_state": [1]}, cv=2, n_jobs=2, store=False).fit(X, y)
        return {search.cv_results_[f"split{fold}_test_score"][0] for fold in (0, 1)}

    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "spy_model.py").write_text(source % "os.getpid()")
    processes = scores()
    assert scores() <= processes and os.getpid() not in processes
    (tmp_path / "spy_model.py").write_text(source % "-1")
    assert scores() == {-1}


def test_early_steps_run_once_a_fold():
    calls = []
    pipeline = make_pipeline(FunctionTransformer(lambda X: calls.append(len(X)) or X), Ridge())
    HarnessSearchCV(pipeline, {"ridge__alpha": [1, 2, 3, 4]}, cv=3, store=False).fit(X, X[:, 0])
    assert calls == [100, 50] * 3 + [150]


def test_ranges_and_distributions_are_raced_and_tracked(store):
    space = {
        "max_depth": "1..6",
        "min_samples_leaf": stats.randint(1, 70),
        "max_features": stats.uniform(0.2, 0.8),
        "ccp_alpha": stats.expon(scale=0.01),
    }
    search = HarnessSearchCV(TREE, space, n_trials=14, scoring="roc_auc", n_jobs=2).fit(X, y)
    results = search.cv_results_
    assert len(results["params"]) == 14
    assert set(results["state"]) == {"complete", "stopped"}
    assert search.best_score_ == np.nanmax(results["mean_test_score"])
    plain = cross_val_score(search.best_estimator_, X, y, scoring="roc_auc")
    assert search.best_score_ == pytest.approx(plain.mean())

    client = MlflowClient(f"sqlite:///{store}/mlflow.db")
    parent = client.get_run(search.run_id_)
    assert len(client.search_runs([parent.info.experiment_id])) == 15
    assert parent.data.metrics["best_val_roc_auc"] == pytest.approx(search.best_score_)
    assert optuna.get_all_study_summaries(f"sqlite:///{store}/optuna.db")[0].n_trials == 14

    mlflow.set_tracking_uri(client.tracking_uri)
    logged = mlflow.sklearn.load_model(search.model_uri_)
    assert np.array_equal(logged.predict_proba(X), search.predict_proba(X))
    best_run = client.get_run(parent.data.tags["harness.best_run"])
    assert best_run.data.tags["harness.model_uri"] == search.model_uri_


def test_it_nests():
    ours = cross_val_score(HarnessSearchCV(TREE, DEPTHS, store=False), X, y, cv=3)
    assert ours == pytest.approx(cross_val_score(GridSearchCV(TREE, DEPTHS), X, y, cv=3))


def test_failures_warn_or_raise_the_estimators_own_error():
    search = HarnessSearchCV(TREE, {"max_depth": [-1, 2]}, store=False)
    with pytest.warns(FitFailedWarning, match="1 of 2"):
        assert search.fit(X, y).best_params_ == {"max_depth": 2}
    with pytest.raises(ValueError, match="max_depth"):
        search.set_params(error_score="raise").fit(X, y)
    with pytest.raises(ConfigError, match="max_depth"):
        HarnessSearchCV(TREE, {"max_dept": [1]}).fit(X, y)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("estimator", "grid"),
    [(LogisticRegression(), {"C": [0.1, 1]}), (Ridge(), {"alpha": "0.1..1.0"})],
)
def test_scikit_learns_estimator_checks(estimator, grid):
    search = HarnessSearchCV(estimator, grid, n_trials=2, cv=2, store=False)
    outcomes = check_estimator(search, on_fail=None)
    assert len(outcomes) > 40
    assert [(o["check_name"], o["exception"]) for o in outcomes if o["status"] == "failed"] == []
