"""Measure `evaluate`, `interval=`, `explain=` and `retrain`: their error rates, and their time.

    python benchmarks/after_training.py rates FOLDER   false alarms; coverage and width beside MAPIE
    python benchmarks/after_training.py time ROWS      each command beside plain `predict`

FOLDER holds CSV files whose last column is the target. `rates` needs `pip install mapie`.
Names after ROWS choose among the commands.
"""

import json
import sys
import warnings
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from common import HARNESS, timed
from sklearn.base import clone

from harness.api.searching import InThisProcess
from harness.commands.evaluate import evaluate_model
from harness.config.compose import compose_experiment
from harness.search.study import Study
from harness.settings.prediction import EvaluateSettings
from harness.storage.ledger import Ledger
from harness.study.optimize import optimize
from harness.study.run import load_problem

LEVEL, SEEDS, DRAWS = 0.9, 8, 5
TRAINING_ROWS, TEST_ROWS, DRAWN_ROWS = 1000, 2000, 500
NEW_ROWS = ("model=train", "input=new.csv")
COMMANDS = {
    "predict": ("predict", *NEW_ROWS),
    "interval": ("predict", *NEW_ROWS, "interval=0.9"),
    "evaluate": ("evaluate", *NEW_ROWS, "by=region"),
    "explain": ("predict", *NEW_ROWS, "explain=3"),
    "retrain": ("retrain", "train", "data.path=new.csv"),
}


def study_of(rows: pd.DataFrame, model: str, seed: int) -> Study:
    words = f"data.target={rows.columns[-1]}", f"model={model}", "search=defaults", f"seed={seed}"
    problem, experiment = load_problem(compose_experiment([*words, "data.detect=[]"]), rows)
    with TemporaryDirectory() as folder, closing(Ledger(Path(folder))) as ledger:
        return optimize(problem, experiment, ledger, InThisProcess())


def against_mapie(study: Study, test: pd.DataFrame) -> dict[str, float]:
    """Compare with MAPIE's five-fold cross-conformal method, on the same estimator and inputs."""
    from mapie.classification import CrossConformalClassifier
    from mapie.regression import CrossConformalRegressor

    model, problem = study.served, study.problem
    fitted, X = model.predictor, model.schema.conform(test)
    inputs, new = (fitted.transformer.transform(rows) for rows in (problem.X, X))
    said, y = model.answer(test, interval=LEVEL), test.iloc[:, -1].to_numpy()
    estimator = clone(getattr(fitted.estimator, "regressor_", fitted.estimator))
    if model.target.classes:
        peer = CrossConformalClassifier(estimator, LEVEL, cv=5, random_state=0)
        theirs = peer.fit_conformalize(inputs, problem.y).predict_set(new)[1][:, :, 0]
        ours, coded = said["set"].map(json.loads), model.target.encode(test.iloc[:, -1])
        covered = [label in labels for label, labels in zip(y, ours, strict=True)]
        width, peer_width = ours.map(len).mean(), theirs.sum(axis=1).mean()
        peer_covered = theirs[np.arange(len(y)), coded]
    else:
        peer = CrossConformalRegressor(estimator, LEVEL, cv=5, random_state=0)
        low, high = peer.fit_conformalize(inputs, problem.y).predict_interval(new)[1][:, :, 0].T
        covered, peer_covered = (said.low <= y) & (y <= said.high), (low <= y) & (y <= high)
        width, peer_width = (said.high - said.low).mean(), (high - low).mean()
    return {
        "coverage": np.mean(covered),
        "MAPIE's": peer_covered.mean(),
        "width ratio": width / peer_width,
    }


def false_alarms(study: Study, rest: pd.DataFrame, seed: int) -> dict[str, float]:
    """Evaluate on new rows of the same table, by segments that are dealt at random."""
    random, alarms = np.random.default_rng(seed), []
    settings = EvaluateSettings(model="", input="", by=("dealt",))
    for _ in range(DRAWS):
        rows = rest.sample(min(DRAWN_ROWS, len(rest)), random_state=random)
        rows = rows.assign(dealt=random.choice(6, len(rows), p=np.arange(1, 7) / 21))
        found = evaluate_model(study.served, settings, rows)
        worse, drifted = any(s.worse for s in found.segments), any(d.drifted for d in found.drift)
        alarms.append((found.holds is False, worse, drifted))
    return dict(zip(("broken", "worse", "drifted"), np.mean(alarms, axis=0), strict=True))


def rates(folder: Path) -> None:
    found = {}
    for file in sorted(folder.glob("*.csv")):
        table = pd.read_csv(file)
        for seed in range(SEEDS):
            rows = table.sample(frac=1, random_state=seed).reset_index(drop=True)
            train, rest = rows[:TRAINING_ROWS], rows[TRAINING_ROWS:]
            study = study_of(train, ("logistic", "xgb")[seed % 2], seed)
            measured = against_mapie(study, rest[:TEST_ROWS]) | false_alarms(study, rest, seed)
            found[study.problem.target.task, file.stem, seed] = measured
    results = pd.DataFrame(found).T
    print(
        results.groupby(level=[0, 1]).mean().round(3).to_string(), results.mean().round(3), sep="\n"
    )
    print(f"{len(results)} studies, {len(results) * DRAWS} evaluations")


def made_up(rows: int, seed: int) -> pd.DataFrame:
    """Return 19 numbers, a region, and a target whose noise depends on one of them."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(rows, 19)).round(4)).add_prefix("x")
    noise = np.exp(table.x3 / 2) * random.normal(size=rows)
    y = table.x0 + table.x1 * table.x2 + table.iloc[:, 4:].sum(axis=1) / 5 + noise
    return table.assign(region=random.choice(list("NESW"), rows), y=y.round(4))


def times(rows: int, names: list[str]) -> None:
    """Print median seconds. Each turn has rows of its own, so that it reuses no earlier work."""
    turns = []
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        made_up(2000, 0).to_csv(folder / "train.csv", index=False)
        study = "data.path=train.csv", "data.target=y", "model=xgb", "search=defaults"
        timed(*HARNESS, *study, folder=folder)
        for turn in range(5 if rows <= 10_000 else 1):
            made_up(rows, 1 + turn).to_csv(folder / "new.csv", index=False)
            chosen = {name: COMMANDS[name] for name in ("predict", *names)}
            turns.append({k: timed(*HARNESS, *w, folder=folder).seconds for k, w in chosen.items()})
    seconds = pd.DataFrame(turns).median()
    for name, taken in seconds.items():
        print(f"{name:<9}{taken:7.2f} s{taken / seconds['predict']:7.2f} times predict")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    what, argument, *names = sys.argv[1:]
    rates(Path(argument)) if what == "rates" else times(int(argument), names or list(COMMANDS))
