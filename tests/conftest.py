import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass

import pytest

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
for variable in ("MLFLOW_TRACKING_URI", "MLFLOW_RUN_ID"):
    os.environ.pop(variable, None)


@pytest.fixture(autouse=True)
def forget_the_tracking_uri():
    """MLflow remembers, and exports, a URI that a test gave it."""
    yield
    if mlflow := sys.modules.get("mlflow"):
        mlflow.set_tracking_uri(None)
        mlflow.set_registry_uri(None)
    os.environ.pop("MLFLOW_TRACKING_URI", None)


@pytest.fixture(scope="session")
def empty_databases(tmp_path_factory):
    """Creating the tables takes two seconds, so tests copy them."""
    import optuna
    from mlflow import MlflowClient

    folder = tmp_path_factory.mktemp("empty")
    MlflowClient(f"sqlite:///{folder / 'mlflow.db'}").search_experiments()
    optuna.storages.RDBStorage(f"sqlite:///{folder / 'optuna.db'}")
    return folder


@pytest.fixture
def store(tmp_path, monkeypatch, empty_databases):
    """An empty store, which is also the working directory."""
    shutil.copytree(empty_databases, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="session")
def workers():
    from harness.executors.worker import LocalExecutor

    with LocalExecutor(2) as executor:
        yield executor


@pytest.fixture
def run(store, workers):
    """Run a study in this process, on workers that all tests share, and return the Study."""
    from harness.config.compose import compose_experiment
    from harness.study.progress import Progress
    from harness.study.run import run_study

    def run(*words, frame=None):
        return run_study(compose_experiment(words), workers, Progress(quiet=True), frame)

    return run


@dataclass
class Finished:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(store, capsys, monkeypatch):
    """Run a command in this process."""
    from harness.cli.main import main

    monkeypatch.setattr(sys, "path", list(sys.path))

    def cli(*words):
        capsys.readouterr()
        status = main(list(words))
        return Finished(status, *capsys.readouterr())

    return cli


@pytest.fixture
def command(store):
    """Run a command as its own process."""

    def command(*words, **options):
        argv = [sys.executable, "-m", "harness", *words]
        done = subprocess.run(argv, capture_output=True, text=True, timeout=300, **options)
        return Finished(done.returncode, done.stdout, done.stderr)

    return command
