"""`model=auto`: its accuracy against AutoGluon and FLAML, and whether it ends on time."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from common import HARNESS, PEERS, Split, timed

KEPT = PEERS / "errors.csv"  # the peers are slow, so each is run on a table once
REQUIREMENTS = ("autogluon.tabular[lightgbm,catboost,fastai]==1.6.3", "xgboost-cpu", "flaml==2.8.0")
RUNS = {"autogluon": ("run_autogluon.py", 300, "best_quality"), "flaml": ("run_flaml.py", 60)}


def accuracy(splits: list[Split], seconds: float, environment: Path) -> Iterator[str]:
    ratios = []
    for split in splits:
        errors = {peer: _peer_error(split, peer, environment) for peer in RUNS}
        errors["the better"] = min(errors.values())
        ours = split.run_harness("data.holdout=0.2", f"search.seconds={seconds:g}")  # the default
        ratios.append({peer: ours.test_error / error for peer, error in errors.items()})
        against = ", ".join(f"{ratio:.3f} of {peer}" for peer, ratio in ratios[-1].items())
        yield f"{split.name}: {ours.test_error:.5g} in {ours.seconds:.1f} s; {against}"
    for peer in ratios[0]:
        yield f"geometric mean against {peer}: {geometric_mean(r[peer] for r in ratios):.3f}"


def _peer_error(split: Split, peer: str, environment: Path) -> float:
    kept = pd.read_csv(KEPT, index_col=["table", "peer"])
    if (split.name, peer) not in kept.index:
        python = environment / "bin/python"
        if not python.exists():
            subprocess.run([sys.executable, "-m", "venv", environment], check=True)
            subprocess.run([python, "-m", "pip", "install", "--quiet", *REQUIREMENTS], check=True)
        run = split.run_peer(python, *RUNS[peer])
        kept.loc[(split.name, peer), :] = round(run.seconds), run.test_error
        kept.to_csv(KEPT)
    return float(kept.loc[(split.name, peer), "test_error"])


def on_time() -> Iterator[str]:
    for name, table, seconds in _hard_tables():
        with TemporaryDirectory() as folder:
            table.to_csv(Path(folder, "table.csv"), index=False)
            words = "data.path=table.csv", "data.target=y", f"search.seconds={seconds}", "--json"
            run = timed(*HARNESS, *words, folder=Path(folder))
        trials = len(run.output["trials"])
        yield f"{name}: {run.seconds:.1f} s of {seconds}, {trials} trials"


def _hard_tables() -> Iterator[tuple[str, pd.DataFrame, int]]:
    random = np.random.default_rng(1)

    def numbers(rows: int, columns: int) -> pd.DataFrame:
        return pd.DataFrame(random.normal(size=(rows, columns)).round(3)).add_prefix("x")

    words = np.minimum(random.zipf(1.2, size=(5000, 1000)), 50_000)
    texts = ["word" + " word".join(row) for row in words.astype(str)]
    table = pd.DataFrame({"text": texts, "y": (words == 100).sum(axis=1) > 0})
    yield "5,000 texts of 1,000 words", table, 30
    for name, shape, seconds in (
        ("2,000 rows by 5,000 columns", (2000, 5000), 60),
        ("Two million rows by 20 columns", (2_000_000, 20), 30),
    ):
        X = numbers(*shape)
        yield name, X.assign(y=X.x0 * X.x1 + X.x2 + random.normal(size=len(X)) > 0), seconds
    y = random.integers(200, size=20_000)
    X = numbers(20_000, 20) + numbers(200, 20).to_numpy()[y]
    yield "200 classes in 20,000 rows", X.assign(y=[f"c{label}" for label in y]), 60
