from operator import itemgetter

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification

from harness.config.compose import compose_experiment
from harness.evaluation.contributions import contributions
from harness.evaluation.problem import Problem
from harness.io.table import read_table
from harness.model.predictions import Predictions
from harness.samplers.proposers import untuned, with_pilots
from harness.settings.experiment import Experiment
from harness.space.space import Space
from harness.study.run import load_problem

X, y = make_classification(900, 8, n_informative=6, random_state=0)
TABLE = pd.DataFrame(X).add_prefix("x").assign(y=y, unit=np.arange(900) // 6)
SEARCH = (
    "data.target=y",
    "model=knn",
    "model.knn.params.n_neighbors=1..110@log",
    "search=random",
    "search.trials=12",
    "log.trials=best",
)


@pytest.mark.parametrize(
    "words",
    [
        ["data.drop=unit"],
        ["metric=f1_macro", "data.group=unit"],
        ["metric=neg_log_loss", "data.time=unit"],
    ],
)
def test_racing_stops_losers_and_changes_no_score(run, words):
    raced = run(*SEARCH, *words, "search.race=true", frame=TABLE)
    whole = run(*SEARCH, *words, frame=TABLE)
    stopped = [trial for trial in raced.trials if trial.state == "stopped"]
    assert stopped
    assert all("behind trial" in trial.reason and len(trial.folds) < 5 for trial in stopped)
    assert {trial.state for trial in whole.trials} == {"complete"}
    for short, full in zip(raced.trials, whole.trials, strict=True):
        assert short.folds == full.folds[: len(short.folds)]
    assert raced.winner.state == "complete"
    assert raced.winner.score > whole.winner.score - 0.01


FORESTS = (
    "data.target=y",
    "data.drop=unit",
    "cv.folds=2",
    "model=extra_trees",
    "model.extra_trees.params={n_estimators:{one_of:[100,400]},max_features:1.0}",
    "model.extra_trees.params.min_samples_leaf={one_of:[2,60]}",
    "search=grid",
    "search.race=true",
    "log.trials=best",
)


def test_a_large_forest_is_fitted_only_if_its_pilot_is_near_the_best(run, cli):
    study = run(*FORESTS, frame=TABLE[:400])
    place = itemgetter("n_estimators", "min_samples_leaf")
    cells = {place(trial.candidate.recipe.params): trial for trial in study.trials}
    assert [cells[100, leaf].state for leaf in (2, 60)] == ["complete", "complete"]
    assert cells[400, 2].folds
    skipped = cells[400, 60]
    assert (skipped.state, skipped.folds) == ("stopped", [])
    assert f"(trial {cells[100, 60].number})" in skipped.reason
    assert "could not" not in " ".join(study.remarks) and study.report

    finished = cli("complete", "table", f"trial={skipped.number}", "workers=1", "--json").json
    assert len(finished["folds"]) == 2 and finished["score"] < study.winner.score


@pytest.mark.parametrize(
    ("family", "metric", "pilots"),
    [
        ("rf", "roc_auc", [0, None, 0, 0]),
        ("rf", "neg_log_loss", [None] * 4),
        ("gradient_boosting", "roc_auc", [None] * 4),
    ],
)
def test_only_forests_have_pilots(family, metric, pilots):
    words = "data.target=y", f"model={family}", f"metric={metric}"
    problem, experiment = load_problem(compose_experiment(words), TABLE)
    forest = untuned(Space(experiment), family)
    cells = [forest.with_parameter("n_estimators", size) for size in (10, 100, 200, 800)]
    assert [cell.pilot for cell in with_pilots(cells, problem)] == pilots


@pytest.mark.parametrize(
    "metric", ["roc_auc", "neg_log_loss", "accuracy", "f1", "neg_root_mean_squared_error", "r2"]
)
def test_contributions_give_the_standard_error_that_fresh_samples_show(metric):
    random, size, samples = np.random.default_rng(0), 300, 60
    signal = random.normal(size=size * samples)
    chance = 1 / (1 + np.exp(-signal))
    if metric in ("neg_root_mean_squared_error", "r2"):
        truth, predicted = signal + random.normal(size=len(signal)), Predictions(signal)
    else:
        truth = (random.random(len(signal)) < chance).astype(int)
        predicted = Predictions((signal > 0).astype(int), np.column_stack([1 - chance, chance]))
    experiment = Experiment(data={"target": "y"}, metric=metric)
    frame = pd.DataFrame({"x": signal, "y": truth})
    problem = Problem.of(read_table(experiment.data, frame), experiment)
    scores, errors = [], []
    for rows in np.arange(len(signal)).reshape(samples, size):
        totals, sizes = contributions(problem, rows, predicted.take(rows))
        scores.append(problem.score(rows, predicted.take(rows)))
        errors.append(np.std(totals / sizes, ddof=1) / np.sqrt(len(sizes)))
    assert np.mean(errors) == pytest.approx(np.std(scores), rel=0.25)
