"""Early stopping, resampling, class weights and calibration."""

import numpy as np
import pytest
from imblearn.over_sampling import SMOTE, RandomOverSampler
from imblearn.under_sampling import RandomUnderSampler
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC
from xgboost import XGBClassifier

from harness.data.dataset import Dataset
from harness.data.splits import inner_folds
from harness.model.build import prepare

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def xgboost_fits(monkeypatch):
    """The rows that XGBoost was given to fit and as its eval set."""
    fits, fit = [], XGBClassifier.fit

    def noting(self, X, y, **arguments):
        fits.append((X, arguments["eval_set"][0][0]))
        return fit(self, X, y, **arguments)

    monkeypatch.setattr(XGBClassifier, "fit", noting)
    return fits


def test_without_early_stopping_xgboost_is_plain(kit):
    X, y = kit.numbers()
    params = {"n_estimators": 20, "subsample": 0.7, "early_stopping_rounds": None}
    _, ours = kit.fit(kit.recipe("xgb", "none", **params), X, y)
    plain = XGBClassifier(random_state=7, n_jobs=1, **params).fit(X, y)
    np.testing.assert_array_equal(ours.predict_proba(X.to_numpy()), plain.predict_proba(X))


@pytest.mark.parametrize("resample", ["over", "smote"])
def test_the_eval_set_is_real_and_has_no_copy_among_the_fitted(kit, xgboost_fits, resample):
    X, y = kit.numbers()
    _, estimator = kit.fit(kit.recipe("xgb", "none", resample), X, y)
    fitted, eval_set = xgboost_fits[0]
    assert len(fitted) + len(eval_set) > len(X)
    assert set(eval_set[:, 0]) <= set(X.x0) - set(fitted[:, 0])
    assert estimator.get_booster().num_boosted_rounds() < 1000


def test_the_eval_set_is_whole_groups_or_the_latest(kit, xgboost_fits):
    X, y = kit.numbers()
    X["x0"] = np.arange(len(X)) // 4.0
    kit.fit(kit.recipe("xgb", "none"), X, y, groups=X.x0.astype(str))
    kit.fit(kit.recipe("xgb", "none"), X.assign(x0=np.arange(120.0)), y, ordered=True)
    (fitted, eval_set), (earlier, later) = xgboost_fits
    assert not set(fitted[:, 0]) & set(eval_set[:, 0])
    assert earlier[:, 0].max() < later[:, 0].min()


@pytest.mark.parametrize("family", ["xgb", "lightgbm", "catboost", "hist_gradient_boosting"])
def test_a_tiny_table_is_fitted_without_stopping(kit, family):
    pytest.importorskip(family if family in ("lightgbm", "catboost") else "sklearn")
    X, y = kit.numbers(rows=12)
    _, estimator = kit.fit(kit.recipe(family), X, y)
    assert estimator.predict_proba(X.to_numpy()).shape == (12, 2)


@pytest.mark.parametrize(
    ("name", "plain"),
    [("under", RandomUnderSampler), ("over", RandomOverSampler), ("smote", SMOTE)],
)
def test_resampling_equals_imbalanced_learn(kit, name, plain):
    X, y = kit.numbers()
    rows = prepare(kit.recipe("tree", "none", name), kit.context(X, y), Dataset(X, y)).resampled
    plain_X, plain_y = plain(random_state=7).fit_resample(X.to_numpy(), y)
    np.testing.assert_array_equal(rows.X, plain_X)
    np.testing.assert_array_equal(rows.y, plain_y)


@pytest.mark.parametrize("columns", [["x0", "colour"], ["colour"]])
@pytest.mark.parametrize("positives", [1, 3, 20])
def test_smote_gives_new_rows_a_real_level(kit, positives, columns):
    X, _ = kit.numbers()
    X.loc[::5, "x0"] = np.nan
    X = X.assign(colour=np.resize(["red", "green", "blue"], len(X)))[columns]
    y = (np.arange(len(X)) < positives).astype(int)
    prepared = prepare(kit.recipe("rf", "auto", "smote"), kit.context(X, y), Dataset(X, y))
    names = prepared.transformer.get_feature_names_out()
    colours = prepared.resampled.X[:, ["colour" in name for name in names]]
    assert prepared.resampled.y.mean() == 0.5
    assert (np.sort(colours, axis=1) == [0, 0, 1]).all()


def test_class_weights_are_written_in_the_users_labels(kit):
    X, y = kit.numbers()
    for labels, weights in [(("no", "yes"), {True: 5}), ((1, 0), {"0": 5}), ((-1, 1), {1.0: 5})]:
        _, ours = kit.fit(
            kit.recipe("logistic", "none", class_weight=weights), X, y, classes=labels
        )
        np.testing.assert_allclose(
            ours.coef_, LogisticRegression(class_weight={1: 5}).fit(X, y).coef_
        )


def test_a_model_without_class_weight_gets_row_weights(kit):
    X, y = kit.numbers()
    _, bayes = kit.fit(kit.recipe("gaussian_nb", entry={"class_weight": "balanced"}), X, y)
    np.testing.assert_allclose(bayes.class_prior_, [0.5, 0.5])


@pytest.mark.parametrize("method", ["sigmoid", "isotonic"])
@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_calibration_equals_scikit_learn_on_the_same_inner_folds(kit, task, method):
    X, y = kit.numbers(task)
    _, ours = kit.fit(kit.recipe("svm", "none", entry={"calibrate": method}), X, y)
    folds = inner_folds(Dataset(X, y), True, 3, seed=7)
    plain = CalibratedClassifierCV(SVC(), method=method, cv=folds, ensemble=False).fit(X, y)
    np.testing.assert_allclose(ours.predict_proba(X.to_numpy()), plain.predict_proba(X), atol=1e-6)


def test_calibration_undoes_the_shift_that_resampling_causes(kit):
    X, _ = kit.numbers(rows=1000)
    y = (X.x0 + X.pop("x1") > 1.8).to_numpy().astype(int)

    def mean_probability(**entry):
        _, estimator = kit.fit(kit.recipe("gaussian_nb", "none", "under", entry), X, y)
        return estimator.predict_proba(X.to_numpy())[:, 1].mean()

    assert mean_probability() > 2 * y.mean()
    assert mean_probability(calibrate="sigmoid") == pytest.approx(y.mean(), abs=0.02)


@pytest.mark.parametrize("ordered", [False, True])
def test_calibration_copes_with_a_class_of_one_row(kit, ordered):
    X, y = kit.numbers()
    y = 2 * y
    y[0] = 1
    _, estimator = kit.fit(kit.recipe("svm", entry={"calibrate": "sigmoid"}), X, y, ordered=ordered)
    probabilities = estimator.predict_proba(X.to_numpy())
    assert probabilities.shape == (len(X), 3)
    assert probabilities[:, 1].mean() < 0.05


def test_blanks_for_one_hot_zeros_leave_xgboosts_answers_as_they_were(kit):
    X, y = kit.numbers(rows=300)
    X = X.round().astype(str).assign(amount=X.x0.round())
    answers = []
    for needs in (["blank_zeros"], []):
        recipe = kit.recipe("xgb", entry={"needs": needs}, n_estimators=20)
        transformer, estimator = kit.fit(recipe, X, y)
        matrix = transformer.transform(X)
        assert np.isnan(matrix).any() == bool(needs)
        assert not np.isnan(matrix[:, 0]).any()  # a number's zero is a value
        answers.append(estimator.predict_proba(matrix))
    assert answers[0] == pytest.approx(answers[1], abs=1e-6)


def test_xgboost_takes_a_matrix_of_words_alone(kit):
    X, y = kit.numbers()
    X = X[[]].assign(shop="a", note=np.where(y, "very good", "quite bad"))
    steps = {"words": {"step": "tfidf", "columns": ["note"]}, "auto": {"step": "auto"}}
    transformer, estimator = kit.fit(kit.recipe("xgb", steps), X, y, text=["note"])
    assert (estimator.predict(transformer.transform(X)) == y).all()
