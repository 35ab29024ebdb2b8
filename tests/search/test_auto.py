from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from harness.config.compose import compose_experiment
from harness.errors import SearchError
from harness.evaluation.problem import Problem
from harness.evaluation.trial import Candidate, FoldResult, Trial
from harness.io.table import read_table
from harness.model.predictions import Predictions
from harness.samplers.portfolio import suited_to
from harness.search.racing import Race
from harness.space.recipe import Recipe


def steps(rows):
    """A target that trees find at once, and that noise columns hide from neighbours."""
    X = np.random.default_rng(0).normal(size=(rows, 12))
    return pd.DataFrame(X).add_prefix("x").assign(y=5.5 * (X[:, 0] > 0) + 0.1 * X[:, 1])


@pytest.mark.parametrize(
    ("own_errors", "for_blend", "stops"),
    [(True, True, False), (True, False, True), (False, True, True)],
)
def test_a_trailing_family_races_on_only_if_it_would_improve_a_blend(own_errors, for_blend, stops):
    experiment = compose_experiment(["data.target=y"])
    problem = Problem.of(read_table(experiment.data, steps(2000)), experiment)
    noise = np.random.default_rng(1).normal(size=(2, 2000))
    errors = {"leader": noise[0], "other": 1.3 * noise[int(own_errors)]}

    def predictions(candidate, fold):
        rows = problem.folds[fold].validation
        return Predictions((problem.y + errors[candidate.recipe.family])[rows])

    def trial(family):
        candidate = Candidate(Recipe(family, {"params": {"name": family}}))
        scores = (
            problem.scores(fold.validation, predictions(candidate, number))
            for number, fold in enumerate(problem.folds)
        )
        return Trial(0, candidate, "complete", tuple(map(FoldResult, scores)))

    race = Race(problem, SimpleNamespace(predictions=predictions), experiment.search.z, for_blend)
    other = trial("other")
    assert bool(race.judge(other.candidate, other.folds[:2], trial("leader"))) == stops


@pytest.mark.parametrize(("rows", "has_svm"), [(500, True), (50_000, False)])
def test_the_portfolio_and_the_budget_follow_the_tables_size(rows, has_svm):
    experiment = compose_experiment(["data.target=y"])
    suited = suited_to(Problem.of(read_table(experiment.data, steps(rows)), experiment), experiment)
    assert ("svm" in suited.model) == has_svm
    assert suited.search.seconds >= 60


def test_a_budget_that_allows_no_trial_is_a_clear_error(run):
    with pytest.raises(SearchError, match=r"search\.seconds"):
        run("data=pima", "search.seconds=0.01")


def test_a_blend_of_the_best_trial_alone_is_no_ensemble(run):
    study = run("data.target=y", "search.trials=1", frame=steps(200))
    assert study.winner is study.best_trial
    assert not study.ensembles


def test_families_that_err_differently_are_blended(run):
    table = steps(400)
    table["y"] += 2 * table[["x2", "x3", "x4", "x5", "x6"]].sum(axis=1)  # a line suits this part
    study = run("data.target=y", "search.trials=2", frame=table)
    assert {member.family for member in study.members(study.winner)} == {"linear", "xgb"}
    assert study.winner.score > study.best_trial.score
