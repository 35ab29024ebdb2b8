"""Every score equals plain scikit-learn's on the same folds."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes, load_iris, make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import fbeta_score, get_scorer, make_scorer
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    StratifiedKFold,
    cross_validate,
    train_test_split,
    validation_curve,
)
from sklearn.tree import DecisionTreeClassifier

X, y = make_classification(200, 6, flip_y=0.2, random_state=1)
TABLE = pd.DataFrame(X).add_prefix("x").assign(y=np.where(y, "yes", "no"))
PLAIN = ("data.target=y", "features=none", "log.trials=best", "seed=7")
FOLDS = StratifiedKFold(5, shuffle=True, random_state=7)


def own_params(trial):
    return trial.candidate.recipe.params


@pytest.mark.parametrize(
    ("load", "estimator", "metrics"),
    [
        (lambda **_: (X, y), LogisticRegression(), ["roc_auc", "f1", "neg_brier_score"]),
        (load_iris, DecisionTreeClassifier(max_depth=2), ["neg_log_loss", "roc_auc_ovr"]),
        (load_diabetes, Ridge(), ["neg_root_mean_squared_error", "r2"]),
    ],
)
def test_folds_and_holdout(run, load, estimator, metrics):
    features, target = load(return_X_y=True)
    kind, classes = type(estimator), not isinstance(estimator, Ridge)
    study = run(
        *PLAIN,
        f"model={kind.__module__}.{kind.__name__}",
        *[f"model.{kind.__name__}.params.max_depth=2"] * hasattr(estimator, "max_depth"),
        f"metrics=[{','.join(metrics)}]",
        frame=pd.DataFrame(features).add_prefix("x").assign(y=target),
    )
    X_train, X_held, y_train, y_held = train_test_split(
        features, target, test_size=0.2, random_state=7, stratify=target if classes else None
    )
    estimator.set_params(random_state=7)
    folds = FOLDS if classes else KFold(5, shuffle=True, random_state=7)
    plain = cross_validate(
        estimator, X_train, y_train, cv=folds, scoring=metrics, return_train_score=True
    )
    (trial,) = study.trials
    for name in metrics:
        assert [r.validation[name] for r in trial.results] == pytest.approx(
            plain[f"test_{name}"], abs=1e-9
        )
        assert [r.train[name] for r in trial.results] == pytest.approx(
            plain[f"train_{name}"], abs=1e-9
        )
    held = get_scorer(metrics[0])(estimator.fit(X_train, y_train), X_held, y_held)
    assert study.verdict.holdout.score == pytest.approx(held, abs=1e-9)


def test_one_fit_serves_every_tree_count(run):
    grid = {"n_estimators": [3, 6, 12], "max_depth": [1, 4]}
    study = run(
        *PLAIN,
        "data.holdout=0",
        "search=grid",
        "model.forest.classifier=sklearn.ensemble.RandomForestClassifier",
        "model.forest.params={n_estimators:{one_of:[3,6,12]},max_depth:{one_of:[1,4]}}",
        frame=TABLE,
    )
    forest = RandomForestClassifier(random_state=7)
    plain = GridSearchCV(forest, grid, cv=FOLDS, scoring="roc_auc").fit(X, y).cv_results_
    assert len(study.trials) == 6
    for trial in study.trials:
        expected = plain["mean_test_score"][plain["params"].index(own_params(trial))]
        assert trial.score == pytest.approx(expected, abs=1e-12)
    # Two depths, the untuned forest and three learning-curve sizes on each fold, and the refit.
    assert study.fits == 5 * (2 + 1 + 3) + 1

    curve = study.curves[1]
    forest.set_params(**own_params(study.winner))
    train, validation = validation_curve(
        forest, X, y, param_name=curve.parameter, param_range=curve.x, cv=FOLDS, scoring="roc_auc"
    )
    assert np.allclose(curve.train, train, atol=1e-12)
    assert np.allclose(curve.validation, validation, atol=1e-12)


def test_curves_of_a_short_search_on_many_rows_cost_less_than_the_search(run):
    features, target = make_classification(20_000, 4, random_state=1)
    table = pd.DataFrame(features).add_prefix("x").assign(y=target)
    words = (
        *PLAIN,
        "model.stump.classifier=sklearn.tree.DecisionTreeClassifier",
        "model.stump.params={max_depth:2,max_features:1,min_samples_leaf:1..900}",
        "search.trials=2",
    )
    study = run(*words, frame=table)
    learning, validation = study.curves
    assert learning.x == [1920, 3840, 7680, 12_800] and learning.sample_rows is None
    assert learning.validation[-1] == study.best_trial.folds[-1:]
    assert validation.sample_rows == 3840 and len(validation.train[0]) == 1
    assert validation.validation[validation.x.index(validation.own)] == learning.validation[1]

    study = run(*words, "log.curve=min_samples_leaf", frame=table)
    asked, problem = study.curves[1], study.problem
    _, plain = validation_curve(
        DecisionTreeClassifier(max_depth=2, max_features=1, random_state=7),
        problem.X,
        problem.y,
        param_name=asked.parameter,
        param_range=asked.x,
        cv=problem.folds[-1:],
        scoring="roc_auc",
    )
    assert asked.sample_rows is None and np.allclose(asked.validation, plain, atol=1e-12)


def test_an_own_scorer_sees_the_users_labels(run, store, monkeypatch):
    (store / "own_scorers.py").write_text(
        "from sklearn.metrics import fbeta_score, make_scorer\n"
        "f2 = make_scorer(fbeta_score, beta=2, pos_label='no')\n"
    )
    monkeypatch.syspath_prepend(store)
    from harness.config.compose import compose_experiment
    from harness.evaluation.evaluator import FoldEvaluator
    from harness.evaluation.problem import Problem
    from harness.evaluation.trial import Job
    from harness.io.table import read_table
    from harness.samplers.proposers import untuned
    from harness.space.space import Space

    words = (
        *PLAIN,
        "data.holdout=0",
        "data.positive=no",
        "metric=own_scorers.f2",
        "model=logistic",
    )
    experiment = compose_experiment(words)
    bench = FoldEvaluator(Problem.of(read_table(experiment.data, TABLE), experiment))
    candidate = untuned(Space(experiment), "logistic")
    found = [bench.run(Job(candidate, fold))[0].result.validation for fold in range(5)]
    scorer = make_scorer(fbeta_score, beta=2, pos_label="no")
    plain = cross_validate(LogisticRegression(), X, TABLE["y"], cv=FOLDS, scoring=scorer)
    assert [scores["own_scorers.f2"] for scores in found] == pytest.approx(plain["test_score"])
