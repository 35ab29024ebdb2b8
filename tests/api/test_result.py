"""One study of a user's own pipeline, and everything that Python can then do with it."""

import pickle
import shutil

import numpy as np
import pandas as pd
import psutil
import pytest
from sklearn import inspection, metrics
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.tree import DecisionTreeRegressor

import harness

rng = np.random.default_rng(0)
FRAME = pd.DataFrame({"x": rng.normal(size=150), "noise": rng.normal(size=150)})
FRAME["town"] = rng.choice(["Ayr", "Bath", "Cork"], 150)
FRAME["y"] = np.where(FRAME["x"] + rng.normal(size=150) > 0, "bad", "good")
FRAME.index = [f"r{number}" for number in rng.permutation(150)]
X, Y = FRAME.drop(columns="y"), FRAME["y"]
COLUMNS = (OneHotEncoder(), ["town"]), (FunctionTransformer(lambda x: x * 2), ["x", "noise"])
PIPELINE = make_pipeline(
    make_column_transformer(*COLUMNS), LogisticRegression(class_weight={"bad": 2, "good": 1})
)
KEYS = {
    "metric": metrics.make_scorer(metrics.fbeta_score, beta=2, pos_label="bad"),
    "positive": "bad",
    "cv": KFold(3),
    "log__trials": "best",
    "quiet": True,
}
SPACE = {"logisticregression__C": [0.01, 1.0]}


@pytest.fixture(scope="module", autouse=True)
def folder(tmp_path_factory, empty_databases):
    folder = shutil.copytree(empty_databases, tmp_path_factory.mktemp("api") / "store")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        yield folder
    harness.stop_workers()


@pytest.fixture(scope="module")
def result(folder):
    return harness.run(FRAME, "y", name="own", model=PIPELINE, space=SPACE, **KEYS)


@pytest.fixture(scope="module")
def plain(result):
    (value,) = (value for key, value in result.best_params.items() if key.endswith("__C"))
    return clone(PIPELINE).set_params(logisticregression__C=value)


def test_out_of_fold_predictions_are_scikit_learns(result, plain):
    oof = result.oof
    assert list(oof.index) == [row for row in FRAME.index if row in oof.index]
    assert len(oof) == 120
    for train, test in KFold(3).split(oof):
        train, test = oof.index[train], oof.index[test]
        fitted = clone(plain).fit(X.loc[train], Y[train])
        expected = fitted.predict_proba(X.loc[test])
        np.testing.assert_allclose(oof.loc[test, ["p_bad", "p_good"]], expected, atol=1e-5)
        assert list(oof["y"][test]) == list(fitted.predict(X.loc[test]))


def test_the_model_works_in_scikit_learns_tools(result, plain):
    model, plain = result.best_model, clone(plain).fit(X, Y)
    for name in ("roc_auc", "neg_log_loss", "accuracy"):
        score = metrics.get_scorer(name)
        assert score(model, X, Y) == pytest.approx(score(plain, X, Y), abs=1e-5)
    lost = [inspection.permutation_importance(m, X, Y, random_state=0) for m in (model, plain)]
    np.testing.assert_allclose(lost[0].importances, lost[1].importances)
    for display in (metrics.ConfusionMatrixDisplay, metrics.PrecisionRecallDisplay):
        display.from_estimator(model, X, Y)
    curves = [metrics.RocCurveDisplay.from_estimator(m, X, Y) for m in (model, plain)]
    assert curves[0].roc_auc == pytest.approx(curves[1].roc_auc)
    inspection.PartialDependenceDisplay.from_estimator(model, X, ["x"], grid_resolution=3)


def test_a_clone_learns_afresh(result, plain):
    model = pickle.loads(pickle.dumps(harness.load_model("own@champion")))
    with pytest.raises(NotFittedError):
        clone(model).predict(X)
    ours, theirs = (clone(one).fit(X[:60], Y[:60]) for one in (model, plain))
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-5)
    np.testing.assert_array_equal(model.predict_proba(X), result.best_model.predict_proba(X))


def test_a_loaded_result_is_the_same(result):
    loaded = harness.load("own")
    pd.testing.assert_frame_equal(loaded.oof, result.oof)
    assert loaded.to_dict() == result.to_dict() | {"fits": 0}
    assert list(loaded.best_model.predict(X)) == list(result.best_model.predict(X))


def test_a_plot_is_a_figure_of_the_same_numbers(result):
    figure = result.plot("confusion")
    counts = metrics.confusion_matrix(Y[result.oof.index], result.oof["y"], labels=["good", "bad"])
    assert [int(text.get_text()) for text in figure.axes[0].texts] == counts.ravel().tolist()
    with pytest.raises(harness.InputError, match="ROC curve") as caught:
        result.plot("residuals")
    for title in str(caught.value).partition("It has: ")[2].removesuffix(".").split("; "):
        figure = result.plot(title)
        assert figure.get_suptitle()[:30] == title[:30]
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_a_second_call_starts_no_workers_and_repeats_no_fit(result):
    def again():
        repeated = harness.run(FRAME, "y", name="own", model=PIPELINE, space=SPACE, **KEYS)
        assert (repeated.run_id, repeated.to_dict()["fits"]) == (result.run_id, 0)
        return {child.pid for child in psutil.Process().children()}

    assert again() == again() != set()


def test_the_commands_functions_give_what_the_commands_print(result, capsys):
    from harness.cli.main import main

    other = harness.run(FRAME, "y", name="flip", model="coin_flip", **KEYS)
    for output, words in [
        (harness.compare("own", "flip"), "compare own flip"),
        (harness.list("own"), "list own"),
        (harness.promote(other, to="own"), "promote flip/1 to=own"),
    ]:
        capsys.readouterr()
        main(words.split())
        assert capsys.readouterr().out.strip() == repr(output).strip()
        assert output._repr_html_().startswith(("<pre>", "<iframe"))
    assert not output.promoted
    fresh = FRAME.assign(noise=-FRAME["noise"])
    assert harness.promote(other, to="own", data=fresh).evidence["data"] == "a DataFrame"
    assert harness.promote(other, to="own", force=True).promoted
    assert harness.rollback("own").champion == "own/1"
    assert harness.reproduce(result, data=FRAME).reproduced


@pytest.mark.slow
def test_the_dearer_commands_take_a_data_frame(result):
    keys = KEYS | {"model": PIPELINE, "space": SPACE}
    assert harness.explore(FRAME, target="y", k=2).rows == 120
    assert len(harness.audit(FRAME, "y", **keys).rounds) == 3
    assert harness.duel(FRAME, "y", model="tree", seeds=2, trials=4, quiet=True).picture.exists()
    assert harness.write_report(result, output="copy.html").report.name == "copy.html"
    assert len(harness.retrain("own", FRAME[:100], quiet=True).oof) == 80
    assert harness.complete(result, 0).folds == result.trials[0].folds
    links = harness.ui("own")
    port = int(links.mlflow.split(":")[2].partition("/")[0])
    links.stop()
    assert not [
        one
        for one in psutil.net_connections()
        if one.laddr[1:] == (port,) and one.status == "LISTEN"
    ]


def test_an_ensemble_of_numbers_on_repeated_folds():
    frame = X.assign(y=(X["x"] * 2).round().astype(int))
    models = ["ridge", DecisionTreeRegressor(max_depth=3)]
    keys = {"cv": "repeated", "folds": 2, "repeats": 2, "log__trials": "best", "quiet": True}
    keys |= {"task": "regression", "search": "defaults", "ensemble": "vote_soft"}
    result = harness.run(frame, "y", name="blend", model=models, **keys)
    assert result.oof.index.is_unique
    assert metrics.r2_score(frame["y"][result.oof.index], result.oof["y"]) > 0.9
    assert clone(result.best_model).fit(X, -frame["y"]).score(X, -frame["y"]) > 0.9
    assert not hasattr(result.best_model, "predict_proba")
