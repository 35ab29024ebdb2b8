"""The product as users get it: from a wheel, from a git URL, and through `mlflow run`."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from mlflow import MlflowClient

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
TOOLS = Path(sys.executable).parent
ENVIRONMENT = os.environ | {"PATH": f"{TOOLS}{os.pathsep}{os.environ['PATH']}"}
SMALL = ["search.trials=2", "model.rf.params.n_estimators=5"]


def sh(*command, cwd, **variables):
    env = ENVIRONMENT | variables
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr[-3000:]
    return done


@pytest.fixture
def project(tmp_path):
    """A repository that holds the working tree's source and nothing else."""
    copy = tmp_path / "project"
    for name in ("harness", "conf", "experiments", "plans"):
        shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "MLproject"):
        shutil.copy(ROOT / name, copy)
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for step in (["init"], ["add", "."], [*identity, "commit", "-m", "Source"]):
        sh("git", *step, cwd=copy)
    return copy


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs_in_an_empty_folder(project, tmp_path, source):
    requirement = f"git+{project.as_uri()}"
    if source == "wheel":
        sh("uv", "build", "--wheel", cwd=project)
        (requirement,) = (project / "dist").glob("*.whl")
    sh("uv", "venv", "--python", sys.executable, "env", cwd=tmp_path)
    pins = ("--constraint", ROOT / "constraints.txt")
    sh("uv", "pip", "install", "--python", "env", *pins, requirement, cwd=tmp_path)
    shutil.rmtree(project)
    (empty := tmp_path / "empty").mkdir()

    harness = tmp_path / "env/bin/harness"
    done = sh(harness, "experiment=titanic_rf", *SMALL, "--json", cwd=empty)
    assert json.loads(done.stdout)["rows"] == 891
    assert "warn" not in done.stderr.lower()
    files = ("input=harness:titanic_test", "output=submission.csv")
    sh(harness, "predict", "model=titanic_rf@champion", *files, cwd=empty)
    assert len((empty / "submission.csv").read_text().splitlines()) == 419


@pytest.mark.parametrize(
    ("manager", "named", "elsewhere"),
    [("local", False, False), ("local", True, True), ("uv", True, False)],
)
def test_mlflow_run(project, tmp_path, manager, named, elsewhere):
    folder = tmp_path if elsewhere else project
    parameters = ["experiment=titanic_rf", "cv.folds=3", f"overrides={' '.join(SMALL)}"]
    sh(
        *("mlflow", "run", project if elsewhere else ".", "--env-manager", manager),
        *(word for parameter in parameters for word in ("-P", parameter)),
        *(["--experiment-name", "mine"] if named else []),
        cwd=folder,
        MLFLOW_ENV_ROOT=str(tmp_path / "environments"),
    )
    assert [*tmp_path.glob("mlflow.db"), *project.glob("mlflow.db")] == [folder / "mlflow.db"]
    client = MlflowClient(f"sqlite:///{folder}/mlflow.db")
    runs = client.search_runs(
        [client.get_experiment_by_name("mine" if named else "titanic_rf").experiment_id]
    )
    parents = [
        run.data.tags["mlflow.parentRunId"] for run in runs if "harness.trial" in run.data.tags
    ]
    assert len(parents) == 2
    assert len(set(parents)) == 1
    assert client.get_run(parents[0]).data.params["folds"] == "3"
    assert {run.info.status for run in runs} == {"FINISHED"}
