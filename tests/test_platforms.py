"""What differs on Windows and macOS, as far as any system can show it."""

import nturl2path
import os
import subprocess
import sys
import tempfile
from concurrent.futures import Future
from pathlib import Path, PureWindowsPath
from time import monotonic

import psutil
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from packaging.requirements import Requirement

from harness.cli.arguments import Arguments
from harness.config.overrides import parse_override
from harness.search import scheduler
from harness.settings import shell
from harness.settings.location import Location
from harness.storage import files, versions
from harness.tracking import connection
from harness.tracking.loading import load_model
from harness.tracking.registry import model_folder

SMALL = ("data=iris", "cv.folds=2", "search.trials=1", "log.trials=best")


@pytest.fixture
def windows(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")


def test_a_printed_command_suits_windows_shells(windows):
    words = "python", r"store=C:\runs", r"store=C:\My Runs", "model=a@champion", "model=[a,b]"
    expected = r'python store=C:\runs "store=C:\My Runs" model=a@champion "model=[a,b]"'
    assert shell.command_line(*words) == expected


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text("a\\ &'=", max_size=8))
def test_quoting_is_that_of_pythons_own_windows_code(text):
    assert shell._quoted(f" {text}") == subprocess.list2cmdline([f" {text}"])


@pytest.mark.parametrize(
    ("argv", "words"),
    [
        (["--overrides", r"data.path=C:\new\t.csv seed=1"], [r"data.path=C:\new\t.csv", "seed=1"]),
        (["--overrides", r"'store=C:\My Runs\' seed=1"], ["store=C:\\My Runs\\", "seed=1"]),
        (["--overrides", '"a=1', 'b=2"', "--seed", "3"], ["a=1", "b=2", "seed=3"]),
        (["'model=[rf,svm]'"], ["model=[rf,svm]"]),
    ],
)
def test_words_arrive_whole_through_cmd_and_mlflow_run(windows, monkeypatch, argv, words):
    monkeypatch.setenv("MLFLOW_RUN_ID", "1")
    assert Arguments.parse(argv).words == words


@pytest.mark.parametrize("path", [r"\\server\share\m", r"C:\models\(old)\a,b", r"..\m"])
def test_a_windows_path_is_taken_as_written(path):
    assert parse_override(f"model={path}").value == path


@pytest.mark.parametrize("folder", [r"C:\My Runs\100%\mlruns", r"\\server\share\mlruns"])
def test_a_windows_folder_is_found_from_its_uri(monkeypatch, folder):
    if os.name != "nt":
        monkeypatch.setattr(connection, "url2pathname", nturl2path.url2pathname)
    found = connection.local_folder(PureWindowsPath(folder).as_uri())
    assert PureWindowsPath(found) == PureWindowsPath(folder)


def test_no_wait_is_too_long_for_ctrl_c(monkeypatch):
    spells, wait = [], scheduler.wait
    monkeypatch.setattr(scheduler, "wait", lambda *given: spells.append(given[1]) or wait(*given))
    assert not scheduler.wait_for_any([Future()], monotonic() + 0.5)
    assert max(spells) <= 0.2


def test_a_file_that_a_reader_holds_for_a_moment_is_still_replaced(tmp_path, monkeypatch):
    refusals, replace = [PermissionError()] * 2, Path.replace

    def held(draft, path):
        if refusals:
            raise refusals.pop()
        return replace(draft, path)

    monkeypatch.setattr(Path, "replace", held)
    files.write_atomically(tmp_path / "index", b"new")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"new"]


@pytest.mark.parametrize("system", ["darwin", "linux", "win32"])
def test_a_model_needs_one_xgboost_that_each_system_has(system):
    import xgboost

    pins = map(Requirement, versions.requirements(["xgboost"]))
    (pin,) = (p for p in pins if not p.marker or p.marker.evaluate({"sys_platform": system}))
    assert pin.name == "xgboost" or system != "darwin"
    assert xgboost.__version__ in pin.specifier
    assert versions.versions()["xgboost"] == xgboost.__version__
    assert "xgboost-cpu" not in versions.versions()


def test_a_study_as_on_windows_loads_anywhere_and_closes_its_files(run, cli, monkeypatch):
    import mlflow.pyfunc

    copy = mlflow.pyfunc._copy_file_or_tree
    monkeypatch.setattr(
        mlflow.pyfunc, "_copy_file_or_tree", lambda **given: copy(**given).replace("/", "\\")
    )
    study = run(*SMALL, "model=tree")
    location = Location.of(study.experiment)
    file = model_folder(location, study.name) / "MLmodel"
    assert (
        yaml.safe_load(file.read_bytes())["flavors"]["python_function"]["data"] == "data/model.pkl"
    )
    file.write_bytes(file.read_bytes().replace(b"data/model", b"data\\model"))  # as 0.1.0 wrote it
    assert len(load_model(location, study.name).predict(study.problem.X)) == 150

    left_open, cleanup = [], tempfile.TemporaryDirectory.cleanup

    def checked(folder):
        left_open.extend(f for f in psutil.Process().open_files() if folder.name in f.path)
        cleanup(folder)

    monkeypatch.setattr(tempfile.TemporaryDirectory, "cleanup", checked)
    assert cli("reproduce", study.name, "workers=1").status == 0
    assert not left_open


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="there, the real launcher runs in every test")
def test_the_memory_guard_sees_past_a_launcher(store, cli, monkeypatch):
    launcher = store / "launcher"
    launcher.write_text(f'#!/bin/sh\n"{sys.executable}" "$@"\nexit $?\n')
    launcher.chmod(0o755)
    (store / "sitecustomize.py").write_text("import sys, os\nos.getppid = lambda: int(sys.argv[1])")
    (store / "hog.py").write_text(
        "import time\nfrom sklearn.dummy import DummyClassifier\n"
        "class Hog(DummyClassifier):\n"
        "    def fit(self, X, y):\n"
        "        held = b'x' * 700 * 2**20\n        time.sleep(5)\n        return super().fit(X, y)"
    )
    monkeypatch.setenv("PYTHONPATH", str(store), prepend=os.pathsep)
    monkeypatch.setattr(sys, "executable", str(launcher))
    done = cli(*SMALL, "model=hog.Hog", "executor.memory_mb=600", "workers=1")
    assert "Out of memory" in done.err


@pytest.mark.slow
def test_a_mac_without_openmp_and_a_cp1252_console(store, command):
    """The workers are spawned too, as they are on both systems."""
    for model in ("xgb", "tree"):
        assert command(*SMALL, f"model={model}", f"name={model}").status == 0
    broken = store / "site-packages" / "xgboost"
    broken.mkdir(parents=True)
    (broken / "__init__.py").write_text(
        "raise ValueError('\\nXGBoost Library could not be loaded.\\n  - libomp.dylib for Mac')"
    )
    (broken.parent / "sitecustomize.py").write_text("import os\ndel os.fork\nimport numpy")
    path = os.pathsep.join([str(broken.parent), os.environ.get("PYTHONPATH", "")])
    rows = [f"{n},{n % 7},{'是' if n > 30 else 'ёж'}" for n in range(60)]
    (store / "t.csv").write_text("\n".join(["größe ≤,名,цель", *rows]), "utf-8")

    def there(*words):
        variables = os.environ | {"PYTHONPATH": path, "PYTHONIOENCODING": "cp1252"}
        done = command(*words, env=variables, encoding="cp1252")
        assert "Traceback" not in done.err
        return done

    advice = "Visual C++" if os.name == "nt" else "brew install libomp"
    auto = there("data.path=t.csv", "data.target=цель", "search.trials=3", "name=名")
    assert auto.status == 0
    assert "Left out xgb" in auto.err
    assert advice in auto.err
    assert there("predict", "model=名", "input=t.csv").status == 0
    assert "是" in (store / "predictions.csv").read_text("utf-8")
    assert there("list").status == 0
    for words in ([*SMALL, "model=xgb"], ["predict", "model=xgb", "input=t.csv"]):
        refused = there(*words)
        assert refused.status
        assert advice in refused.err
