"""What MLflow's UI and Optuna's dashboard are given to show."""

import json
from urllib.request import urlopen

import optuna
import pytest
from mlflow import MlflowClient

from harness.commands import ui
from harness.errors import InputError
from harness.report.summary import as_text
from harness.samplers.server import optuna_server
from harness.settings.location import Location, StoreSettings

QUICK = ("data=pima", "cv.folds=3", "log.trials=best")


@pytest.fixture
def client(store, monkeypatch):
    monkeypatch.setattr("harness.study.report.Report.on_finish", lambda *_: None)
    return MlflowClient(*[f"sqlite:///{store / 'mlflow.db'}"] * 2)


def test_a_studys_runs_and_model_explain_themselves(run, client):
    words = *QUICK, "model=tree", "search=random", "search.trials=10", "search.race=true"
    study = run(*words)
    stopped = next(trial for trial in study.trials if trial.state == "stopped")
    child = client.get_run(study.links.trial_runs[stopped.number])
    assert child.info.status == "FINISHED" and child.data.tags["harness.state"] == "stopped"
    assert "behind trial" in child.data.tags["mlflow.note.content"]
    assert child.data.params["max_depth"] == child.data.params["model.tree.params.max_depth"]
    assert child.data.params["candidate"] == stopped.describe()

    model = client.get_logged_model(study.links.model_uri.removeprefix("models:/"))
    assert model.name == f"tree-{study.winner.number:03}"
    assert json.loads(model.tags["mlflow.modelVersions"]) == [{"name": "pima", "version": "1"}]
    assert {m.key: m.value for m in model.metrics}["val_roc_auc"] == study.winner.score
    assert len(client.get_metric_history(model.source_run_id, "val_roc_auc")) == 1
    assert "glucose (numeric)" in client.get_model_version("pima", "1").description

    ended = client.get_run(study.links.run_id).info.end_time
    run(*words)
    assert client.get_run(study.links.run_id).info.end_time == ended
    client.set_terminated(study.links.run_id, "FINISHED", ended - 10**8)  # as if a day ago
    run(*words, "search.trials=11")
    assert 0 < client.get_run(study.links.run_id).info.end_time - (ended - 10**8) < 10**6


def test_a_versions_description_says_why_it_was_promoted(run, cli, client):
    for model in ("dummy", "logistic"):
        run(*QUICK, f"model={model}", "search=defaults")
    for words in (["promote", "margin=0.9"], ["promote"], ["rollback"]):
        cli(words[0], "pima", *words[1:])
    *_, refused, promoted, undone = client.get_model_version("pima", "2").description.split("\n\n")
    assert (
        "Not promoted" in refused
        and "margin=0.9" in refused
        and "Rolled back to version 1" in undone
    )
    assert "Promoted. pima/2 is now pima@champion, as it is better: AUC 0." in promoted


def test_a_dashboard_started_first_shows_a_halving_study_with_every_score(run, store, client):
    url = f"sqlite:///{store / 'later.db'}"
    with optuna_server(
        url, ui.HOST, ui._free_port(ui.DashboardSettings(), "optuna_port"), None
    ) as link:

        def listed():
            with urlopen(link.replace("dashboard", "api/studies")) as answer:
                return [one["study_name"] for one in json.load(answer)["study_summaries"]]

        assert listed() == []
        halving = "model=tree", "search=halving", "search.trials=3", f"tracking.optuna={url}"
        study = run(*QUICK, *halving)
        assert listed() == [study.optuna_name]
    copy = optuna.load_study(study_name=study.optuna_name, storage=url)
    assert [trial.value for trial in copy.trials] == [trial.score for trial in study.trials]
    assert copy.best_trial.number == study.winner.number
    assert f"ui {study.optuna_name} tracking.optuna={url}" in as_text(study)


def test_an_interrupted_study_is_found_by_its_name(run, client, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("harness.study.artifacts.TrialArtifacts.on_finish", interrupt)
    monkeypatch.setattr("harness.study.recorder.CLOSING_SECONDS", 60)
    with pytest.raises(KeyboardInterrupt):
        run(*QUICK, "model=tree", "search=defaults")
    location = Location.of(StoreSettings())
    _, summary = ui._find(location, "pima")
    assert client.get_run(summary["run_id"]).info.status == "KILLED"
    with pytest.raises(InputError, match="Did you mean 'pima'"):
        ui._find(location, "pina")
