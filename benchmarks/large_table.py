"""Reading and predicting a million rows by 50 columns, against pandas and the bare pipeline.

python benchmarks/large_table.py FOLDER [REPEATS]

FOLDER receives a generated table of 330 MB and a store. Each figure is the best of REPEATS whole
processes, taken in turn so that both sides meet the same load.
"""

import os
import subprocess
import sys
from pathlib import Path
from time import perf_counter

ROWS = 1_000_000
MAKE_TABLES = f"""
import numpy as np, pyarrow as pa, pyarrow.csv as csv
rng, rows = np.random.default_rng(0), {ROWS}
columns = {{"id": np.arange(rows)}}
columns |= {{f"x{{i}}": rng.normal(size=rows).round(4) for i in range(29)}}
columns |= {{f"n{{i}}": rng.integers(0, 1000, rows) for i in range(10)}}
colours = pa.array(["red", "green", "blue", "dark grey"])
columns |= {{f"c{{i}}": colours.take(rng.integers(0, 4, rows)) for i in range(9)}}
table = pa.table(columns | {{"y": (columns["x0"] + rng.normal(size=rows) > 0).astype(int)}})
for name, part in (("large", table), ("third", table[: rows // 3]), ("train", table[:5000])):
    csv.write_csv(part, name + ".csv", csv.WriteOptions(quoting_style="none"))
"""
TRAIN = "data.path=train.csv data.target=y model=xgb search=defaults workers=1"
SAVE_PIPELINE = """
import cloudpickle, pathlib
from harness.settings.location import Location
from harness.settings.location import StoreSettings
from harness.tracking.loading import load_model
model = load_model(Location.of(StoreSettings()), "train")
parts = model.schema.features, model.predictor.transformer, model.predictor.estimator
pathlib.Path("pipeline.pkl").write_bytes(cloudpickle.dumps(parts))
"""
PANDAS_READ = "import pandas as pd; rows = pd.read_csv('large.csv', engine='pyarrow')"
HARNESS_READ = """
from harness.io.table import DataSettings, read_table
read_table(DataSettings(path="large.csv", target="y"))
"""
BARE_PREDICT = f"""
{PANDAS_READ}
features, transformer, estimator = pd.read_pickle("pipeline.pkl")
y = estimator.predict(transformer.transform(rows[features]))
pd.DataFrame({{"id": rows["id"], "y": y}}).to_csv("bare.csv", index=False)
"""
PREDICT = ["-m", "harness", "predict", "model=train", "output=ours.csv"]
CONTENDERS = {
    "read: pandas, pyarrow engine": ["-c", PANDAS_READ],
    "read: harness": ["-c", HARNESS_READ],
    "predict: pandas, bare pipeline": ["-c", BARE_PREDICT],
    "predict: harness, a third": [*PREDICT, "input=third.csv"],
    "predict: harness": [*PREDICT, "input=large.csv"],
}


def measure(words: list[str]) -> tuple[float, float, float]:
    """A Python process's seconds, CPU seconds and peak megabytes."""
    start = perf_counter()
    process = subprocess.Popen([sys.executable, *words], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"Failed: {words}")
    peak = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return perf_counter() - start, usage.ru_utime + usage.ru_stime, peak


def main(folder: str, repeats: str = "3") -> None:
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    Path(folder).mkdir(parents=True, exist_ok=True)
    os.chdir(folder)
    if not Path("pipeline.pkl").exists():
        for words in (
            ["-c", MAKE_TABLES],
            ["-m", "harness", *TRAIN.split()],
            ["-c", SAVE_PIPELINE],
        ):
            measure(words)
    rounds = [[measure(words) for words in CONTENDERS.values()] for _ in range(int(repeats))]
    for name, results in zip(CONTENDERS, zip(*rounds, strict=True), strict=True):
        seconds, cpu, peak = map(min, zip(*results, strict=True))
        print(f"{name:<32}{seconds:6.2f} s{cpu:7.2f} s CPU{peak:7.0f} MB")
    print("Same predictions:", Path("ours.csv").read_bytes() == Path("bare.csv").read_bytes())


if __name__ == "__main__":
    main(*sys.argv[1:])
