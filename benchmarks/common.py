"""Timing whole processes, and the tables that they work on."""

import json
import math
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
import psutil
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error
from sklearn.model_selection import train_test_split

PEERS = Path(__file__).parent / "peers"
HARNESS = (sys.executable, "-m", "harness")
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
ENVIRONMENT = dict(os.environ)


@dataclass(frozen=True)
class Timed:
    seconds: float
    peak_mb: float  # of the command's own process
    worker_mb: float  # of the largest that it started
    output: Any  # the last line printed, read as JSON if it is an object
    started: float


def timed(*command: object, folder: Path | None = None, status: int = 0) -> Timed:
    """Run a command in `folder`, or in a new empty one."""
    with TemporaryDirectory() as scratch, Path(scratch, "log").open("w+") as log:
        started, peaks = time.time(), (0.0, 0.0)
        process = psutil.Popen(
            list(map(str, command)), cwd=folder or scratch, env=ENVIRONMENT, stdout=log, stderr=log
        )
        with ThreadPoolExecutor(1) as thread:  # a wait with a timeout polls, and ends late
            end = thread.submit(process.wait)
            while not wait([end], 0.25).done:
                peaks = tuple(map(max, peaks, _megabytes(process)))
        seconds, exited = time.time() - started, end.result()
        log.seek(0)
        lines = log.read().splitlines()
    if exited != status:
        raise RuntimeError(f"{command} exited with {exited}:\n" + "\n".join(lines[-20:]))
    objects = [line for line in lines if line.startswith('{"')]
    return Timed(seconds, *peaks, json.loads(objects[-1]) if objects else None, started)


def _megabytes(process: psutil.Process) -> tuple[float, float]:
    try:
        own, *others = (p.memory_info().rss / 2**20 for p in (process, *process.children()))
    except psutil.Error:  # one of them has just ended
        return 0, 0
    return own, max(others, default=0)


@dataclass(frozen=True)
class Entrant:
    seconds: float
    test_error: float
    score: float = math.nan  # the best CV score


@dataclass(frozen=True)
class Split:
    """A table as train.csv and test.csv in `folder`: 25% for testing, stratified for classes."""

    name: str
    folder: Path
    target: str
    task: str

    @classmethod
    def of(cls, file: Path, target: str | None, folder: Path) -> "Split":
        frame = pd.read_csv(file)
        y = frame[target := target or frame.columns[-1]]
        amounts = y.dtype.kind in "fi" and y.nunique() > 20
        task = "regression" if amounts else "binary" if y.nunique() == 2 else "multiclass"
        parts = train_test_split(
            frame, test_size=0.25, random_state=0, stratify=None if amounts else y
        )
        folder.mkdir(parents=True)
        for name, part in zip(("train", "test"), parts, strict=True):
            part.to_csv(folder / f"{name}.csv", index=False)
        return cls(file.stem, folder, target, task)

    @property
    def words(self) -> list[str]:
        """The settings that make harness train on all of train.csv."""
        table = self.folder / "train.csv"
        return [f"data.path={table}", f"data.target={self.target}", "data.holdout=0"]

    def test_error(self, answers: pd.DataFrame) -> float:
        """1 - AUC, log loss or RMSE, of answers laid out as `harness predict` writes them."""
        y = pd.read_csv(self.folder / "test.csv")[self.target]
        if self.task == "regression":
            return float(root_mean_squared_error(y, answers[self.target]))
        probabilities = answers[[f"p_{label}" for label in sorted(y.unique())]].to_numpy()
        if self.task == "binary":
            return 1 - float(roc_auc_score(y, probabilities[:, 1]))
        return float(log_loss(y, probabilities / probabilities.sum(axis=1, keepdims=True)))

    def as_error(self, score: float) -> float:
        return 1 - score if self.task == "binary" else -score

    def run_harness(self, *words: str) -> Entrant:
        """A study in a new store."""
        with TemporaryDirectory() as name:
            store = Path(name)
            study = timed(*HARNESS, *self.words, *words, "--json", folder=store)
            model, test = study.output["best"]["model_uri"], self.folder / "test.csv"
            extra = ["probabilities=true"] * (self.task != "regression")
            predict = ["predict", f"model={model}", f"input={test}", "output=out.csv", *extra]
            timed(*HARNESS, *predict, folder=store)
            error = self.test_error(pd.read_csv(store / "out.csv"))
            return Entrant(study.seconds, error, study.output["best"]["score"])

    def run_peer(self, python: object, script: str, *arguments: object) -> Entrant:
        peer = timed(python, PEERS / script, self.folder, self.target, self.task, *arguments)
        error = self.test_error(pd.read_csv(self.folder / "answers.csv"))
        return Entrant(peer.seconds, error, peer.output["score"] if peer.output else math.nan)
