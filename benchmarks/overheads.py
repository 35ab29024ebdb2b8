"""What harness adds to the fits that a user asked for."""

import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import optuna
import pandas as pd
from common import HARNESS, Split, timed

optuna.logging.set_verbosity(optuna.logging.ERROR)

ROWS = 20_000
REPEATS = 3
SEARCH = """
from sklearn.datasets import make_classification
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.svm import SVC
from {module} import {search} as Search
X, y = make_classification({rows}, 20, n_informative=8, flip_y=0.1, random_state=0)
Search({arguments}).fit(X, y)
"""
SEARCHES = {"sklearn.model_selection": "GridSearchCV", "harness": "HarnessSearchCV"}
SVM = "SVC(), {'C': [0.1, 1, 10], 'gamma': [0.003, 0.01, 0.03, 0.1]}"
BOOSTER = (
    "HistGradientBoostingClassifier(random_state=0), "
    "{'max_depth': [3, 6, 9], 'learning_rate': [0.03, 0.1], 'min_samples_leaf': [5, 50]}"
)
GRIDS = {
    "12 SVMs, 1,000 rows, both cores": (1000, f"{SVM}, n_jobs=-1"),
    "12 SVMs, 2,500 rows, one core": (2500, SVM),
    "12 boosters, 40,000 rows, both cores": (40_000, f"{BOOSTER}, n_jobs=-1"),
}


def after_search(splits: list[Split]) -> Iterator[str]:
    """Time what follows three trials: first the baseline and the winner's fits, then the rest."""
    from mlflow import MlflowClient  # after `common` has turned its telemetry off

    for split in splits:
        table = pd.concat(pd.read_csv(split.folder / f"{part}.csv") for part in ("train", "test"))
        if len(table) < ROWS:
            continue
        with TemporaryDirectory() as name:
            folder = Path(name)
            table[:ROWS].to_csv(folder / "table.csv", index=False)
            data = ("data.path=table.csv", f"data.target={split.target}")
            run = timed(*HARNESS, *data, "model=xgb", "search.trials=3", "--json", folder=folder)
            trials = optuna.load_study(study_name=None, storage=run.output["storage"]).trials
            winner = MlflowClient(f"sqlite:///{folder / 'mlflow.db'}").get_logged_model(
                run.output["best"]["model_uri"].removeprefix("models:/")
            )
        end = run.started + run.seconds
        searched = end - trials[-1].datetime_complete.timestamp()
        assessed = end - winner.creation_timestamp / 1000  # the first thing to be logged
        yield (
            f"{split.name}, {run.seconds:.1f} s: curves, models and report "
            f"{assessed / run.seconds:.0%}; all after the search {searched / run.seconds:.0%}"
        )


def search_cv() -> Iterator[str]:
    """Time HarnessSearchCV, which tracks its trials, on grids with nothing to share or race."""
    for label, (rows, arguments) in GRIDS.items():
        scripts = [
            SEARCH.format(module=module, search=search, rows=rows, arguments=arguments)
            for module, search in SEARCHES.items()
        ]
        runs = [[timed(sys.executable, "-c", s).seconds for s in scripts] for _ in range(REPEATS)]
        peer, ours = map(min, zip(*runs, strict=True))
        yield (
            f"{label}: {ours:.1f} s against {peer:.1f} s, "
            f"{ours / peer:.2f} of its time, {ours - peer:+.1f} s"
        )
