"""What a trial costs when its model does nothing: against a script, late in a study, on Dask.

    python benchmarks/coordinator.py [--trials 2100] [--no-dask]

Each command runs as its own process. Its clock and CPU time are sampled as trials reach Optuna's
database, which is the last thing that happens to them.
"""

import argparse
import os
import socket
import sqlite3
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

FOLDS = 5
IDLE_MODEL = """
from sklearn.dummy import DummyClassifier

class Idle(DummyClassifier):
    def __init__(self, a=0, b=0, c=0, d=0, e=0, f=0):
        super().__init__()
        self.a, self.b, self.c, self.d, self.e, self.f = a, b, c, d, e, f
"""
IDLE_CONFIG = "idle: {classifier: idle.Idle, needs: [raw], params: {%s}}" % ", ".join(  # noqa: UP031
    f"{name}: 0.0..1.0" for name in "abcdef"
)
SCRIPT = """
import mlflow, optuna, pandas as pd
from importlib.resources import files
from sklearn.model_selection import cross_validate
from idle import Idle

X = pd.read_csv(files("harness") / "data/tables/pima.csv")[:614]
y = X.pop("diabetes")

def objective(trial):
    params = {name: trial.suggest_float(name, 0, 1) for name in "abcdef"}
    with mlflow.start_run(nested=True):
        cv = cross_validate(Idle(**params), X, y, scoring="roc_auc", return_train_score=True)
        mlflow.log_params(params)
        mlflow.log_metrics({name: values.mean() for name, values in cv.items()})
    return cv["test_score"].mean()

mlflow.set_tracking_uri("sqlite:///mlflow.db")
study = optuna.create_study(storage="sqlite:///optuna.db", sampler=optuna.samplers.RandomSampler(0))
with mlflow.start_run():
    study.optimize(objective, n_trials=305)
"""
HARNESS = [sys.executable, "-m", "harness"]
STUDY = [*HARNESS, "data=pima", "model=idle", "features=none", "search=random", "log.trials=best"]
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


@dataclass(frozen=True)
class Sample:
    trials: int
    wall: float
    cpu: float  # with the workers'
    own_cpu: float
    megabytes: float


def watch(command: list[str], folder: Path) -> list[Sample]:
    samples = []
    with (folder / "log").open("w") as log:
        process = psutil.Popen(command, cwd=folder, stdout=log, stderr=log)
    while process.poll() is None:
        time.sleep(0.1)
        with suppress(psutil.Error, sqlite3.Error):
            cpus = [sum(p.cpu_times()[:2]) for p in (process, *process.children())]
            megabytes = process.memory_info().rss / 2**20
            samples.append(
                Sample(recorded(folder), time.monotonic(), sum(cpus), cpus[0], megabytes)
            )
    if process.returncode:
        sys.exit((folder / "log").read_text())
    return samples


def recorded(folder: Path) -> int:
    with closing(sqlite3.connect(f"file:{folder}/optuna.db?mode=ro", uri=True, timeout=0)) as db:
        return db.execute("SELECT max(trial_id) FROM trials").fetchone()[0] or 0


def per_trial(samples: list[Sample], first: int, last: int) -> Sample:
    """The milliseconds that a trial took between these two, and the memory at the end."""
    a, b = (next(s for s in samples if s.trials >= count) for count in (first, last))
    scale = 1000 / (b.trials - a.trials)
    spans = (b.wall - a.wall, b.cpu - a.cpu, b.own_cpu - a.own_cpu)
    return Sample(b.trials, *(span * scale for span in spans), b.megabytes)


def show(label: str, cost: Sample) -> None:
    print(
        f"{label:<32}{cost.wall:>9.1f}{cost.cpu:>9.1f}{cost.own_cpu:>13.1f}{cost.megabytes:>7.0f}"
    )


def time_command(label: str, command: list[str], folder: Path) -> None:
    before = os.times()
    subprocess.run(command, cwd=folder, check=True, **QUIET)
    _, _, user, system, wall = (now - then for now, then in zip(os.times(), before, strict=True))
    print(f"{label}: {wall:.1f} s, {user + system:.1f} s of CPU")


@contextmanager
def workplace() -> Iterator[Path]:
    with TemporaryDirectory() as name:
        (Path(name) / "conf/model").mkdir(parents=True)
        Path(name, "conf/model/idle.yaml").write_text(IDLE_CONFIG)
        Path(name, "idle.py").write_text(IDLE_MODEL)
        yield Path(name)


@contextmanager
def cluster() -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    dask, address = [sys.executable, "-m", "dask"], f"tcp://127.0.0.1:{port}"
    common = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    roles = [["scheduler", f"--port={port}"], *[["worker", address, "--nthreads=1"]] * 2]
    servers = [subprocess.Popen([*dask, *role, *common], **QUIET) for role in roles]
    try:
        time.sleep(2)
        yield address
    finally:
        for server in reversed(servers):
            server.terminate()
            server.wait()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2100, help="at least 400")
    parser.add_argument("--no-dask", action="store_true")
    options = parser.parse_args()
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    count, long_study = options.trials, [*STUDY, f"search.trials={options.trials}"]

    print(f"{'ms a trial':<32}{'clock':>9}{'CPU':>9}{'coordinator':>13}{'MB':>7}")
    with workplace() as folder:
        peer = per_trial(watch([sys.executable, "-c", SCRIPT], folder), 100, 300)
        show("script, trials 100-300", peer)
    with workplace() as folder:
        samples = watch(long_study, folder)
        spans = [(100, 300), (20, 220), (count - 300, count - 100)]
        ours, early, late = costs = [per_trial(samples, *span) for span in spans]
        for (first, last), cost in zip(spans, costs, strict=True):
            show(f"harness, trials {first}-{last}", cost)
        print(f"Script / harness: {peer.wall / ours.wall:.2f} (CPU {peer.cpu / ours.cpu:.2f})")
        print(f"Late / early: {late.wall / early.wall:.2f} (CPU {late.cpu / early.cpu:.2f})")
        print(f"Jobs a second of coordinator CPU, local: {1000 * FOLDS / ours.own_cpu:.0f}")
        time_command(f"The same command after {count} trials", long_study, folder)
        time_command("list", [*HARNESS, "list"], folder)
    if not options.no_dask:
        with workplace() as folder, cluster() as address:
            words = ["search.trials=200", "executor=dask", f"executor.address={address}"]
            cost = per_trial(watch([*STUDY, *words], folder), 70, 190)
            print(f"Jobs a second of coordinator CPU, Dask: {1000 * FOLDS / cost.own_cpu:.0f}")
            print(f"Jobs a second through this cluster: {1000 * FOLDS / cost.wall:.0f}")


if __name__ == "__main__":
    main()
