"""Build store.tar.xz and answers.json with the released harness, commit 1de0dde.

    PYTHONPATH=CHECKOUT_OF_1de0dde python tests/released/make_store.py

The two files stand for what users already hold. Never rebuild them with later code, and never edit
an answer to make a test pass. A later format gets a store of its own.
"""

import contextlib
import io
import json
import multiprocessing
import os
import pickletools
import re
import shutil
import socket
import sqlite3
import sys
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import yaml

HERE = Path(__file__).resolve().parent
STORE = Path("/tmp/store")  # MLflow records this path
ROWS, FRESH_ROWS, NEW_ROWS = 240, 120, 12

OWN_STEPS = """\
import pandas as pd


class Ratio:
    def __init__(self, floor=1):
        self.floor = floor

    def fit(self, X, y=None):
        self.fills_ = X.median()
        return self

    def transform(self, X):
        X = X.fillna(self.fills_)
        return pd.DataFrame({"ratio": X.iloc[:, 0] / X.iloc[:, 1].clip(lower=self.floor)})


class Clip:
    def fit(self, X, y=None):
        self.low_, self.high_ = X.quantile(0.05), X.quantile(0.95)
        return self

    def transform(self, X):
        return X.clip(self.low_, self.high_, axis=1)
"""

# The `features` of the experiment files, by name.
FEATURES = {
    "steps": {
        "per_visit": {"step": "derive", "expression": "income / (visits + 1)"},
        "number": {"step": "extract", "columns": "town", "pattern": r"(\d+)", "numeric": True},
        "drop": {"step": "drop", "columns": ["seen"]},
        "map": {"step": "map", "columns": "plan", "values": {"basic": "low"}},
        "rare": {"step": "rare", "columns": "town", "min_count": 3},
        "fill": {"step": "impute", "columns": "age", "by": "plan", "flag": True},
        "bins": {"step": "bins", "columns": "age", "bins": 4, "by": "count"},
        "box_cox": {"step": "box_cox", "columns": "income", "shift": 1},
        "ordinal": {"step": "ordinal", "columns": "plan", "order": ["low", "plus", "pro"]},
        "one_hot": {"step": "one_hot", "columns": ["extra", "active"], "drop": "if_binary"},
        "means": {"step": "target_encode", "columns": "town"},
        "robust": {"step": "robust_scale", "columns": ["share", "visits"]},
        "tfidf": {"step": "tfidf", "columns": "comment"},
        "select": {"step": "select_k_best", "k": 30},
    },
    "matrix": {
        "keep": {"step": "keep", "columns": ["age", "income", "visits", "plan", "comment"]},
        "words": {"step": "bag_of_words", "columns": "comment", "max_features": 8},
        "select": {"step": "select_k_best", "score_func": "mutual_info", "k": 8},
        "pca": {"step": "pca", "n_components": 4},
    },
    "formula": {
        "design": {"step": "formula", "formula": "scale(age) + C(plan) * visits + log(income)"}
    },
    "own": {
        "ratio": {"step": "released_steps.Ratio", "columns": ["income", "age"], "floor": 20},
        "auto": {"step": "auto"},
        "clip": {"step": "released_steps.Clip"},
    },
}
EXPERIMENTS = {name: {"features": steps} for name, steps in FEATURES.items()} | {
    "class_rules": {
        "model": {
            "rules": {
                "params": {
                    "rules": [
                        {"when": "plan == 'basic' and visits < 6", "then": "yes"},
                        {"when": "age > 60", "then": "yes"},
                    ],
                    "otherwise": "no",
                }
            }
        }
    },
    "number_rules": {
        "model": {"rules": {"params": {"rules": [{"when": "visits > 5", "then": 90}]}}}
    },
}

XGB = "model=xgb model.xgb.params.n_estimators=40 model.xgb.params.early_stopping_rounds=3"
# Each study's name, table and settings. Those that name no search try the model's defaults.
STUDIES = [
    ("churn", "churn", "model=dummy"),
    ("churn", "churn", "model=logistic"),
    ("churn", "churn", "model=tree search=random search.trials=3"),
    ("auto", "churn", "model=auto search=tpe search.trials=3 search.race=false"),
    ("cutoff", "churn", "model=svm model.svm.calibrate=sigmoid threshold=0.2 resample=smote"),
    ("steps", "churn", "experiment=steps model=logistic"),
    ("own", "churn", "experiment=own model=lda"),
    ("class_rules", "churn", "experiment=class_rules model=rules"),
    ("stack", "tier", "model=[logistic,tree] ensemble=stack"),
    ("vote", "tier", "experiment=matrix model=[ridge,knn,gaussian_nb] ensemble=vote_hard"),
    ("rare_class", "grade", f"{XGB} refit=folds cv=kfold"),
    ("logged", "spend", "model=svm data.transform=log refit=all"),
    ("formula", "spend", "experiment=formula features=none model=ridge"),
    ("number_rules", "spend", "experiment=number_rules model=rules"),
    ("timed", "spend", f"{XGB} data.time=joined"),
    (
        "grouped",
        "spend",
        "model=[rf,linear] model.rf.params.n_estimators=5 ensemble=vote_soft data.group=town",
    ),
]
COMPARISONS = [
    "compare churn",
    "compare churn/1 churn@champion churn@challenger",
    "compare churn:0 auto:1",
    "compare auto cutoff steps own class_rules",
    "compare stack vote",
    "compare formula number_rules",
]
# In order, on a store in which churn/2 has been promoted over churn/1.
PROMOTIONS = [
    "promote churn",
    "rollback churn",
    "promote churn/2",
    "rollback churn",
    "promote churn/2 data.path=churn_fresh.csv",
    "promote cutoff to=churn",
    "promote own to=class_rules",
    "promote stack to=vote",
    "promote formula to=number_rules",
    "promote logged to=formula data.path=spend_fresh.csv",
    "promote auto to=churn force=true",
    "list",
    "rollback churn",
]
# Wording may improve, and these others depend on the time zone or the folder.
UNRECORDED = {"reason", "remarks", "report", "started", "at", "data", "note"}


def write_tables():
    rng, n = np.random.default_rng(0), ROWS + FRESH_ROWS + NEW_ROWS
    age, visits = rng.integers(18, 80, n), rng.poisson(5, n)
    income, share = rng.lognormal(8, 0.5, n), rng.uniform(0, 100, n)
    plan, angry = rng.choice(["basic", "plus", "pro"], n), rng.random(n) < 0.4
    joined = pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.permutation(n) * 2, unit="D")
    seen = pd.Timestamp("2023-01-01", tz="UTC") + pd.to_timedelta(rng.integers(0, 8000, n), "h")
    common = "the service was my order and delivery today café with team price".split()  # noqa: SIM905
    moods = [["great", "quick", "friendly", "thanks"], ["awful", "slow", "broken", "refund"]]
    table = pd.DataFrame(
        {
            "customer_id": [f"C{number:04}" for number in range(n)],
            "age": pd.Series(age, dtype="Int64").mask(np.arange(n) % 11 == 0),
            "income": [f"${value:,.2f}" for value in income],
            "share": [f"{value:.1f}%" for value in share],
            " weight ": [f"{value:.2f}".replace(".", ",") for value in rng.normal(70, 9, n)],
            "visits": visits,
            "plan": plan,
            "extra": rng.choice(["None", "phone", "tv", ""], n),
            "town": [f"town {number}" for number in rng.integers(0, 45, n)],
            "active": rng.random(n) < 0.5,
            "joined": joined.strftime("%d/%m/%Y"),
            "seen": [moment.isoformat() for moment in seen.tz_convert("Europe/Paris")],
            "comment": [
                " ".join([*rng.choice(common, 7), *rng.choice(moods[int(one)], 2)]) for one in angry
            ],
        }
    )
    table.loc[n - 1, ["town", "extra", "comment"]] = ["town 99", "radio", ""]  # never seen
    risk = (age - 50) / 15 - (visits - 5) / 2 + 1.5 * (plan == "basic") + 1.5 * angry
    risk += rng.normal(0, 1, n)
    targets = {
        "churn": np.where(risk > 1.8, "yes", "no"),
        "tier": np.array(["gold", "silver", "très bas"])[np.digitize(risk, [0.3, 2])],
        "grade": np.array([10, 30, 40])[np.digitize(risk, [0.3, 2])],
        "spend": np.exp(3 + visits / 6 + (plan == "pro") / 2 + rng.normal(0, 0.2, n)).round(2),
    }
    targets["grade"][5] = 20  # one fold trains without it, which leaves a gap in XGBoost's classes
    for name, values in targets.items():
        labelled = table.assign(**{name: values})
        labelled[:ROWS].to_csv(f"{name}.csv", index=False)
        labelled[ROWS:-NEW_ROWS].to_csv(f"{name}_fresh.csv", index=False)
    table[-NEW_ROWS:].to_csv("new.csv", index=False)


def run(command, allowed=(0,)):
    from harness.cli.main import main

    print(command, file=sys.stderr)
    with contextlib.redirect_stdout(io.StringIO()) as out:
        status = main([*command.split(), "--json"])
    assert status in allowed, command
    return status, json.loads(out.getvalue())


def build():
    socket.gethostname = lambda: "somewhere"  # a study's run names who held it
    sys.argv[0] = "harness"
    write_tables()
    Path("released_steps.py").write_text(OWN_STEPS)
    Path("experiments").mkdir()
    for name, settings in EXPERIMENTS.items():
        Path("experiments", f"{name}.yaml").write_text(yaml.safe_dump(settings, sort_keys=False))
    for number, (name, table, settings) in enumerate(STUDIES):
        search = "" if "search=" in settings else "search=defaults"
        run(
            f"name={name} data.path={table}.csv data.target={table} {search} {settings} "
            "cv.folds=3 log.trials=best workers=1"
        )
        if number == 1:
            run("promote churn")


def pack(archive):
    """Pages and pictures are left out: they are most of the size, and `report` draws them again."""

    def neutral(member):
        member.uid = member.gid = member.mtime = 0
        member.uname = member.gname = ""
        return member

    for database in Path().rglob("*.db"):
        with contextlib.closing(sqlite3.connect(database)) as db:
            busy, *_ = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        assert not busy, database
    files = [path for path in Path().rglob("*") if path.is_file()]
    with tarfile.open(archive, "w:xz", preset=9) as tar:
        for path in sorted(files, key=lambda path: (path.suffix, path.name, path)):
            if path.suffix not in (".html", ".png", ".pyc", ".db-wal", ".db-shm"):
                tar.add(path, filter=neutral)


def pickled_names():
    """The names from harness that the store's pickles refer to."""
    names = set()
    for path in (*Path().rglob("*.pkl"), *Path().rglob("*.model")):
        file = io.BytesIO(content := path.read_bytes())
        while file.tell() < len(content):  # a model is two pickles: its format, and itself
            pushed, memo = [None], []
            for code, argument, _ in pickletools.genops(file):
                if code.name == "MEMOIZE":
                    memo.append(pushed[-1])
                elif code.name != "FRAME":
                    if code.name == "STACK_GLOBAL" and pushed[-2].startswith("harness"):
                        names.add(".".join(pushed[-2:]))
                    pushed.append(memo[argument] if code.name.endswith("BINGET") else argument)
    return sorted(names)


def recorded(value):
    if isinstance(value, dict):
        return {key: recorded(item) for key, item in value.items() if key not in UNRECORDED}
    return [recorded(item) for item in value] if isinstance(value, list) else value


def answer(command):
    status, printed = run(command, allowed=(0, 3))
    return {"command": command, "status": status, "json": recorded(printed)}


def report_of(study):
    _, printed = run(f"report {study['study']}")
    page = Path(printed["report"]).read_text()
    headlines = re.findall(r"<dd><b>(-?[\d.,]+)</b>", page)
    assert headlines, study
    return {
        "name": study["name"],
        "study": study["study"],
        "scores": headlines,
        "panels": page.count("<figure"),
        "notes": printed["notes"],
    }


def record():
    import mlflow

    answers = {"pickled": pickled_names(), "list": answer("list"), "predict": {}, "mlflow": {}}
    listing = answers["list"]["json"]
    mlflow.set_tracking_uri(f"sqlite:///{Path('mlflow.db').resolve()}")
    versions = [f"{version['name']}/{version['version']}" for version in listing["versions"]]
    for model in (*versions, "churn@champion", "churn@challenger"):
        served = mlflow.pyfunc.load_model(f"models:/{model}").predict(pd.read_csv("new.csv"))
        answers["mlflow"][model] = served.to_dict("list")
        probabilities = f"probabilities={str(served.shape[1] > 1).lower()}"
        run(command := f"predict model={model} input=new.csv output=out.csv {probabilities}")
        written = pd.read_csv("out.csv").to_dict("list")
        answers["predict"][model] = {"command": command, "columns": written}
    cut = pd.DataFrame(answers["mlflow"]["cutoff/1"])
    assert ((cut["p_yes"] > 0.5) != (cut["churn"] == "yes")).any(), "the cutoff moves no label"
    answers["compare"] = [answer(command) for command in COMPARISONS]
    answers["report"] = [report_of(study) for study in listing["studies"]]
    answers["promote"] = [answer(command) for command in PROMOTIONS]
    return answers


def main():
    os.environ.update(MLFLOW_DISABLE_TELEMETRY="true", LOGNAME="someone", OMP_NUM_THREADS="1")
    STORE.mkdir()
    try:
        with contextlib.chdir(STORE):
            # Apart, because MLflow would remember where each run's artifacts were.
            (builder := multiprocessing.Process(target=build)).start()
            builder.join()
            assert builder.exitcode == 0
            pack(HERE / "store.tar.xz")
    finally:
        shutil.rmtree(STORE)
    with TemporaryDirectory() as folder, contextlib.chdir(folder):
        with tarfile.open(HERE / "store.tar.xz") as tar:
            tar.extractall(filter="data")
        answers = record()
    (HERE / "answers.json").write_text(json.dumps(answers, indent=1) + "\n")


if __name__ == "__main__":
    main()
