"""The same command continues a study, and a changed one starts another."""

from importlib.resources import files

import pandas as pd
from mlflow import MlflowClient

from harness.storage.own_code import own_files


def test_a_longer_budget_continues_and_a_repeat_fits_nothing(tiny, run, store, tracked):
    tpe = (*tiny, "search.sampler.n_startup_trials=3")
    whole = run(*tpe, "search.trials=12", f"store={store / 'other'}")
    run(*tpe, "search.trials=6")
    continued = run(*tpe, "search.trials=12")
    client = MlflowClient(url := f"sqlite:///{store}/mlflow.db", url)
    client.delete_run(continued.links.trial_runs[3])
    again = run(*tpe, "search.trials=12")

    def story(study):
        return [(trial.candidate.params, trial.state, trial.folds) for trial in study.trials]

    assert story(again) == story(continued) == story(whole)
    assert (again.fits, again.links.version) == (0, continued.links.version)
    assert set(tracked(url)) == {None, *range(12)}
    assert len(client.get_metric_history(again.links.run_id, "dummy_val_roc_auc")) == 1


def test_a_new_study_reuses_fits_only_on_the_same_rows(tiny, run, store):
    table = pd.read_csv(files("harness") / "data/tables/pima.csv")
    table.to_csv(path := store / "pima.csv", index=False)

    def grid(depths):
        choice = f"model.faulty.params.depth={{one_of:{depths}}}"
        study = run(*tiny, f"data.path={path}", "search=grid", choice)
        return study.id, {t.candidate.recipe.params["depth"]: t.results for t in study.trials}

    (first_id, first), (second_id, second) = grid("[1,2]"), grid("[2,3]")
    table.assign(age=table.age + 1).to_csv(path, index=False)
    third_id, third = grid("[2,3]")
    assert len({first_id, second_id, third_id}) == 3
    assert second[2] == first[2] != third[2]  # results hold the time that their fit took


def test_own_code_includes_what_it_imports_only_while_fitting(tiny):
    import faulty

    expected = ["faulty.py", "faulty_helper.py"]
    assert list(own_files({"classifier": "faulty.Faulty", "other": "sklearn.svm.SVC"})) == expected
    assert list(own_files([faulty.Faulty()])) == expected
