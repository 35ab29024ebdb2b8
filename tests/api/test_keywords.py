"""Keywords and objects become the settings that the command line's words would."""

import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from omegaconf import OmegaConf
from scipy.stats import loguniform
from sklearn import metrics
from sklearn import model_selection as splitters
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from harness import ConfigError, DataError, InputError
from harness.api.keywords import experiment_from
from harness.api.objects import store
from harness.config.compose import compose_experiment
from harness.config.validate import keys
from harness.settings.experiment import Experiment
from harness.settings.objects import restore
from harness.study.run import load_problem


def settings(source=None, **keywords):
    return experiment_from(source, None, keywords)[0]


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"trials": np.int64(7), "search": "random"}, "search=random search.trials=7"),
        ({"search": {"trials": 7}, "log__trials": "best"}, "search.trials=7 log.trials=best"),
        (
            {"cv": 3, "drop": ("a", "b"), "time": "none"},
            "cv.folds=3 data.drop=[a,b] data.time=none",
        ),
        ({"data": "pima", "store": Path("x"), "cv": "repeated"}, "data=pima store=x cv=repeated"),
        ({"data": {"path": Path("a.csv"), "holdout": 0}}, "data.path=a.csv data.holdout=0"),
        ({"model": ["rf", "svm"], "metric": metrics.get_scorer("f1")}, "model=[rf,svm] metric=f1"),
        (
            {"model": {"tree": {"params": {"max_depth": 3}}}},
            "model=tree model.tree.params.max_depth=3",
        ),
        (
            {"model": "rf", "space": {"max_depth": range(3, 9)}},
            "model=rf model.rf.params.max_depth=3..8",
        ),
        ({"model": SVC(C=2.0)}, "model=sklearn.svm.SVC model.SVC.params.C=2.0"),
        (
            {"model": OmegaConf.create({"_target_": "sklearn.svm.SVC", "C": 2.0})},
            "model=sklearn.svm.SVC model.SVC.params.C=2.0",
        ),
        (
            {"features": [PCA(2)]},
            "features.pca={step:sklearn.decomposition.PCA,params:{n_components:2}}",
        ),
    ],
)
def test_keywords_mean_what_words_do(keywords, words):
    assert settings(**keywords) == compose_experiment(words.split())


def test_every_key_is_a_keyword_and_a_nested_dict():
    whole = compose_experiment(["experiment=titanic_rf", "seed=3", "cv.folds=4"])
    config = whole.model_dump()
    assert settings("titanic_rf", **config).model_dump() == config
    leaves = [key.split(".") for key in keys(Experiment) if key.count(".") == 1]
    flat = {f"{group}__{name}": config[group][name] for group, name in leaves}
    assert settings("titanic_rf", seed=3, **flat).model_dump() == config


def test_a_space_goes_to_the_models_that_have_the_parameter():
    space = {"C": loguniform(0.1, 10), "max_depth": [2, None], "SVC_2": {"kernel": ["poly"]}}
    models = settings(model=[SVC(), SVC(), DecisionTreeClassifier()], space=space).model
    assert {name: entry["params"] for name, entry in models.items()} == {
        "SVC": {"C": "0.1..10.0@log"},
        "SVC_2": {"C": "0.1..10.0@log", "kernel": {"one_of": ["poly"]}},
        "DecisionTreeClassifier": {"max_depth": {"one_of": [2, None]}},
    }


@pytest.mark.parametrize(
    ("steps", "needs"),
    [
        ([StandardScaler()], ["dense", "no_blanks"]),
        ([SimpleImputer(), StandardScaler()], ["dense"]),
        ([SimpleImputer(), OneHotEncoder()], ["raw"]),
        ([make_column_transformer((StandardScaler(), ["a"]))], ["raw"]),
    ],
)
def test_only_a_pipeline_that_reads_columns_gets_the_table(steps, needs):
    assert settings(model=make_pipeline(*steps, SVC())).model["SVC"]["needs"] == needs


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"trails": 3}, "Did you mean 'trials'"),
        ({"search": {"trails": 3}}, "Did you mean 'search.trials'"),
        ({"model": 3}, "a name, an estimator"),
        ({"model": ["auto", SVC()]}, "auto cannot be listed"),
        ({"model": ["svm", "tree"], "space": {"max_dept": [1]}}, "Did you mean 'max_depth'"),
        ({"space": [{"C": [1]}]}, "space takes a dict"),
        ({"seed": object()}, "seed cannot be"),
        ({"data": np.eye(3)}, "as a DataFrame or a path"),
        ({"metric": lambda y, p, lock=threading.Lock(): 0}, "cannot be sent to the workers"),  # noqa: B008
    ],
)
def test_a_mistake_is_named(keywords, message):
    with pytest.raises(InputError, match=message):
        settings(**keywords)


def test_a_selector_goes_by_the_dtypes_of_the_users_frame():
    frame = pd.DataFrame({"a": pd.Categorical(["p", "q"]), "b": ["r", "s"], "y": [0, 1]})
    encode = OneHotEncoder(), make_column_selector(dtype_include="category")
    model = make_pipeline(make_column_transformer(encode), SVC())
    steps = experiment_from(frame, "y", {"model": model})[0].model["SVC"]["params"]["steps"]
    encoder = restore(steps, "model")[0][1].fit(frame.astype("str"))
    assert list(encoder.get_feature_names_out()) == ["onehotencoder__a_p", "onehotencoder__a_q"]


def test_a_tree_gets_its_columns_unscaled():
    assert settings(model=DecisionTreeClassifier()).model["DecisionTreeClassifier"]["needs"] == []


CELL = """
import dataclasses, enum, numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
LIMIT, NAMES, unused = 2, {"a", "b", "c"}, 0
class Side(enum.Enum):
    LOW = 1
@dataclasses.dataclass
class Bounds:
    low: float = 0.0
def clip(X):
    return np.clip(X, Bounds().low, LIMIT * Side.LOW.value)
class Own(TransformerMixin, BaseEstimator):
    def __init__(self, size=1):
        super().__init__()
        self.size = size
    @property
    def unused(self):
        return self.size in NAMES
    def transform(self, X):
        return clip(X)
"""


def defined(source):
    exec(compile(source, f"<cell {hash(source)}>", "exec"), names := {"__name__": "__main__"})
    return names


@pytest.mark.parametrize(
    ("old", "new", "is_same"),
    [
        ("import", "import", True),
        ("class Own", "\n\n# A remark.\nclass Own", True),
        ('"c"}, 0', '"c"}, 1', True),
        ("= 2,", "= 3,", False),
        ("np.clip", "np.minimum", False),
        ("size=1", "size=2", False),
        ("LOW = 1", "LOW = 2", False),
        ("0.0", "0.5", False),
    ],
)
def test_a_class_is_known_by_what_it_does(old, new, is_same):
    names = [store(defined(cell)["Own"], "model") for cell in (CELL, CELL.replace(old, new))]
    assert (names[0] == names[1]) == is_same


def test_loading_a_class_leaves_the_notebooks_own_alone():
    cell = defined(CELL)
    name = store(cell["Own"], "model")
    copy = restore(name, "model")
    assert store(cell["Own"], "model") == name
    cell["LIMIT"] = 5
    assert (copy().transform([9])[0], cell["Own"]().transform([9])[0]) == (2, 5)
    with pytest.raises(ConfigError, match="Pass the object again"):
        restore("object_000000000000.Own", "model")


@pytest.fixture
def pose():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=60), "shop": np.arange(60) % 10})
    frame["y"] = frame["x"] + rng.normal(size=60)
    return lambda **keywords: load_problem(
        *experiment_from(frame, "y", {"model": Ridge(), **keywords})
    )[0]


@pytest.mark.parametrize(
    "cv",
    [
        splitters.KFold(3),
        splitters.ShuffleSplit(4, random_state=5),
        splitters.TimeSeriesSplit(3, gap=2),
        splitters.PredefinedSplit(np.arange(60) % 3),
    ],
)
def test_a_splitters_folds_are_scikit_learns(pose, cv):
    expected = [[side.tolist() for side in fold] for fold in cv.split(np.zeros(60))]
    assert [[side.tolist() for side in fold] for fold in pose(cv=cv, holdout=0).folds] == expected


def test_a_splitter_never_meets_the_holdout(pose):
    problem = pose(cv=splitters.KFold(3).split(np.zeros(60)))
    assert set(problem.scored_rows) == set(range(60)) - set(problem.holdout)
    assert pose(cv=splitters.TimeSeriesSplit(3)).holdout.tolist() == list(range(48, 60))
    unseeded = [pose(cv=splitters.KFold(3, shuffle=True)).fingerprint for _ in range(2)]
    assert unseeded[0] == unseeded[1]
    assert len(pose(cv=splitters.LeaveOneGroupOut(), group="shop").folds) == 8


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"cv": splitters.KFold(3), "group": "shop"}, "split the groups"),
        ({"cv": splitters.KFold(3), "time": "shop"}, "the future"),
        ({"cv": splitters.GroupKFold(3)}, "group="),
        ({"cv": [(range(40), range(30, 60))] * 2}, "also trains on"),
        ({"model": LogisticRegression()}, "not a regressor"),
    ],
)
def test_what_would_leak_or_fail_is_refused(pose, keywords, message):
    with pytest.raises((DataError, ConfigError), match=message):
        pose(**keywords)
