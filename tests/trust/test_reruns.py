"""The commands that search again: reproduce, duel and audit."""

import numpy as np
import optuna
import pytest
from mlflow import MlflowClient
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.tree import DecisionTreeClassifier

from harness.commands.audit import run_audit
from harness.commands.duel import run_duel
from harness.commands.reproduce import ReproduceSettings, reproduce
from harness.config.compose import compose_experiment
from harness.settings.location import Location
from harness.study.progress import Progress

TREE = (
    "data.path=rows.csv",
    "data.target=y",
    "features=none",
    "model=sklearn.tree.DecisionTreeClassifier",
    "cv.folds=3",
)
PARAMS = "model.DecisionTreeClassifier.params"


def test_a_run_is_reproduced_until_its_table_or_a_library_changes(study, workers, table, cli):
    found = study("m", "tree", "search=tpe", "search.trials=4")
    location = Location.of(found.experiment)

    def again(reference):
        return reproduce(reference, ReproduceSettings())

    assert again("m@champion").as_data()["reproduced"]
    table(seed=1).to_csv("rows.csv", index=False)
    MlflowClient(location.mlflow).set_tag(found.links.run_id, "version.numpy", "1.0")
    changed = again(found.links.trial_runs[0])
    assert changed.as_data()["matches"] == {"data": False, "versions": False, "scores": False}
    assert "numpy was 1.0" in changed.as_text()
    assert cli("reproduce", "m", "workers=1").status == 3
    assert "Did you mean 'm'" in cli("reproduce", "mm").err


def test_a_duel_gives_equal_budgets_and_is_logged_once(study, workers):
    space = f"{PARAMS}.max_depth=1..9", f"{PARAMS}.min_samples_leaf=1..40", "search.trials=5"
    experiment = compose_experiment([*TREE, *space])
    fought = run_duel(experiment, 2, workers, Progress(quiet=True))
    bouts = fought.duel.bouts
    assert [bout.searcher for bout in bouts] == ["tpe"] * 2 + ["random"] * 2 + ["grid"] * 2
    assert all(bout.fits == [3, 6, 9, 12, 15] and bout.best == sorted(bout.best) for bout in bouts)
    assert bouts[2].best != bouts[3].best
    assert fought.picture.read_bytes().startswith(b"\x89PNG")

    fixed = [f"{key}={value}" for key, value in bouts[0].params.items()]
    alone = study("alone", "sklearn.tree.DecisionTreeClassifier", "cv.folds=3", *fixed)
    assert (alone.winner.score, alone.verdict.holdout.score) == (
        bouts[0].best[-1],
        bouts[0].holdout,
    )

    repeated = run_duel(experiment, 2, workers, Progress(quiet=True))
    assert (repeated.fits, repeated.run_id) == (0, fought.run_id)
    client = MlflowClient(Location.of(experiment).mlflow)
    below = f"tags.mlflow.parentRunId = '{fought.run_id}' and params.searcher = 'tpe'"
    runs = client.search_runs([client.get_run(fought.run_id).info.experiment_id], below)
    assert {run.data.metrics["best_val_roc_auc"] for run in runs} == {b.best[-1] for b in bouts[:2]}


@pytest.mark.slow
def test_an_audit_is_scikit_learns_nested_cross_validation(study, workers, table):
    words = *TREE, "search=grid", f"{PARAMS}.max_depth=1..3", "data.holdout=0"
    audit = run_audit(compose_experiment(words), workers, Progress(quiet=True))
    frame, folds = table(), StratifiedKFold(3, shuffle=True, random_state=0)
    grid = {"max_depth": [1, 2, 3]}
    search = GridSearchCV(DecisionTreeClassifier(random_state=0), grid, scoring="roc_auc", cv=folds)
    expected = cross_val_score(search, frame[["a", "b", "c"]], frame["y"], cv=folds)
    assert [one.outer for one in audit.rounds] == pytest.approx(expected)
    assert audit.nested.low < np.mean(expected) < audit.nested.high


def test_complete_finishes_a_trial_of_auto_and_updates_optuna(study, cli, store):
    words = "search=tpe", "features=auto", "search.trials=8", "search.z=0", "cv.folds=3"
    found = study("m", "auto", *words)
    number = next(trial.number for trial in found.trials if trial.state == "stopped")
    done = cli("complete", "m", f"trial={number}", "workers=1", "--json").json
    copy = optuna.load_study(study_name=found.optuna_name, storage=f"sqlite:///{store}/optuna.db")
    assert [trial.params for trial in copy.trials] == [t.candidate.picks for t in found.trials]
    assert (copy.trials[number].state.name, copy.trials[number].value) == (
        "COMPLETE",
        done["score"],
    )
    assert len(done["folds"]) == 3
