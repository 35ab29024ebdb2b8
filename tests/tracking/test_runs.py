import os
import subprocess
import sys

import mlflow
import pandas as pd
import pytest
import yaml
from mlflow import MlflowClient

import harness

SMALL = ("experiment=titanic_rf", "search.trials=3", "model.rf.params.n_estimators=8")
UNLABELLED = f"{harness.__path__[0]}/data/tables/titanic_test.csv"


@pytest.fixture
def client(store):
    mlflow.set_tracking_uri(uri := f"sqlite:///{store}/mlflow.db")
    mlflow.set_registry_uri(uri)
    return MlflowClient()


def children(client, study):
    query = f"tags.mlflow.parentRunId = '{study.links.run_id}'"
    return client.search_runs([study.links.experiment_id], query)


def test_a_parent_and_a_child_with_curves_and_a_model_for_each_trial(run, client):
    study = run(*SMALL)
    parent = client.get_run(study.links.run_id)
    assert (parent.info.status, parent.data.params["seed"]) == ("FINISHED", "0")
    assert parent.data.tags["harness.data_fingerprint"] == study.problem.data_fingerprint
    assert parent.data.tags["version.mlflow"] == mlflow.__version__
    config = yaml.safe_load(mlflow.artifacts.load_text(f"{parent.info.artifact_uri}/config.yaml"))
    assert config["model"]["rf"]["params"]["n_estimators"] == 8

    assert len(children(client, study)) == 3
    for trial in study.trials:
        child = client.get_run(run_id := study.links.trial_runs[trial.number])
        assert {
            k: str(v) for k, v in trial.candidate.params.items()
        }.items() <= child.data.params.items()
        assert child.data.metrics["val_roc_auc"] == pytest.approx(trial.score)
        assert child.data.metrics["train_roc_auc"] == pytest.approx(trial.train_score)
        assert [
            m.value for m in client.get_metric_history(run_id, "fold_val_roc_auc")
        ] == trial.folds
        for curve in ("learning_curve", "validation_curve"):
            assert len(client.get_metric_history(run_id, f"{curve}_val")) >= 4
            assert f"{curve}.png" in {file.path for file in client.list_artifacts(run_id)}
        model = mlflow.pyfunc.load_model(f"runs:/{run_id}/rf-{trial.number:03}")
        answers = model.predict(pd.read_csv(UNLABELLED))
        assert set(answers["Survived"]) == {0, 1}
    assert [len(curve.validation[0]) for curve in study.curves] == [5, 5]


def test_predict_writes_the_submission_that_pyfunc_gives(run, client, cli):
    run(*SMALL, "log.trials=best")
    cli("predict", "model=titanic_rf@champion", f"input={UNLABELLED}", "output=submission.csv")
    written, rows = pd.read_csv("submission.csv", dtype=str), pd.read_csv(UNLABELLED)
    model = mlflow.pyfunc.load_model("models:/titanic_rf@champion")
    assert list(written) == ["PassengerId", "Survived"]
    assert written["PassengerId"].tolist() == [str(number) for number in range(892, 1310)]
    assert written["Survived"].tolist() == model.predict(rows)["Survived"].astype(str).tolist()
    assert "Sex" in model.metadata.signature.inputs.required_input_names()
    assert model.metadata.signature.inputs.optional_input_names() == []

    blank = rows[:1].assign(Age=None, Sex=float("nan"), Fare=7, Embarked=pd.Categorical(["S"]))
    assert model.predict(blank).equals(model.predict(blank.assign(Age="?", Sex="", Fare="$7.00")))
    with pytest.raises(mlflow.MlflowException, match=r"missing inputs \['Sex'\]"):
        model.predict(rows.drop(columns="Sex"))


def test_the_first_winner_is_champion_and_a_rerun_adds_nothing(run, client):
    words = (*SMALL, "log.trials=best")
    run(*words)
    run(*words, "seed=1")
    study = run(*words)
    aliases = client.get_registered_model("titanic_rf").aliases
    assert {alias: str(v) for alias, v in aliases.items()} == {"champion": "1", "challenger": "2"}
    assert len(client.search_model_versions()) == 2
    assert len(children(client, study)) == 3


def test_past_the_disk_budget_only_the_better_models_stay(run, client, store):
    def sizes(study):
        best_first = sorted(study.trials, key=lambda trial: (-trial.score, trial.number))
        runs = [client.get_run(study.links.trial_runs[trial.number]) for trial in best_first]
        return [int(run.data.tags.get("harness.model_bytes", 0)) for run in runs]

    best, second, third = sizes(run(*SMALL))
    study = run(*SMALL, f"log.models_mb={(second + third / 2) / 2**20}")
    assert sizes(study) == [best, second, 0]
    assert len(list(store.glob("mlruns/**/model.pkl"))) == 2


def test_complete_finishes_a_stopped_trial(run, client, cli):
    words = ("data=pima", "model=tree", "search=random", "search.trials=10", "log.trials=best")
    study = run(*words, "search.race=true")
    stopped = next(trial for trial in study.trials if trial.state == "stopped")
    run_id = study.links.trial_runs[stopped.number]
    assert "val_roc_auc" not in client.get_run(run_id).data.metrics

    done = cli("complete", "pima", f"trial={stopped.number}", "--json").json
    unraced = run(*words, "name=unraced").trials[stopped.number]
    assert done["folds"] == unraced.folds
    assert client.get_run(run_id).data.metrics["val_roc_auc"] == pytest.approx(unraced.score)
    assert len(client.list_artifacts(run_id)) == 2
    assert mlflow.pyfunc.load_model(done["model_uri"]).metadata.run_id == run_id
    assert run(*words, "search.race=true").winner.number == study.winner.number


def test_a_model_carries_the_users_modules_and_hides_no_installed_harness(
    command, store, tmp_path_factory
):
    (store / "depths.py").write_text("DEPTH = 2")
    (store / "stump.py").write_text(
        "from sklearn.tree import DecisionTreeClassifier\nimport depths\n"
        "class Stump(DecisionTreeClassifier):\n"
        "    def fit(self, X, y):\n"
        "        self.max_depth = depths.DEPTH\n"
        "        return super().fit(X, y)\n"
    )
    uri = command("data=pima", "model=stump.Stump", "--json").json["best"]["model_uri"]
    script = (
        f"import mlflow; model = mlflow.pyfunc.load_model({uri!r}).get_raw_model()\n"
        "assert model.predictor.estimator.get_depth() == 2\n"
        "import harness; assert callable(harness.run)"
    )
    env = os.environ | {"MLFLOW_TRACKING_URI": f"sqlite:///{store}/mlflow.db"}
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=elsewhere, env=env, capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()
