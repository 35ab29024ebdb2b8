"""A ledger of format 1, written by the first release, becomes format 2 whole or not at all."""

import io
import os
import pickle
import signal
import sqlite3
import subprocess
import sys
import tarfile
from collections import Counter
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from harness.settings.experiment import SearchSettings
from harness.storage.archive import find_study, load_study
from harness.storage.ledger import Ledger

RELEASED = Path(__file__).parents[1] / "released/store.tar.xz"
KILLED_MIDWAY = """
import os, pathlib
from harness.storage import ledger, migration

def die_at_the_trials(value, to_json=migration.to_json):
    if isinstance(value, dict) and "candidate" in value:
        os.kill(os.getpid(), 9)
    return to_json(value)

migration.to_json = die_at_the_trials
ledger.Ledger(pathlib.Path(".harness"))
"""


@pytest.fixture
def folder(tmp_path):
    with tarfile.open(RELEASED) as tar:
        wanted = [m for m in tar if m.name.startswith(".harness") or m.name == "churn.csv"]
        tar.extractall(tmp_path, wanted, filter="data")
    return tmp_path / ".harness"


def query(folder, sql):
    with closing(sqlite3.connect(folder / "ledger.db")) as db:
        return db.execute(sql).fetchall()


def test_counts_budgets_and_the_stores_id_survive(folder):
    facts = query(folder, "SELECT subject, name, value FROM facts")
    uses = Counter(name.split()[1] for _, name, _ in facts if name.startswith("holdout"))
    spent = {s: pickle.loads(value) for s, name, value in facts if name == "trials within 3, None"}
    same = ("SELECT count(*) FROM fits", "SELECT count(*) FROM trials", "PRAGMA application_id")
    before = [query(folder, sql) for sql in same]
    assert (max(uses.values()), len(spent)) == (8, 2)

    ledger = Ledger(folder)
    assert [query(folder, sql) for sql in same] == before
    assert {key: ledger.count_holdout_use(key, "new", "winner") - 1 for key in uses} == uses
    assert {key: ledger.spent_trials(key, SearchSettings(trials=3)) for key in spent} == spent
    assert not list(folder.glob("problems/*.pkl"))


def test_old_predictions_get_their_row_ids(folder):
    ledger, labels = Ledger(folder), pd.read_csv(folder.parent / "churn.csv")["churn"]
    study = load_study(ledger, find_study(ledger, "auto"))
    key = study.store.scope, "", study.best_trial.candidate.key, 1
    predicted = pd.read_feather(io.BytesIO(ledger.get("fits", "predictions", *key)))
    score = roc_auc_score(labels[predicted["row"]], predicted["probabilities"].str[1])
    assert score == pytest.approx(study.best_trial.folds[1])


def test_a_read_only_store_is_read_and_left_as_it_is(folder, monkeypatch):
    before = {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}
    monkeypatch.setattr(os, "access", lambda path, mode: False)  # root may write anywhere
    ledger = Ledger(folder)
    assert len(load_study(ledger, find_study(ledger, "auto")).trials) == 3
    assert {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()} == before


@pytest.mark.slow
def test_a_kill_midway_leaves_format_1(folder):
    before = query(folder, "SELECT * FROM fits")
    killed = subprocess.run([sys.executable, "-c", KILLED_MIDWAY], cwd=folder.parent)
    assert killed.returncode == -signal.SIGKILL
    assert query(folder, "PRAGMA user_version") == [(1,)]
    assert query(folder, "SELECT * FROM fits") == before
    ledger = Ledger(folder)
    assert len(load_study(ledger, find_study(ledger, "auto")).trials) == 3
