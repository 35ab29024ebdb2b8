from dataclasses import replace
from time import monotonic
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
from harness.samplers.proposers import make_proposer
from harness.search.budget import Budget
from harness.search.racing import Race
from harness.settings.experiment import EnsembleSettings
from harness.space.recipe import Recipe
from harness.space.space import Space
from harness.stats.ensembles import eligible
from harness.study.run import load_problem


def steps(rows):
    """A target that trees find at once, and that noise columns hide from neighbours."""
    X = np.random.default_rng(0).normal(size=(rows, 12))
    return pd.DataFrame(X).add_prefix("x").assign(y=5.5 * (X[:, 0] > 0) + 0.1 * X[:, 1])


@pytest.mark.parametrize(
    ("own_errors", "for_blend", "stops"),
    [(True, True, False), (True, False, True), (False, True, True)],
)
def test_a_trailing_candidate_races_on_only_if_it_would_improve_a_blend(
    own_errors, for_blend, stops
):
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


def test_a_budget_that_allows_a_named_model_no_trial_is_a_clear_error(run):
    with pytest.raises(SearchError, match=r"search\.seconds"):
        run("data=pima", "model=rf", "search.seconds=0.01")


def test_auto_ends_with_a_model_however_short_the_budget(run):
    study = run("data=pima", "search.seconds=0.01")
    assert len(study.trials) == 1
    assert study.verdict.holdout.score > 0.75
    assert any("search.seconds" in remark for remark in study.remarks)


def shaped(shape):
    random = np.random.default_rng(0)
    if shape == "long texts":
        words = random.integers(5000, size=(2200, 1000)).astype(str)
        return pd.DataFrame({"text": [" w".join(row) for row in words], "y": np.arange(2200) % 2})
    rows, columns, classes = {"long": (60_000, 3, 2), "many classes": (6000, 20, 200)}[shape]
    frame = pd.DataFrame(random.normal(size=(rows, columns))).add_prefix("x")
    return frame.assign(y=[f"c{row % classes}" for row in range(rows)])


@pytest.mark.parametrize("shape", ["long", "long texts", "many classes"])
def test_a_costly_table_starts_on_a_sample_and_later_gets_more_rows(shape):
    experiment = compose_experiment(["data.target=y"])
    problem, experiment = load_problem(experiment, shaped(shape))
    proposer = make_proposer(experiment, Space(experiment), problem)
    shares = [proposer.propose(number, []).rows for number in range(2)]
    assert shares[0] < 0.7 <= shares[1]
    assert (experiment.search.seconds > 60) == (shape != "long")


def test_a_trial_whose_final_fits_would_overrun_the_budget_is_not_waited_for():
    experiment = compose_experiment(["data.target=y", "search.seconds=30"])
    problem, experiment = load_problem(experiment, steps(500))
    budget, quick = (
        Budget(experiment, problem, 2, monotonic()),
        FoldResult({"r2": 0.5}, fit_time=0.1),
    )
    budget.members = [Trial(0, Candidate(Recipe("linear", {})), "complete", (quick,) * 5)]
    assert budget.end - 3 < budget.search_deadline(quick) < budget.end
    # On every row, it would take 1.56 times as long as on a fold's.
    assert budget.search_deadline(replace(quick, fit_time=10)) < budget.end - 15.6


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


def test_a_long_search_never_crowds_the_starting_points_out_of_the_blend():
    def trial(number):
        candidate = Candidate(Recipe(["xgb", "mlp"][number % 2], {}))
        return Trial(number, candidate, "complete", (FoldResult({"r2": number / 100}),))

    offered = eligible(EnsembleSettings(method="greedy"), list(map(trial, range(50))), starts=3)
    assert [trial.number for trial in offered] == [*range(49, 41, -1), 2, 1, 0]
