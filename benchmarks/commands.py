"""What commands cost beyond the work that they must do."""

import pickle
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from common import HARNESS, PEERS, Timed, timed
from sklearn.datasets import make_classification
from xgboost import XGBClassifier

REPEATS = 5
ONE_XGBOOST = (
    "data.path=train.csv",
    "data.target=y",
    "model=xgboost.XGBClassifier",
    "log.trials=best",
)
BARE_FITS = """
import pandas as pd, sklearn.model_selection as selection, xgboost
table = pd.read_csv("train.csv", engine="pyarrow")
selection.cross_validate(xgboost.XGBClassifier(), table.drop(columns="y"), table["y"], n_jobs=-1)
"""


def startup() -> Iterator[str]:
    with TemporaryDirectory() as name:
        store = Path(name)
        timed(*HARNESS, "experiment=iris_svm", folder=store)
        peer = _quickest(sys.executable, "-c", "import mlflow", folder=store).seconds
        for words, status in ((["--help"], 0), (["search.trails=3"], 2), (["list"], 0)):
            seconds = _quickest(*HARNESS, *words, folder=store, status=status).seconds
            yield f"{words[0]}: {seconds:.2f} s, {seconds / peer:.2f} of importing MLflow"


def predict() -> Iterator[str]:
    with TemporaryDirectory() as name:
        folder, table = Path(name), _table(2_000_000)
        train = table[:5000]
        train.to_csv(folder / "train.csv", index=False)
        timed(*HARNESS, *ONE_XGBOOST, "data.holdout=0", folder=folder)
        bare = XGBClassifier().fit(train.drop(columns="y").to_numpy(), train["y"])
        (folder / "estimator.pkl").write_bytes(pickle.dumps(bare))
        for rows in (1_000_000, 2_000_000):
            table[:rows].drop(columns="y").to_csv(folder / "new.csv", index=False)
            peer = _quickest(sys.executable, PEERS / "bare_predict.py", folder=folder)
            words = ("predict", "model=train", "input=new.csv", "output=out.csv")
            ours = _quickest(*HARNESS, *words, folder=folder)
            yield (
                f"{rows:,} rows: {ours.seconds:.1f} s and {ours.peak_mb:.0f} MB against "
                f"{peer.seconds:.1f} s and {peer.peak_mb:.0f} MB, {ours.seconds / peer.seconds:.2f}"
            )


def scaling() -> Iterator[str]:
    for rows in (100_000, 1_000_000):
        with TemporaryDirectory() as name:
            folder, table = Path(name), _table(rows)
            table.to_csv(folder / "train.csv", index=False)
            peer = timed(sys.executable, "-c", BARE_FITS, folder=folder)
            ours = timed(*HARNESS, *ONE_XGBOOST, folder=folder)
        yield (
            f"{rows:,} rows ({table.memory_usage().sum() / 2**20:.0f} MB): a whole study "
            f"{ours.seconds:.1f} s, {ours.peak_mb:.0f} MB and {ours.worker_mb:.0f} MB a worker; "
            f"bare folds {peer.seconds:.1f} s and {peer.worker_mb:.0f} MB a worker"
        )


def _quickest(*command: object, folder: Path, status: int = 0) -> Timed:
    runs = (timed(*command, folder=folder, status=status) for _ in range(REPEATS))
    return min(runs, key=lambda run: run.seconds)


def _table(rows: int) -> pd.DataFrame:
    X, y = make_classification(rows, 20, n_informative=8, random_state=0)
    return pd.DataFrame(X.round(4)).add_prefix("x").assign(y=y)
