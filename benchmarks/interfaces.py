"""Every command, every Python function and serving, on a small and a large generated table."""

import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from urllib.request import ProxyHandler, Request, build_opener

import numpy as np
import pandas as pd
import psutil
from common import ENVIRONMENT, HARNESS, timed

SIZES = (1000, 50_000)
TABLE = ("data.path=shop.csv", "data.target=left")
# A quick model, so that what harness adds to the fits shows.
QUICK = (
    "model=logistic",
    "model.logistic.params.C=1e-7..1.0@log",
    "search.trials=6",
    "cv.folds=3",
    "log.trials=best",
)
LINEAR = (*TABLE, *QUICK)
PLAN = {
    "tables": {"shop": TABLE},
    "methods": {"linear": ["model=logistic"], "bayes": ["model=gaussian_nb"]},
    "seeds": [0],
    "common": ["search=defaults", "cv.folds=3"],
}
NEW_ROWS = ("model=shop", "input=new.csv")
LOCAL = build_opener(ProxyHandler({}))


def every_interface(sizes: Iterable[int] = SIZES) -> Iterator[str]:
    for rows in sizes:
        with TemporaryDirectory() as name:
            folder, table = Path(name), _table(rows, seed=0)
            table.to_csv(folder / "shop.csv", index=False)
            _table(rows, seed=1).to_csv(folder / "new.csv", index=False)
            (folder / "plan.yaml").write_text(json.dumps(PLAN))
            for label, seconds in chain(
                _commands(folder), _python(folder), _servers(folder, table)
            ):
                yield f"{rows:,} rows, {label}: {seconds:.3g} s"


def _commands(folder: Path) -> Iterator[tuple[str, float]]:
    study = timed(*HARNESS, *LINEAR, "--json", folder=folder)
    yield "a study", study.seconds
    stopped = next(trial for trial in study.output["trials"] if trial["state"] == "stopped")
    commands = {
        "the same again": LINEAR,
        "complete": ("complete", "shop", f"trial={stopped['number']}"),
        "reproduce": ("reproduce", "shop"),
        "audit": ("audit", *LINEAR),
        "duel": ("duel", *LINEAR, "seeds=2"),
        "explore": ("explore", *TABLE),
        "benchmark": ("benchmark", "plan.yaml"),
        "model=auto for 10 s": (*TABLE, "search.seconds=10", "cv.folds=3"),
        "report": ("report", "shop"),
        "compare": ("compare", "shop", study.output["study"]),
        "promote": ("promote", "shop", "margin=-0.1"),
        "predict": ("predict", *NEW_ROWS),
        "evaluate": ("evaluate", *NEW_ROWS, "by=town"),
        "retrain": ("retrain", "shop", "data.path=new.csv"),
        "rollback": ("rollback", "shop"),
        "list": ("list",),
    }
    for label, words in commands.items():
        yield label, timed(*HARNESS, *words, folder=folder).seconds


def _python(folder: Path) -> Iterator[tuple[str, float]]:
    store = folder / "python"  # of its own, so that no command's fits are reused
    store.mkdir()
    called = timed(sys.executable, Path(__file__).with_name("functions.py"), *QUICK, folder=store)
    yield from ((f"in Python, {name}", seconds) for name, seconds in called.output.items())


def _servers(folder: Path, table: pd.DataFrame) -> Iterator[tuple[str, float]]:
    url, port = _free_address()
    with _serving([*HARNESS, "ui", f"mlflow_port={port}"], folder, f"{url}/health") as seconds:
        yield "ui", seconds
    for version, label in ((1, "one model"), (2, "model=auto")):
        url, port = _free_address()
        words = f"models serve -m models:/shop/{version} --env-manager local -h 127.0.0.1 -p {port}"
        command = [sys.executable, "-m", "mlflow", *words.split()]
        with _serving(command, folder, f"{url}/ping") as seconds:
            yield f"serving {label}, start", seconds
            for count in (1, 1000):
                rows = table.drop(columns="left")[:count]
                yield f"serving {label}, {count} a request", _latency(f"{url}/invocations", rows)


def _latency(url: str, rows: pd.DataFrame) -> float:
    body = json.dumps({"dataframe_records": json.loads(rows.to_json(orient="records"))}).encode()
    request, seconds = Request(url, body, {"Content-Type": "application/json"}), []
    for _ in range(15):
        started = time.perf_counter()
        LOCAL.open(request).read()
        seconds.append(time.perf_counter() - started)
    return median(seconds)


def _free_address() -> tuple[str, int]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    return f"http://127.0.0.1:{port}", port


@contextmanager
def _serving(command: list[str], folder: Path, ready: str) -> Iterator[float]:
    """Yield how long the server took to answer."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = ENVIRONMENT | {"PATH": path, "MLFLOW_TRACKING_URI": "sqlite:///mlflow.db"}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    started, server = (
        time.perf_counter(),
        psutil.Popen(command, cwd=folder, env=environment, **quiet),
    )
    try:
        while not _answers(ready):
            if server.poll() is not None:
                raise RuntimeError(f"{command} ended before it answered")
            time.sleep(0.05)
        yield time.perf_counter() - started
    finally:
        family = [server, *server.children(recursive=True)]
        for process in family:
            with suppress(psutil.NoSuchProcess):
                process.terminate()
        psutil.wait_procs(family, timeout=10)


def _answers(url: str) -> bool:
    with suppress(OSError):
        return LOCAL.open(url).status == 200
    return False


def _table(rows: int, seed: int) -> pd.DataFrame:
    """Twelve numbers with blanks, six small categories, a large one and a date."""
    random = np.random.default_rng(seed)
    numbers = pd.DataFrame(random.normal(size=(rows, 12)).round(3)).add_prefix("n")
    codes = pd.DataFrame(random.integers(5, size=(rows, 6))).add_prefix("c")
    odds = numbers.n0 + numbers.n1 * numbers.n2 + np.sin(2 * numbers.n3) + (codes.c0 == 1)
    days = pd.to_timedelta(random.integers(1000, size=rows), "D")
    return pd.concat(
        [numbers.mask(random.random(numbers.shape) < 0.03), codes.map("kind {}".format)], axis=1
    ).assign(
        town=[f"town{code}" for code in random.integers(80, size=rows)],
        joined=(pd.Timestamp("2020-01-01") + days).strftime("%Y-%m-%d"),
        left=(odds + random.logistic(size=rows) > 0).astype(int),
    )
