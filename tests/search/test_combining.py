import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification
from sklearn.ensemble import VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, recall_score
from sklearn.model_selection import cross_val_predict, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from harness.model.predictions import Predictions
from harness.settings.experiment import EnsembleSettings, ErrorCosts
from harness.stats.ensembles import build_ensemble
from harness.stats.thresholds import choose_cutoff

X, y = make_classification(300, 6, weights=[0.75], flip_y=0.1, random_state=0)
TABLE = pd.DataFrame(X).add_prefix("x").assign(y=y)
PLAIN = ("data.target=y", "features=none", "search=defaults", "log.trials=best", "data.holdout=0")
THREE = "model=[logistic,gaussian_nb,tree]"


@pytest.mark.parametrize("voting", ["soft", "hard"])
def test_a_weighted_vote_is_scikit_learns(run, voting):
    ensemble = f"ensemble={{method:vote_{voting},weights:{{logistic:1.5}}}}"
    study = run(*PLAIN, THREE, "metric=accuracy", ensemble, frame=TABLE)
    members = [LogisticRegression(), GaussianNB(), DecisionTreeClassifier(random_state=0)]
    plain = VotingClassifier(
        list(zip("abc", members, strict=True)), voting=voting, weights=[1.5, 1, 1]
    )
    assert study.winner.folds == pytest.approx(cross_val_score(plain, X, y, cv=study.problem.folds))
    assert (study.model.predict(TABLE) == plain.fit(X, y).predict(X)).all()


def test_a_fold_does_not_set_the_weights_that_score_it(run):
    study = run(*PLAIN, THREE, "ensemble=[greedy,stack]", frame=TABLE)
    problem, out_of_fold = study.problem, [study.store.out_of_fold(trial) for trial in study.trials]
    assert study.winner.score == max(trial.score for trial in study.ensembles)
    for method in ("greedy", "stack"):
        settings = EnsembleSettings(method=method)
        before = build_ensemble(settings, problem, study.trials, out_of_fold)
        problem.y[problem.folds[0].validation] ^= 1
        after = build_ensemble(settings, problem, study.trials, out_of_fold)
        assert np.array_equal(before.folds[0].probabilities, after.folds[0].probabilities)
        assert not np.array_equal(before.folds[1].probabilities, after.folds[1].probabilities)


def test_the_cutoff_comes_from_out_of_fold_rows_and_is_served(run):
    study = run(*PLAIN, "model=logistic", "threshold=equal", frame=TABLE)
    problem, cutoff = study.problem, study.model.cutoff
    chance = cross_val_predict(LogisticRegression(), X, y, cv=problem.folds, method="predict_proba")
    called = chance[:, 1] >= cutoff
    assert recall_score(y, called) == pytest.approx(recall_score(1 - y, ~called), abs=0.01)
    assert (study.model.predict(TABLE) == (study.model.predict_proba(TABLE)[:, 1] >= cutoff)).all()

    merits = {
        "youden": lambda called: called[y == 1].mean() - called[y == 0].mean(),
        "f1": lambda called: f1_score(y, called),
        ErrorCosts(false_negative=5): lambda called: (
            -called[y == 0].sum() - 5 * (~called)[y == 1].sum()
        ),
    }
    for rule, merit in merits.items():
        cutoff = choose_cutoff(rule, problem, np.arange(len(y)), Predictions(y, chance))
        best = max(merit(chance[:, 1] >= value) for value in chance[:, 1])
        assert merit(chance[:, 1] >= cutoff) == pytest.approx(best, abs=0.005)


def test_the_served_model_learns_every_row_but_the_scored_one_not_the_holdout(run, store):
    import mlflow

    words = (*PLAIN, "model=logistic", "data.holdout=0.3")
    study = run(*words, frame=TABLE)
    mlflow.set_tracking_uri(f"sqlite:///{store}/mlflow.db")
    served = mlflow.pyfunc.load_model(study.links.model_uri).predict(TABLE)
    assert np.allclose(served["p_1"], LogisticRegression().fit(X, y).predict_proba(X)[:, 1])
    on_train = run(*words, "refit=train", frame=TABLE)
    assert study.verdict.holdout.score == on_train.verdict.holdout.score
    train = on_train.problem.train
    plain = LogisticRegression().fit(X[train], y[train]).predict_proba(X)
    assert np.allclose(on_train.served.predict_proba(TABLE), plain)


@pytest.mark.parametrize("family", ["xgb", "hist_gradient_boosting", "mlp"])
@pytest.mark.parametrize("holdout", [0, 0.2])
def test_a_model_that_stops_early_is_served_without_an_eval_set(run, family, holdout):
    """Only the newest rows have the kind `new`, and early stopping would set those aside."""
    random = np.random.default_rng(0)
    table = pd.DataFrame({"day": np.arange(800), "x": random.normal(size=800)})
    table["kind"] = np.where((table.day > 710) & (random.random(800) < 0.5), "new", "old")
    table["y"] = table.x + 9 * (table.kind == "new") + random.normal(size=800) / 10
    words = "data.target=y", "data.time=day", "search=defaults", "log.trials=best"
    study = run(*words, f"model={family}", f"data.holdout={holdout}", frame=table)
    assert all(result.rounds for result in study.winner.results)
    new = table[table.kind == "new"]
    assert (study.served.predict(new) - new.x).mean() > 5
