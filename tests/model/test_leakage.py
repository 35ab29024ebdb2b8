"""On noise, an honest score is chance. These go through a study's own splits and fits."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from harness.config.compose import compose_experiment
from harness.data.dataset import Dataset
from harness.evaluation.evaluator import FoldEvaluator
from harness.evaluation.problem import Problem
from harness.evaluation.trial import Candidate, Job
from harness.io.table import read_table
from harness.model.build import prepare
from harness.space.space import Space


def untuned(*words):
    experiment = compose_experiment(["data.target=y", "data.holdout=0", *words])
    return experiment, Candidate.at(Space(experiment).point({}))


def problem_of(frame, experiment):
    return Problem.of(read_table(experiment.data, frame), experiment)


def mean_auc(table_of, *words):
    """Over ten seeds, each of which pairs the labels with other rows."""
    experiment, candidate = untuned(*words)
    read = problem_of(table_of(np.random.default_rng(0)), experiment)
    assert sorted(read.scored_rows) == list(range(len(read.y)))
    scores = []
    for seed in range(10):
        X = read.X.sample(frac=1, random_state=seed, ignore_index=True)
        problem = replace(read, data=replace(read.data, X=X))
        for number, fold in enumerate(problem.folds):
            (output,) = FoldEvaluator(problem).run(Job(candidate, number))
            assert output.result.error is None
            assert len(output.predictions.values) == len(fold.validation)
            scores.append(output.result.validation["roc_auc"])
    return np.mean(scores)


def noise(rng, rows, columns, positives):
    table = pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x")
    return table.assign(y=rng.permutation(rows) < positives)


def test_keeping_the_best_of_2000_noise_columns_finds_nothing():
    select = "features.select={step: select_k_best, k: 20}"
    auc = mean_auc(lambda rng: noise(rng, 100, 2000, 50), "model=logistic", select)
    assert auc == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("words", [[], ["features.encode.step=target_encode"]])
def test_target_encoding_300_levels_finds_nothing(words):
    def table_of(rng):
        return noise(rng, 900, 1, 450).assign(shop=[f"s{i}" for i in rng.integers(300, size=900)])

    auc = mean_auc(table_of, "model=logistic", "data.types.shop=category", *words)
    assert auc == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("resample", ["over", "smote"])
def test_oversampling_noise_finds_nothing(resample):
    words = ["model=rf", "model.rf.params.n_estimators=10", f"resample={resample}"]
    assert mean_auc(lambda rng: noise(rng, 500, 5, 25), *words) == pytest.approx(0.5, abs=0.05)


def test_holdout_rows_change_no_score_and_no_choice(kit, run):
    X, y = kit.numbers()
    words = ["data.target=y", "model=knn", "search.trials=4", "log.trials=best", "threshold=youden"]
    words += ["features.select={step: select_k_best, k: 1..4}"]
    first = run(*words, frame=X.assign(y=y))
    X.iloc[first.problem.holdout] = 1e9
    second = run(*words, "data.copies=ignore", frame=X.assign(y=y))

    assert second.id != first.id
    for a, b in zip(first.trials, second.trials, strict=True):
        assert (a.candidate.params, a.folds) == (b.candidate.params, b.folds)
    assert (first.winner.number, first.model.cutoff) == (second.winner.number, second.model.cutoff)


@pytest.mark.parametrize("family", ["xgb", "hist_gradient_boosting", "mlp"])
def test_early_stopping_never_sees_the_scored_labels(kit, family):
    X, y = kit.numbers(rows=300)
    experiment, candidate = untuned(f"model={family}")
    problem = problem_of(X.assign(y=y), experiment)
    scored, shuffled = problem.folds[0].validation, problem.y.copy()
    shuffled[scored] = np.random.default_rng(0).permutation(shuffled[scored])

    (true,) = FoldEvaluator(problem).run(Job(candidate, 0))
    (false,) = FoldEvaluator(replace(problem, data=replace(problem.data, y=shuffled))).run(
        Job(candidate, 0)
    )
    assert true.result.validation != false.result.validation
    np.testing.assert_array_equal(true.predictions.probabilities, false.predictions.probabilities)


@pytest.mark.parametrize("steps", ["auto", {"means": {"step": "target_encode"}}])
@pytest.mark.parametrize("role", ["groups", "copies", "time"])
def test_target_encoding_learns_nothing_from_a_rows_own_group_or_moment(kit, role, steps):
    visit = np.arange(600) // 6  # every level occurs in one visit, so new rows will have new ones
    X = pd.DataFrame({"visit": [f"v{number}" for number in visit]})
    y = np.random.default_rng(0).normal(size=100)[visit]

    def correlation(**roles):
        prepared = prepare(kit.recipe("rf", steps), kit.context(X, y), Dataset(X, y, **roles))
        return np.corrcoef(prepared.data.X[:, 0], y)[0, 1]

    assert correlation() > 0.9
    assert correlation(**{role: visit}) < 0.1


def test_rfe_cv_gives_no_credit_for_recognising_a_group(kit):
    random, group = np.random.default_rng(0), np.arange(300) % 30
    X = pd.DataFrame({"badge": random.normal(size=30)[group], "noise": random.normal(size=300)})
    y = random.normal(size=30)[group]
    recipe, context = kit.recipe("tree", {"cut": {"step": "rfe_cv"}}), kit.context(X, y)

    def best_r2(**roles):
        step = prepare(recipe, context, Dataset(X, y, **roles)).transformer.on_matrix["cut"]
        return step.transformer.cv_results_["mean_test_score"].max()

    assert best_r2() > 0.9
    assert best_r2(groups=group) < 0.1
