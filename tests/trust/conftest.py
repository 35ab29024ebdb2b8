import numpy as np
import pandas as pd
import pytest

from harness.evaluation.problem import Problem
from harness.io.table import read_table
from harness.settings.experiment import Experiment


@pytest.fixture(scope="session")
def pose():
    """The Problem of a frame whose target is `y`."""

    def pose(frame, data=(), **settings):
        experiment = Experiment(data={"target": "y", **dict(data)}, **settings)
        return Problem.of(read_table(experiment.data, frame), experiment)

    return pose


@pytest.fixture(scope="session")
def table():
    """Rows in which `a` says much about `y`, `b` a little and `c` nothing."""

    def table(rows=400, seed=0, signal=2.0):
        random = np.random.default_rng(seed)
        frame = pd.DataFrame(random.normal(size=(rows, 3)).round(4), columns=list("abc"))
        odds = signal * (frame["a"] + frame["b"] / 2) + random.logistic(size=rows)
        return frame.assign(y=np.where(odds > 0, "yes", "no"))

    return table


@pytest.fixture
def study(run, table, monkeypatch):
    """Run one model at its defaults on rows.csv. Pictures are tested elsewhere, and take time."""
    monkeypatch.setattr("harness.study.report.Report.on_finish", lambda *_: None)
    monkeypatch.setattr("harness.study.artifacts.TrialArtifacts.on_finish", lambda *_: None)
    table().to_csv("rows.csv", index=False)

    def study(name, model, *words):
        plain = "data.path=rows.csv", "data.target=y", "search=defaults", "features=none"
        kept = [
            word for word in plain if not any(w.split("=")[0] == word.split("=")[0] for w in words)
        ]
        return run(f"name={name}", f"model={model}", *kept, *words)

    return study
