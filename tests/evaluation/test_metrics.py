"""A metric means what its name says."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from harness.config.compose import compose_experiment
from harness.data.target import Target
from harness.errors import ConfigError
from harness.evaluation.metric import Metric
from harness.evaluation.problem import Problem
from harness.io.table import read_table
from harness.model.predictions import Predictions

RANDOM = np.random.default_rng(0)
Y = RANDOM.integers(0, 2, 200)
SHARES = np.clip(0.3 * Y + RANDOM.uniform(0, 0.7, 200), 0.01, 0.99)
CALLED = SHARES.round().astype(int)
PREDICTED = Predictions(CALLED, np.column_stack([1 - SHARES, SHARES]))
AUC, F1 = metrics.roc_auc_score(Y, SHARES), metrics.f1_score(Y, CALLED)
AMOUNT = Target("y", "regression")


@pytest.fixture
def path_of(monkeypatch):
    """Give a function an import path."""

    def path(function, name="mine"):
        if isinstance(function, str):
            return f"sklearn.metrics.{function}"
        monkeypatch.setattr(np, name, function, raising=False)
        return f"numpy.{name}"

    return path


@pytest.mark.parametrize("classes", [(0, 1), (1, 0), (1, 2), ("yes", "no")])
@pytest.mark.parametrize(
    ("function", "expected"),
    [
        ("roc_auc_score", AUC),
        ("average_precision_score", metrics.average_precision_score(Y, SHARES)),
        ("log_loss", -metrics.log_loss(Y, SHARES)),
        ("brier_score_loss", -metrics.brier_score_loss(Y, SHARES)),
        ("f1_score", F1),
        ("cohen_kappa_score", metrics.cohen_kappa_score(Y, CALLED)),
        ("zero_one_loss", -np.mean(Y != CALLED)),
        ("hinge_loss", -metrics.hinge_loss(Y, np.log(SHARES / (1 - SHARES)))),
        (partial(metrics.fbeta_score, beta=1), F1),
        (lambda y_true, y_score: metrics.roc_auc_score(y_true, y_score), AUC),
        (lambda y_true, y_pred: 2 * metrics.roc_auc_score(y_true, y_pred) - 1, 2 * AUC - 1),
        (lambda truth, probs: np.mean((truth - probs) ** 2), -np.mean((Y - SHARES) ** 2)),
        (lambda actual, guess: np.mean(actual != guess), -np.mean(Y != CALLED)),
    ],
)
def test_a_function_gets_what_it_needs_and_the_right_sign(path_of, function, expected, classes):
    metric = Metric.chosen(path_of(function), Target("y", "binary", classes))
    assert metric.score(Y, PREDICTED) == pytest.approx(expected)


def test_a_function_of_labels_sees_the_users_own(path_of):
    caught = path_of(lambda y_true, y_pred: np.sum((y_true == "no") & (y_pred == "no")))
    assert (
        Metric.chosen(caught, Target("y", "binary", ("yes", "no"))).score(Y, PREDICTED)
        == Y @ CALLED
    )
    profit = path_of(lambda y_true, y_pred: y_pred @ (5 * y_true - 1))
    assert Metric.chosen(profit, Target("y", "binary", (0, 1))).score(Y, PREDICTED) == CALLED @ (
        5 * Y - 1
    )


def test_many_classes_probabilities_reach_a_function(path_of):
    y, shares = RANDOM.integers(0, 3, 90), RANDOM.dirichlet([1, 1, 1], 90)
    target, out_of_fold = (
        Target("y", "multiclass", ("a", "b", "c")),
        Predictions(shares.argmax(1), shares),
    )
    own = Metric.chosen(path_of(lambda y_true, y_pred: metrics.log_loss(y_true, y_pred)), target)
    assert own.score(y, out_of_fold) == pytest.approx(-metrics.log_loss(y, shares))
    area = Metric.chosen(path_of("roc_auc_score"), target).score(y, out_of_fold)
    assert area == pytest.approx(metrics.roc_auc_score(y, shares, multi_class="ovr"))


@pytest.mark.parametrize("name", ["rmse", "neg_squared_error"])
@pytest.mark.parametrize("sign", [1, -1])
def test_an_error_is_minimised_whatever_its_name(path_of, name, sign):
    path = path_of(lambda actual, predicted: sign * np.abs(actual - predicted).mean(), name)
    assert Metric.chosen(path, AMOUNT).score(SHARES, Predictions(SHARES + 2)) == pytest.approx(-2)


@pytest.mark.parametrize(
    ("function", "target", "doubt"),
    [
        (lambda y_true, y_pred: np.mean(y_pred - y_true), AMOUNT, "higher or lower"),
        (
            lambda y_true, y_pred: np.mean((y_true - y_pred) ** 2),
            Target("y", "binary", (0, 1)),
            "labels or probabilities",
        ),
    ],
)
def test_what_cannot_be_known_is_asked(path_of, function, target, doubt):
    with pytest.raises(ConfigError, match=f"numpy.mine whether .*{doubt}.*make_scorer"):
        Metric.chosen(path_of(function), target)
    assert Metric.named("numpy.mine", target).name == "numpy.mine"  # a stored study still opens


def problem_of(y, *words):
    experiment = compose_experiment(["data.target=y", *words])
    frame = pd.DataFrame({"x": np.linspace(0, 1, len(y)), "y": y})
    return Problem.of(read_table(experiment.data, frame), experiment)


PAYOUTS, CODES = np.resize([100, 200, 500, 2000], 200), np.resize(np.arange(25) * 7, 250)


@pytest.mark.parametrize(
    ("y", "word", "task"),
    [
        (PAYOUTS, "metric=neg_root_mean_squared_error", "regression"),
        (PAYOUTS, "metrics=[r2]", "regression"),
        (PAYOUTS, "metric=sklearn.metrics.mean_pinball_loss", "regression"),
        (PAYOUTS, "metric=neg_log_loss", "multiclass"),
        (Y, "metric=neg_mean_poisson_deviance", "regression"),
        (Y, "metric=d2_brier_score", "binary"),
        (CODES, "seed=0", "regression"),
        (CODES, "metric=accuracy", "multiclass"),
        (CODES, "metrics=[sklearn.metrics.cohen_kappa_score]", "multiclass"),
    ],
)
def test_the_metric_settles_whether_numbers_are_classes(y, word, task):
    assert problem_of(y, word).target.task == task


def test_an_error_between_classes_is_in_their_units():
    problem = problem_of(PAYOUTS, "metric=neg_mean_absolute_error", "data.task=multiclass")
    lowest = Predictions(np.zeros(200, int))
    assert problem.score(np.arange(200), lowest) == -np.mean(PAYOUTS - 100)


@pytest.mark.parametrize(
    ("y", "metric"),
    [(np.where(Y, "a", "b"), "r2"), (SHARES, "f1"), (np.arange(200) * 3, "accuracy")],
)
def test_a_metric_that_cannot_suit_the_target_is_refused(y, metric):
    with pytest.raises(ConfigError, match=f"{metric} does not suit .* 'y'"):
        problem_of(y, f"metric={metric}")


def test_the_domain_of_a_function_is_found(path_of):
    logged = path_of(lambda y_true, y_pred: np.mean((np.log(y_true) - np.log(y_pred)) ** 2))
    names = ("r2", "neg_mean_squared_log_error", "neg_mean_gamma_deviance", logged)
    domains = [Metric.named(name, AMOUNT).domain for name in names]
    assert domains == ["any", "non_negative", "positive", "positive"]


@pytest.mark.parametrize(
    ("metric", "ensemble"),
    [("neg_mean_poisson_deviance", "stack"), ("neg_root_mean_squared_log_error", "greedy")],
)
def test_folds_ensembles_and_the_served_model_stay_in_the_domain(run, metric, ensemble):
    x = np.random.default_rng(0).normal(size=200)
    frame = pd.DataFrame({"x": x, "y": np.random.default_rng(0).poisson(np.exp(1 + 1.5 * x))})
    words = "model=[linear,ridge]", "search=defaults", "refit=train", "log.trials=best"
    study = run("data.target=y", f"metric={metric}", f"ensemble={ensemble}", *words, frame=frame)
    assert [trial.state for trial in study.trials] == ["complete"] * 2
    for trial in (*study.trials, *study.ensembles):
        assert study.store.out_of_fold(trial).values.min() >= 0
    lowest = study.served.predict(pd.DataFrame({"x": [-3.0, -1.5]})).min()
    assert lowest > 0 if "poisson" in metric else lowest == 0
    held = frame.iloc[study.problem.holdout]
    plain = metrics.get_scorer(metric)._score_func(held.y, study.served.predict(held))
    assert study.verdict.holdout.score == pytest.approx(-plain)


def test_a_negative_price_is_scored_as_the_lowest_one_and_not_as_zero():
    metric, y = Metric.named("neg_mean_squared_log_error", AMOUNT), np.array([5e4, 2e5])
    assert metric.score(y, Predictions(np.array([-7.0, 2e5]))) == 0
