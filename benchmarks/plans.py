"""`harness benchmark` on 6 tables, 4 methods and 3 seeds, against a script and a shell loop."""

import sys
from collections.abc import Iterator, Sequence
from importlib.resources import files
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import yaml
from common import HARNESS, PEERS, timed
from sklearn import datasets

METHODS, SEEDS, TRIALS = ("logistic", "knn", "tree", "rf"), 3, 12
COMMON = ("data.target=y", f"search.trials={TRIALS}")


def plan() -> Iterator[str]:
    with TemporaryDirectory() as folder:
        tables = write_tables(Path(folder))
        ours = by_benchmark(tables)
        yield f"harness benchmark {ours:.1f} s"
        script = by_script(tables)
        yield f"a plain script {script:.1f} s; harness takes {ours / script:.2f} of that"
        loop = by_loop(tables, range(SEEDS))
        yield f"a shell loop {loop:.1f} s; harness takes {ours / loop:.2f} of that"


def write_tables(folder: Path) -> list[Path]:
    """Six tables of numbers, each with its target last, under the name `y`."""
    frames = {
        name: getattr(datasets, f"load_{name}")(as_frame=True).frame
        for name in ("breast_cancer", "diabetes", "iris", "wine")
    }
    for name in ("heart", "pima"):
        frames[name] = pd.read_csv(str(files("harness") / f"data/tables/{name}.csv"))
    frames["heart"]["num"] = frames["heart"]["num"].clip(upper=1)
    for name, frame in frames.items():
        frame.rename(columns={frame.columns[-1]: "y"}).to_csv(folder / f"{name}.csv", index=False)
    return sorted(folder.glob("*.csv"))


def by_benchmark(tables: list[Path]) -> float:
    content = {
        "tables": {table.stem: [f"data.path={table}"] for table in tables},
        "methods": {method: [f"model={method}"] for method in METHODS},
        "seeds": list(range(SEEDS)),
        "common": list(COMMON),
    }
    file = tables[0].with_name("plan.yaml")
    file.write_text(yaml.safe_dump(content))
    run = timed(*HARNESS, "benchmark", file, "--json")
    assert all(cell["state"] == "complete" for cell in run.output["cells"])
    return run.seconds


def by_script(tables: list[Path]) -> float:
    return timed(sys.executable, PEERS / "plan_script.py", tables[0].parent, TRIALS, SEEDS).seconds


def by_loop(tables: list[Path], seeds: Sequence[int]) -> float:
    """One store, and as little recording as a study allows."""
    seconds = 0.0
    with TemporaryDirectory() as store:
        for table, method, seed in product(tables, METHODS, seeds):
            cell = f"data.path={table}", f"model={method}", f"seed={seed}"
            words = *COMMON, *cell, "log.trials=best", "refit=train"
            seconds += timed(*HARNESS, *words, folder=Path(store)).seconds
    return seconds
