"""Every shipped config is valid, and runs."""

from pathlib import Path

import numpy as np
import pytest

from harness.config.compose import compose_experiment
from harness.evaluation.problem import Problem
from harness.io.table import read_table
from harness.space.space import Space
from harness.study.preflight import preflight

ROOT = Path(__file__).parents[1]
EXPERIMENTS = sorted(file.stem for file in (ROOT / "experiments").glob("*.yaml"))


def problem_of(name):
    experiment = compose_experiment([f"experiment={name}"])
    return experiment, Problem.of(read_table(experiment.data), experiment)


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_an_experiment_passes_its_checks(name):
    experiment, problem = problem_of(name)
    preflight(experiment, Space(experiment), problem)
    assert experiment.title == name


@pytest.mark.parametrize(
    ("name", "rows", "positives"),
    [
        ("titanic_rf", 891, 342),
        ("pima_grid", 768, 268),
        ("heart_knn", 297, 137),
        ("imbalanced_resampling", 5000, 514),
    ],
)
def test_a_table_has_its_published_counts(name, rows, positives):
    _, problem = problem_of(name)
    assert (len(problem.y), problem.y.sum()) == (rows, positives)


@pytest.mark.parametrize(("name", "cells"), [("pima_grid", 150), ("iris_svm", 6)])
def test_a_grid_has_its_published_size(name, cells):
    assert Space(compose_experiment([f"experiment={name}"])).count() == cells


def test_the_titanic_rules_are_right_for_731_passengers(run):
    study = run("experiment=titanic_baselines", "log.trials=best")
    scores = {trial.family: trial.score for trial in study.trials}
    assert scores["rules"] == pytest.approx(731 / 891)
    assert scores["dummy"] == pytest.approx(549 / 891)


@pytest.mark.slow
@pytest.mark.parametrize("name", EXPERIMENTS)
def test_an_experiment_runs_on_a_small_budget_and_beats_the_dummy(run, name):
    families = len(compose_experiment([f"experiment={name}"]).model)
    budget = [f"search.trials={max(3, families)}", "cv.folds=3", "log.trials=best"]
    study = run(f"experiment={name}", *budget)

    assert not [trial.reason for trial in study.trials if trial.state == "failed"]
    assert len({trial.family for trial in study.trials}) == families
    assert study.winner.score > study.baselines["dummy"].score
    predicted = study.model.predict(study.problem.X)
    assert len(predicted) == len(study.problem.X)
    assert len(np.unique(predicted)) > 1


@pytest.mark.parametrize(
    "option",
    [
        f"{file.parent.name}={file.stem}"
        for group in ("data", "features", "resample", "model")
        for file in sorted((ROOT / "conf" / group).glob("*.yaml"))
        if file.stem != "rules"  # it has no rules until the user writes some
    ],
)
def test_a_shipped_option_is_valid_and_its_grid_is_small(option):
    group, name = option.split("=")
    pytest.importorskip(name if name in ("lightgbm", "catboost") else "sklearn")
    data = {"features": "titanic"}.get(group, "pima")
    data = "diabetes" if name in ("lasso", "elastic_net") else data
    chosen = {"data": data, "model": "tree"} | {group: name}
    experiment = compose_experiment([f"{key}={value}" for key, value in chosen.items()])
    space = Space(experiment)
    preflight(experiment, space, Problem.of(read_table(experiment.data), experiment))
    assert space.count(3) <= 100 or name == "auto"
