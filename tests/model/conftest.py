from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from omegaconf import OmegaConf
from threadpoolctl import threadpool_limits

from harness.data.dataset import Dataset
from harness.model.build import fit_estimator, prepare
from harness.space.recipe import Context, Recipe

ROOT = Path(__file__).parents[2]


def is_searched(value):
    return (isinstance(value, str) and ".." in value) or (
        isinstance(value, dict) and "one_of" in value
    )


class Kit:
    """Recipes from the shipped files, and a fit in one call."""

    @staticmethod
    def conf(name):
        return OmegaConf.to_container(OmegaConf.load(ROOT / "conf" / f"{name}.yaml"))

    def recipe(self, family="logistic", features="auto", resample=None, entry=None, **params):
        model = self.conf(f"model/{family}")[family] | (entry or {})
        fixed = {name: value for name, value in model["params"].items() if not is_searched(value)}
        steps = self.conf(f"features/{features}") if isinstance(features, str) else features
        sampler = {"step": resample} if isinstance(resample, str) else resample
        return Recipe(family, model | {"params": fixed | params}, steps, sampler)

    @staticmethod
    def context(X, y, text=(), **fields):
        kinds = {
            name: "text" if name in text else {"f": "numeric", "M": "date"}.get(t.kind, "category")
            for name, t in X.dtypes.items()
        }
        classes = () if np.asarray(y).dtype.kind == "f" else tuple(range(max(y) + 1))
        task = {0: "regression", 2: "binary"}.get(len(classes), "multiclass")
        return Context(**{"task": task, "classes": classes, "kinds": kinds, "seed": 7} | fields)

    def fit(self, recipe, X, y, groups=None, weights=None, **fields):
        context = self.context(X, y, **fields)
        time = np.arange(len(X)) if context.ordered else None
        prepared = prepare(recipe, context, Dataset(X, np.asarray(y), weights, groups, time=time))
        return prepared.transformer, fit_estimator(recipe, context, prepared)

    def features(self, steps, X, y=None, family="rf", **fields):
        """A function from a table to its features as a table, fitted on X."""
        y = np.arange(len(X)) % 2 if y is None else y
        context = self.context(X, y, **fields)
        fitted = prepare(self.recipe(family, steps), context, Dataset(X, np.asarray(y))).transformer
        return lambda rows=X: pd.DataFrame(
            fitted.transform(rows), columns=fitted.get_feature_names_out()
        )

    @staticmethod
    def numbers(task="binary", rows=120, columns=5, seed=0):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x")
        signal = (X.x0 + 0.5 * X.x1 + 0.5 * rng.normal(size=rows)).to_numpy()
        cuts = {"binary": [0.4], "multiclass": [-0.5, 0.5]}
        return X, np.digitize(signal, cuts[task]) if task in cuts else 1000 + 100 * signal


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    """As in a worker. On tables this small, more threads only wait for each other."""
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def kit():
    return Kit()


@pytest.fixture
def titanic():
    table = pd.read_csv(ROOT / "harness/data/tables/titanic.csv")
    X = table.drop(columns=["PassengerId", "Survived"])
    return X.astype(dict.fromkeys(X.select_dtypes("number"), float)), table.Survived.to_numpy()
