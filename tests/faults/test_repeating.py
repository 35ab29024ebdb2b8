"""The same command continues a study, and a changed one starts another."""

from importlib.resources import files
from pathlib import Path

import pandas as pd
import pytest
from mlflow import MlflowClient

from harness.errors import SearchError
from harness.report.summary import as_text
from harness.storage.archive import find_study, load_study
from harness.storage.ledger import Ledger
from harness.storage.own_code import own_files

TREES = "data=pima", "model=tree", "cv.folds=2", "log.trials=best"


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


def record_of(url, store, study):
    """All that a smaller budget could take away."""
    client = MlflowClient(url, url)
    run = client.get_run(study.links.run_id)
    files = {
        name: Path(client.download_artifacts(run.info.run_id, name)).read_bytes()
        for name in ("config.yaml", "report.html")
    }
    ledger = Ledger(store / ".harness")
    saved = load_study(ledger, find_study(ledger, study.name))
    return {
        "run": (run.info.status, run.data.metrics, run.data.tags["harness.best_run"], files),
        "aliases": client.get_registered_model(study.name).aliases,
        "versions": len(client.search_model_versions()),
        "page": Path(study.report).read_bytes(),
        "saved": (len(saved.trials), saved.experiment.search, saved.verdict),
    }


def test_a_smaller_budget_takes_nothing_away(run, store):
    url = f"sqlite:///{store}/mlflow.db"
    words = *TREES, "search=random", f"tracking.uri={url}"
    first = run(*words, "search.trials=1")
    long = run(*words, "search.trials=12")
    assert (long.links.alias, first.links.alias) == ("challenger", "champion")
    before = record_of(url, store, long)
    # The fewest trials whose winner is neither of the registered ones.
    count = 1 + next(t.number for t in long.trials if first.winner.score < t.score)
    assert count <= long.winner.number

    for folder in (store, store / "teammate"):
        short = run(*words, f"search.trials={count}", f"store={folder}")
        assert (short.id, len(short.trials), short.links.alias) == (long.id, count, "")
        assert short.links.model_uri in as_text(short) and Path(short.report).exists()
        assert record_of(url, store, long) == before
    assert run(*words, "search.seconds=0.001").fits == 0
    with pytest.raises(SearchError):
        run(*words, "search.seconds=0.001", f"store={store / 'hurried'}")
    assert record_of(url, store, long) == before


def test_a_smaller_budget_for_each_family_leaves_the_challenger_alone(run):
    run(*TREES, "search=defaults")
    long, short = (run(*TREES, "search=random", f"search.per_family={n}") for n in (12, 1))
    assert long.id != short.id and long.winner.score > short.winner.score
    assert (long.links.alias, short.links.alias) == ("challenger", "")
