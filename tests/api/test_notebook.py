"""The API in other people's processes: a real Jupyter kernel, and a Hydra app."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow
EXAMPLE = Path(__file__).parents[2] / "examples" / "notebook.ipynb"

OWN = """
import json, numpy as np, harness
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import load_iris

ORDER = 2
class Centroids(ClassifierMixin, BaseEstimator):
    def __init__(self, shrink=0.0):
        self.shrink = shrink
    def fit(self, X, y):
        self.classes_ = np.unique(y)
        self.centres_ = np.array([np.asarray(X)[y == label].mean(0) for label in self.classes_])
        return self
    def predict(self, X):
        gaps = np.asarray(X)[:, None] - self.centres_ * (1 - self.shrink)
        return self.classes_[np.linalg.norm(gaps, ORDER, axis=2).argmin(1)]

def hits(y_true, y_pred):
    return float(np.mean(np.asarray(y_true) == y_pred))

def study():
    result = harness.run(load_iris(as_frame=True).frame, "target", name="own", model=Centroids(),
        space={"shrink": [0.0, 0.5]}, metric=hits, cv=3, workers=2, quiet=True).to_dict()
    return result["study"], result["fits"]
"""


def execute(notebook, folder):
    from nbclient import NotebookClient

    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": folder}}).execute()
    return [output for cell in notebook.cells for output in cell.get("outputs", ())]


def in_a_new_kernel(folder, *cells):
    from nbformat import v4

    outputs = execute(v4.new_notebook(cells=[v4.new_code_cell(cell) for cell in cells]), folder)
    return [json.loads(line) for output in outputs for line in output["text"].splitlines()]


def test_the_example_runs(store):
    import nbformat

    outputs = execute(nbformat.read(EXAMPLE, 4), store)
    assert not [output["text"] for output in outputs if output.get("name") == "stderr"]
    shown = [output["data"] for output in outputs if "data" in output]
    assert sum("image/png" in data for data in shown) == 3
    assert sum(data.get("text/html", "").startswith("<iframe") for data in shown) == 3


def test_only_a_changed_class_starts_a_new_study(store, command):
    show = "print(json.dumps(study()))"
    first, changed = in_a_new_kernel(store, OWN, show, "ORDER = 1", show)
    assert first[0] != changed[0]
    assert first[1] > 0 < changed[1]
    assert in_a_new_kernel(store, "unrelated = 1", f"\n\n{OWN}", show) == [[first[0], 0]]

    later = (
        "import harness; from sklearn import base, datasets\n"
        "X, y = datasets.load_iris(return_X_y=True, as_frame=True)\n"
        "result = harness.load('own'); result.plot('confusion')\n"
        "assert (result.oof['target'] == y[result.oof.index]).mean() > 0.8\n"
        "assert base.clone(harness.load_model('own')).fit(X, y).score(X, y) > 0.8"
    )
    subprocess.run([sys.executable, "-c", later], check=True)
    assert command("compare", first[0], changed[0]).status == 0
    assert "hits" in command("promote", "own/2").out


def test_a_study_runs_inside_a_hydra_app(store):
    (store / "conf").mkdir()
    (store / "conf/config.yaml").write_text(
        "depth: 2\nmodel: {_target_: sklearn.tree.DecisionTreeClassifier, max_depth: '${depth}'}\n"
        "study: {data: iris, cv: {folds: 3}, store: '${hydra:runtime.cwd}', quiet: true}\n"
    )
    (store / "app.py").write_text(
        "import hydra, harness\n"
        "@hydra.main('conf', 'config', version_base='1.3')\n"
        "def main(cfg):\n"
        "    model = harness.run(model=cfg.model, **cfg.study).best_model\n"
        "    print('depth', model.predictor.estimator.get_depth(), hydra.compose('config').depth)\n"
        "main()\n"
    )
    words = [sys.executable, "app.py", "-m", "depth=1,3"]
    done = subprocess.run(words, capture_output=True, text=True)
    lines = [line for line in done.stdout.splitlines() if not line.startswith("[")]
    assert lines == ["depth 1 2", "depth 3 2"], done.stderr
    assert "INFO" not in done.stdout + done.stderr
