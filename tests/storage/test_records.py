"""The ledger's records keep every value, and other programs can read them."""

import io
import json
import math
import sqlite3
from contextlib import closing
from fractions import Fraction
from importlib.resources import files

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mlflow import MlflowClient
from sklearn.metrics import roc_auc_score

from harness.config.compose import compose_experiment
from harness.model.predictions import Predictions
from harness.settings.location import Location
from harness.storage import identity, versions
from harness.storage.model_index import indexed_folder
from harness.storage.records import (
    from_json,
    read_fold_predictions,
    read_predictions,
    to_json,
    write_fold_predictions,
    write_predictions,
)
from harness.study.run import load_problem
from harness.tracking.loading import load_model

QUICK = ("data=pima", "search=defaults", "cv.folds=2", "log.trials=best")
KEYS = st.sampled_from(["$float", "$items", "a", 0, 2.5, None, (1, 2)]) | st.text()
LEAVES = (
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.just(Fraction(1, 3))
)
VALUES = st.recursive(LEAVES, lambda v: st.lists(v) | st.dictionaries(KEYS, v), max_leaves=8)


def strict_json(text):
    return json.loads(text, parse_constant=pytest.fail)


@given(VALUES)
@settings(derandomize=True, database=None, deadline=None)
def test_json_keeps_every_value(value):
    strict_json(text := to_json(value))
    assert repr(from_json(text)) == repr(value)


@pytest.mark.parametrize("margins", [None, np.float32([1, math.nan]), np.ones((2, 1))])
def test_predictions_keep_their_shapes_and_types(margins):
    given = Predictions(np.int32([0, 2]), np.float32([[1, 0, 0], [0.2, 0.1, 0.7]]), margins)
    for write, read in [
        (write_predictions, read_predictions),
        (write_fold_predictions, read_fold_predictions),
    ]:
        for found, written in zip(read(write(given, None)), given, strict=True):
            np.testing.assert_array_equal(found, written, strict=True)


def test_sqlite_and_pandas_alone_give_a_studys_scores(run, store):
    table = pd.read_csv(files("harness") / "data/tables/pima.csv")
    table.loc[::7, "diabetes"] = None  # so that row ids differ from positions
    table.to_csv("gaps.csv", index=False)
    study = run(*QUICK, "data.path=gaps.csv", "model=logistic")

    def auc(content, read=pd.read_feather):
        predicted = read(io.BytesIO(content))
        return roc_auc_score(
            table["diabetes"][predicted["row"]], np.stack(predicted["probabilities"])[:, 1]
        )

    with closing(sqlite3.connect(store / ".harness/ledger.db")) as db:
        query = "SELECT result, predictions FROM fits WHERE fold >= 0"
        fits = db.execute(query).fetchall()
        (record, holdout), *_ = db.execute("SELECT record, holdout_predictions FROM studies")
    assert len(fits) >= 4
    for result, content in fits:
        assert auc(content) == pytest.approx(strict_json(result)["validation"]["roc_auc"])
    assert auc(holdout, pd.read_parquet) == pytest.approx(study.verdict.holdout.score)
    assert strict_json(record)["experiment"]["data"]["path"] == "gaps.csv"


@pytest.mark.parametrize(
    ("words", "library", "matters"),
    [
        (["model=rf"], "xgboost", False),
        (["model=rf"], "imblearn", False),
        (["model=rf"], "skrub", False),
        (["model=rf"], "sklearn", True),
        (["model=xgb"], "xgboost", True),
        (["model=rf", "resample=smote"], "imblearn", True),
    ],
)
def test_a_studys_id_depends_only_on_the_libraries_that_it_uses(
    monkeypatch, words, library, matters
):
    problem, experiment = load_problem(compose_experiment([*QUICK, *words]))

    def study_id():
        return identity.study_id(identity.fit_scope(problem, experiment), experiment, 0)

    before, installed = study_id(), versions._providing
    upgraded = {library: {library: "99"}}
    monkeypatch.setattr(versions, "_providing", lambda name: upgraded.get(name) or installed(name))
    monkeypatch.setattr("sys.version_info", (*identity.sys.version_info[:2], 99, "final", 0))
    assert (study_id() != before) == matters


def test_a_fit_is_shared_with_a_study_that_also_uses_another_library(run):
    (alone,) = run(*QUICK, "model=logistic").trials
    both = run(*QUICK, "model=[logistic,xgb]", "model.xgb.params.n_estimators=5").trials
    assert alone.results in [trial.results for trial in both]  # which hold the time that they took


def test_an_alias_moved_in_mlflow_voids_the_index_of_models(run, store):
    first, _ = run(*QUICK, "model=dummy"), run(*QUICK, "model=logistic")
    location = Location.of(first.experiment)
    assert indexed_folder(location, "pima") == indexed_folder(location, "pima/1") is not None
    MlflowClient(location.mlflow, location.mlflow).set_registered_model_alias("pima", "champion", 2)
    assert indexed_folder(location, "pima") is None
    assert "LogisticRegression" in repr(load_model(location, "pima"))
    assert indexed_folder(location, "pima") == indexed_folder(location, "pima/2") is not None
