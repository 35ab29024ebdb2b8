"""Run each comparison beside its peer, and print the figures. Use an idle machine.

python benchmarks/run.py TABLES [--only grid auto] [--target letter=lettr]
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import auto
import commands
import interfaces
import overheads
import searches
import tuning
from common import Split

import plans


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path, help="a folder of CSV files")
    parser.add_argument("--only", nargs="+", help="the comparisons to run; all by default")
    parser.add_argument("--target", nargs="+", default=[], help="TABLE=COLUMN, if not the last")
    parser.add_argument("--seeds", type=int, default=3, help="for the TPE comparison")
    parser.add_argument("--peers", type=Path, default=Path("build/peers"), help="environments")
    parser.add_argument("--seconds", type=float, default=30, help="the budget of model=auto")
    options = parser.parse_args()
    targets = dict(pair.split("=", 1) for pair in options.target)
    with TemporaryDirectory() as scratch:
        splits = [
            Split.of(file, targets.get(file.stem), Path(scratch, file.stem))
            for file in sorted(options.tables.glob("*.csv"))
        ]
        comparisons = {
            "startup": commands.startup(),
            "predict": commands.predict(),
            "scaling": commands.scaling(),
            "interfaces": interfaces.every_interface(),
            "grid": searches.grid(),
            "curves": searches.curves(),
            "after_search": overheads.after_search(splits),
            "search_cv": overheads.search_cv(),
            "workers": searches.workers(),
            "plan": plans.plan(),
            "tpe": tuning.tpe(splits, options.seeds),
            "auto": auto.accuracy(splits, options.seconds, options.peers.resolve()),
            "on_time": auto.on_time(),
        }
        for name in options.only or comparisons:
            for line in comparisons[name]:
                print(f"{name:14}{line}", flush=True)


if __name__ == "__main__":
    main()
