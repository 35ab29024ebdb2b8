"""A store that the first release wrote gives the answers that it gave then.

make_store.py built the store and recorded the answers. Only the command line and MLflow are used
here, so these tests hold however the package is arranged inside.
"""

import json
import os
import re
import site
import subprocess
import sys
import tarfile
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
import pytest

from harness.cli.main import main

HERE = Path(__file__).parent
ANSWERS = json.loads((HERE / "answers.json").read_text())
QUICK_REPORTS = ("auto", "own", "stack", "timed")

LOAD_EVERY_MODEL = """
import json, sys
from importlib.util import find_spec

import mlflow
import pandas as pd

store, *models = sys.argv[1:]
installed = find_spec("harness") is not None
mlflow.set_tracking_uri(f"sqlite:///{store}/mlflow.db")
rows, answers = pd.read_csv(f"{store}/new.csv"), {}
for model in models:
    answers[model] = mlflow.pyfunc.load_model(f"models:/{model}").predict(rows).to_dict("list")
code = sys.modules["harness"].__file__
print(json.dumps({"installed": installed, "code": code, "answers": answers}))
"""


def assert_same(found, recorded, where="answer"):
    """Numbers agree to 1e-9, and a mapping may have gained keys."""
    if isinstance(recorded, dict):
        for key, value in recorded.items():
            assert key in found, f"{where} lacks {key}"
            assert_same(found[key], value, f"{where}.{key}")
    elif isinstance(recorded, list):
        assert len(found) == len(recorded), where
        for position, value in enumerate(recorded):
            assert_same(found[position], value, f"{where}[{position}]")
    elif isinstance(recorded, float):
        assert found == pytest.approx(recorded, rel=1e-9, abs=1e-9, nan_ok=True), where
    else:
        assert (found, type(found)) == (recorded, type(recorded)), where


def assert_same_table(found, recorded, where="table"):
    assert list(found) == list(recorded), where
    assert_same(found, recorded, where)


def unpack(folder):
    with tarfile.open(HERE / "store.tar.xz") as tar:
        tar.extractall(folder, filter="data")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "path", list(sys.path))
        assert main(["list", f"store={folder}"]) == 0  # points MLflow's paths at this folder
    return folder


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    return unpack(tmp_path_factory.mktemp("released"))


@pytest.fixture(autouse=True)
def in_the_store(released, monkeypatch):
    """Commands and MLflow both add to the import path, to find the user's own step."""
    monkeypatch.chdir(released)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    sys.modules.pop("released_steps", None)


@pytest.fixture
def ask(capsys):
    def ask(command, status=0):
        capsys.readouterr()
        found = main([*command.split(), "--json"])
        out, err = capsys.readouterr()
        assert found == status, f"{command}\n{out}{err}"
        return json.loads(out)

    return ask


def replay(ask, answer):
    assert_same(ask(answer["command"], answer["status"]), answer["json"], answer["command"])


def test_list(ask):
    replay(ask, ANSWERS["list"])


@pytest.mark.parametrize("answer", ANSWERS["compare"], ids=lambda answer: answer["command"])
def test_compare(ask, answer):
    replay(ask, answer)


@pytest.mark.parametrize("model", ANSWERS["predict"])
def test_predict(ask, model):
    answer = ANSWERS["predict"][model]
    ask(answer["command"])
    written = pd.read_csv("out.csv")
    assert_same_table(written.to_dict("list"), answer["columns"])


@pytest.mark.parametrize("model", ANSWERS["mlflow"])
def test_mlflow_loads(released, model):
    import mlflow

    mlflow.set_tracking_uri(f"sqlite:///{released / 'mlflow.db'}")
    served = mlflow.pyfunc.load_model(f"models:/{model}").predict(pd.read_csv("new.csv"))
    assert_same_table(served.to_dict("list"), ANSWERS["mlflow"][model])


@pytest.mark.parametrize(
    "answer",
    [
        answer if answer["name"] in QUICK_REPORTS else pytest.param(answer, marks=pytest.mark.slow)
        for answer in ANSWERS["report"]
    ],
    ids=lambda answer: answer["name"],
)
def test_report(ask, answer):
    printed = ask(f"report {answer['study']}")
    page = Path(printed["report"]).read_text()
    text = re.sub(r"<[^>]*>", " ", page)
    assert [score for score in answer["scores"] if score.lstrip("-") not in text] == []
    # A plot that fails is left out with a note, and the command still succeeds.
    assert page.count("<figure") >= answer["panels"]
    assert len(printed["notes"]) <= len(answer["notes"]), printed["notes"]


def test_promote_and_rollback(ask, tmp_path, monkeypatch):
    monkeypatch.chdir(unpack(tmp_path))
    for answer in ANSWERS["promote"]:
        replay(ask, answer)


def load_in_a_fresh_process(released, folder, paths, *flags):
    """From a folder without the user's step, so that the model's own copy of it is needed."""
    done = subprocess.run(
        [sys.executable, *flags, "-c", LOAD_EVERY_MODEL, str(released), *ANSWERS["mlflow"]],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, paths))},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    loaded = json.loads(done.stdout.splitlines()[-1])
    for model, recorded in ANSWERS["mlflow"].items():
        assert_same_table(loaded["answers"][model], recorded, model)
    return loaded


@pytest.mark.slow
def test_a_fresh_process_loads_every_model_with_harness_installed(released, tmp_path):
    package = Path(find_spec("harness").origin).parent
    assert load_in_a_fresh_process(released, tmp_path, [package.parent])["installed"]


@pytest.mark.slow
def test_a_fresh_process_loads_every_model_with_the_code_that_it_carries(released, tmp_path):
    (libraries := tmp_path / "libraries").mkdir()
    for folder in map(Path, site.getsitepackages()):
        for entry in folder.glob("*"):
            if "harness" not in entry.name and not (libraries / entry.name).exists():
                (libraries / entry.name).symlink_to(entry)
    loaded = load_in_a_fresh_process(released, tmp_path, [libraries], "-S")
    assert not loaded["installed"]
    assert Path(loaded["code"]).is_relative_to(released)
