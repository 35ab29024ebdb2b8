import subprocess
import sys

import pytest
from sklearn.datasets import load_wine

import harness


def test_an_experiment_gives_what_the_command_line_gives(cli):
    result = harness.run("iris_svm", overrides=["log.trials=best"], quiet=True)
    printed = cli("experiment=iris_svm", "log.trials=best", "--json").json
    assert [trial.score for trial in result.trials] == [t["score"] for t in printed["trials"]]
    assert result.leaderboard["score"].iloc[0] == result.best_score == printed["best"]["score"]
    assert printed["fits"] == 0
    assert result.report.exists()
    assert "iris_svm" in result._repr_html_()


def test_a_data_frame_is_left_as_it_was(store):
    frame = load_wine(as_frame=True).frame
    before = frame.copy()
    words = ["model=logistic", "search.trials=2", "log.trials=best"]
    result = harness.run(frame, "target", overrides=words, quiet=True)
    assert (result.best_model.predict(frame) == frame["target"]).mean() > 0.9
    assert frame.equals(before)
    with pytest.raises(harness.DataError, match="'target'"):
        harness.run(frame, "traget")


def test_importing_loads_no_library_and_changes_no_state():
    script = (
        "import os, sys, warnings; before = dict(os.environ), list(warnings.filters), sys.path[:]\n"
        "import harness\n"
        "assert before == (dict(os.environ), warnings.filters, sys.path)\n"
        "assert not {'numpy', 'mlflow', 'optuna', 'hydra'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
