import optuna
import pytest

from harness.errors import ConfigError
from harness.samplers import sampling

TREE = (
    "data=pima",
    "log.trials=best",
    "cv.folds=3",
    "model.t.classifier=sklearn.tree.DecisionTreeClassifier",
)
WIDE = "model.t.params={max_depth:1..12,min_samples_leaf:1..60@log,max_features:0.2..1.0}"
SIX = "model.t.params={max_depth:1..3,criterion:{one_of:[gini,entropy]}}"


def outline(study):
    return [(t.number, t.candidate.params, t.state, t.folds) for t in study.trials]


@pytest.mark.parametrize("search", ["tpe", "random", "grid"])
def test_six_points_are_fitted_once_and_optuna_has_them(run, store, search):
    study = run(*TREE, SIX, f"search={search}", "search.trials=30", "search.race=false")
    assert len({str(trial.candidate.params) for trial in study.trials}) == len(study.trials) == 6
    assert any("used up" in remark for remark in study.remarks)
    copy = optuna.load_study(study_name=study.optuna_name, storage=f"sqlite:///{store}/optuna.db")
    assert [trial.value for trial in copy.trials] == [trial.score for trial in study.trials]
    assert copy.best_trial.number == study.winner.number


def test_a_continued_study_equals_one_long_run_across_epochs(run, monkeypatch):
    monkeypatch.setattr(sampling, "EPOCH", 12)
    run(*TREE, WIDE, "search.trials=10")
    run(*TREE, WIDE, "search.trials=17")
    continued = run(*TREE, WIDE, "search.trials=28")
    assert outline(continued) == outline(run(*TREE, WIDE, "search.trials=28", "name=at_once"))
    assert run(*TREE, WIDE, "search.trials=28").fits == 0


def test_another_study_on_the_same_problem_reuses_fits(run):
    def depths(values):
        return run(*TREE, "search=grid", f"model.t.params.max_depth={{one_of:{values}}}")

    first, second = depths([1, 2]), depths([2, 3])
    two = [next(t for t in s.trials if 2 in t.candidate.params.values()) for s in (first, second)]
    assert first.id != second.id
    assert two[0].results == two[1].results  # down to the measured times


@pytest.mark.parametrize("change", ["cv.folds=4", "data.drop=age", "metric=accuracy", "seed=1"])
def test_a_changed_problem_is_a_new_study(run, change):
    first, second = run(*TREE), run(*TREE, change)
    assert first.id != second.id
    assert first.trials[0].results != second.trials[0].results


def test_families_may_search_one_name_differently_each_with_its_own_budget(run):
    study = run(
        *TREE,
        "model.t.params.criterion={one_of:[gini,entropy]}",
        "model.e.classifier=sklearn.tree.ExtraTreeClassifier",
        "model.e.params={criterion:{one_of:[log_loss,gini]},max_depth:1..9}",
        "search.per_family=4",
    )
    assert sorted(trial.family for trial in study.trials) == ["e"] * 4 + ["t"] * 2
    assert "failed" not in {trial.state for trial in study.trials}


@pytest.mark.parametrize("resource", ["rows", "trees"])
def test_halving_promotes_the_best_third(run, resource):
    study = run(
        *TREE[:3],
        "model=extra_trees",
        "model.extra_trees.params.n_estimators=45",
        "search=halving",
        "search.trials=9",
        f"search.resource={resource}",
    )
    first, second, last = study.trials[:9], study.trials[9:12], study.trials[12:]
    best_three = sorted(first, key=lambda trial: -trial.score)[:3]
    assert [t.candidate.picks for t in second] == [t.candidate.picks for t in best_three]
    assert last == [study.winner]
    if resource == "rows":
        assert first[0].results[0].rows == round(last[0].results[0].rows / 9)
    else:
        assert first[0].candidate.recipe.params["n_estimators"] == 5


def test_two_objectives_give_optunas_pareto_front(run, store):
    study = run(*TREE, WIDE, "search.trials=8", "search.objective=fit_time")
    copy = optuna.load_study(study_name=study.optuna_name, storage=f"sqlite:///{store}/optuna.db")
    assert {t.number for t in study.pareto_front()} == {t.number for t in copy.best_trials}


def test_any_sampler_can_be_named(run):
    study = run(
        *TREE, WIDE, "search.trials=6", "search.sampler._target_=optuna.samplers.QMCSampler"
    )
    assert len(study.trials) == 6
    assert "qmc" in study.optuna_name


def test_a_huge_grid_is_refused(run):
    with pytest.raises(ConfigError, match="cells"):
        run(*TREE, WIDE, "search=grid", "search.resolution=1000")
