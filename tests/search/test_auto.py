import numpy as np
import pandas as pd
import pytest

from harness.config.compose import compose_experiment
from harness.errors import SearchError
from harness.evaluation.problem import Problem
from harness.io.table import read_table
from harness.samplers.portfolio import suited_to


def steps(rows):
    """A target that trees find at once, and that noise columns hide from neighbours."""
    X = np.random.default_rng(0).normal(size=(rows, 12))
    return pd.DataFrame(X).add_prefix("x").assign(y=5.5 * (X[:, 0] > 0) + 0.1 * X[:, 1])


def test_a_family_that_would_spoil_the_blend_is_dropped_early(run):
    study = run("data.target=y", "search.trials=4", frame=steps(600))
    states = {trial.family: trial.state for trial in study.trials}
    assert (states["xgb"], states["mlp"]) == ("complete", "stopped")
    assert "blend" in study.trials[3].reason
    assert "mlp" not in {member.family for member in study.members(study.winner)}
    assert study.verdict.holdout.score > 0.2 * study.baselines["dummy"].score


@pytest.mark.parametrize(("rows", "has_svm"), [(500, True), (50_000, False)])
def test_the_portfolio_and_the_budget_follow_the_tables_size(rows, has_svm):
    experiment = compose_experiment(["data.target=y"])
    suited = suited_to(Problem.of(read_table(experiment.data, steps(rows)), experiment), experiment)
    assert ("svm" in suited.model) == has_svm
    assert suited.search.seconds >= 60


def test_a_budget_that_allows_no_trial_is_a_clear_error(run):
    with pytest.raises(SearchError, match=r"search\.seconds"):
        run("data=pima", "search.seconds=0.01")


def test_in_time_order_the_served_model_knows_the_latest_rows(run):
    noise = np.random.default_rng(0).normal(size=(2, 600))
    day = np.arange(600)
    # `level` climbs for two thirds of the time, so early folds never see its later values.
    level = np.minimum(day, 400) / 40 + noise[0]
    table = pd.DataFrame({"day": day, "level": level, "y": level**3 + noise[1]})
    study = run("data.target=y", "data.time=day", "search.trials=2", frame=table)
    assert study.experiment.refit == "train"
    assert study.verdict.holdout.score > 0.15 * study.baselines["dummy"].score


def test_a_blend_of_the_best_trial_alone_is_no_ensemble(run):
    study = run("data.target=y", "search.trials=1", frame=steps(200))
    assert study.winner is study.best_trial
    assert not study.ensembles


def test_families_that_err_differently_are_blended(run):
    table = steps(400)
    table["y"] += 2 * table[["x2", "x3", "x4", "x5", "x6"]].sum(axis=1)  # a line suits this part
    study = run("data.target=y", "search.trials=2", frame=table)
    assert {member.family for member in study.members(study.winner)} == {"logistic", "xgb"}
    assert study.winner.score > study.best_trial.score
