"""Each kind of file in a store is cut or deleted in turn, and every command is run."""

import contextlib
import io
import json
import random
import shutil
import sqlite3
import sys
from pathlib import Path

import pytest

from harness.cli.main import main
from harness.config.compose import compose_experiment
from harness.study.progress import Progress
from harness.study.run import run_study

OWN = Path(__file__).with_name("own")
COMMON = ("data=pima", "features=none", "cv.folds=2", "log.trials=best", "workers=1")
STUDIES = (
    (*COMMON, "model=dummy", "search=defaults"),
    (*COMMON, "model=faulty", "search=random", "search.trials=2"),
)
MODEL = "mlruns/models/*/artifacts"
KINDS = (
    f"{MODEL}/data/model.pkl",
    "mlflow.db",
    ".harness/problems/*",
    ".harness/studies/*",
    ".harness/models/*",
    ".harness/ledger.db",
    ".harness/model_index.json",
    ".harness/artifact_root",
    ".harness/backups/*",
    "optuna.db",
    "reports/*",
    f"{MODEL}/MLmodel",
    f"{MODEL}/code/faulty.py",
    f"{MODEL}/code/harness/loader.py",
    f"{MODEL}/requirements.txt",
    "mlruns/*/artifacts/study.zip",
    "mlruns/*/artifacts/version-*.zip",
    "mlruns/*/artifacts/config.yaml",
    "mlruns/*/artifacts/report.html",
)
QUICK = {(KINDS[0], "cut"), (KINDS[1], "cut")}
# Without these a command cannot answer, so it may say so. Any other loss must change nothing.
ESSENTIAL = ("model.pkl", "MLmodel", "faulty.py", "config.yaml", "ledger.db", "optuna.db")

# Each command, and the part of its answer that must never change.
COMMANDS = {
    "list": lambda answer: [(row["version"], row["aliases"]) for row in answer["versions"]],
    "predict model=pima input=harness:pima probabilities=true": lambda answer: Path(
        answer["output"]
    ).read_text(),
    "compare pima/1 pima/2": lambda answer: answer["differences"],
    "report pima": lambda answer: Path(answer["report"]).read_text().rstrip()[-7:],
    "reproduce pima": lambda answer: answer["matches"],
    "complete pima trial=0": lambda answer: answer["folds"],
    "rollback pima": lambda answer: answer,
    "promote pima/2": lambda answer: answer["evidence"]["gain"],
}


def ask(command):
    """Return a command's exit status, its answer, and what else it said."""
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        status = main([*command.split(), "--json"])
    return status, out.getvalue() and json.loads(out.getvalue()), err.getvalue()


def repeat_studies(workers):
    for words in STUDIES:
        run_study(compose_experiment(words), workers, Progress(quiet=True))


def commands(case):
    slow = ("report", "reproduce", "complete")
    return [one for one in COMMANDS if case not in QUICK or not one.startswith(slow)]


@pytest.fixture(scope="module")
def pristine(tmp_path_factory, workers):
    """A store with two studies and a promotion, a copy of it, and each command's answer."""
    folder, copy = tmp_path_factory.mktemp("store"), tmp_path_factory.mktemp("copy")
    shutil.copytree(OWN, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))
    with contextlib.chdir(folder), pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        patch.setattr(sys, "dont_write_bytecode", True)
        repeat_studies(workers)
        assert ask("promote pima")[0] == 0
        for database in folder.rglob("*.db"):
            with contextlib.closing(sqlite3.connect(database)) as db:
                db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        logs = shutil.ignore_patterns("*-wal", "*-shm")
        shutil.copytree(folder, copy, dirs_exist_ok=True, ignore=logs)
        right = {command: essence(ask(command)[1]) for command, essence in COMMANDS.items()}
        yield folder, copy, right
    for module in ("faulty", "faulty_helper"):
        sys.modules.pop(module, None)


@pytest.mark.parametrize(
    ("kind", "harm"),
    [
        pytest.param(kind, harm, marks=() if (kind, harm) in QUICK else pytest.mark.slow)
        for kind in KINDS
        for harm in ("cut", "delete")
    ],
)
def test_every_command_is_right_or_says_what_is_damaged(pristine, workers, monkeypatch, kind, harm):
    folder, copy, right = pristine
    for entry in folder.iterdir():
        shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
    shutil.copytree(copy, folder, dirs_exist_ok=True)
    monkeypatch.setattr(sys, "path", list(sys.path))
    files, draw = sorted(folder.glob(kind)), random.Random(f"{kind} {harm}")
    assert files
    for file in files:
        content = file.read_bytes()
        file.write_bytes(content[: draw.randrange(1, len(content) - 1)])
        if harm == "delete":
            file.unlink()

    for command in commands((kind, harm)):
        status, answer, said = ask(command)
        assert "Traceback" not in said, said
        if status == 0:
            assert COMMANDS[command](answer) == right[command], command
        else:
            assert kind.endswith(ESSENTIAL) or command.startswith("complete"), f"{command}: {said}"
            assert any(way in said for way in ("Repeat the", "Move it", "move it", "Run one")), said

    if harm == "cut" and kind.endswith(("ledger.db", "optuna.db")):
        status, _, said = ask(" ".join(STUDIES[1]))
        assert (status, "damaged" in said, "loses" in said) == (1, True, True), said
        (folder / kind).rename(folder / "moved away")
    repeat_studies(workers)
    if ask("list")[1]["versions"][0]["aliases"]:  # the promotion was not made again above
        assert ask("promote pima/2")[0] == 0
    for command in commands((kind, harm)):
        status, answer, said = ask(command)
        assert status == 0, f"{command}: {said}"
        assert COMMANDS[command](answer) == right[command], command
    if kind.startswith(("mlruns", "reports")):
        for file in files:
            assert file.stat().st_size >= 0.9 * (copy / file.relative_to(folder)).stat().st_size
