"""Call each of harness's Python functions once on shop.csv, and print their seconds as JSON.

`interfaces.py` runs this in a process of its own, with the words of a quick study as arguments.
"""

import json
import sys
import time
from collections.abc import Callable
from typing import Any

import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import GridSearchCV

import harness

SECONDS: dict[str, float] = {}


def call(name: str, /, *arguments: Any, function: Callable | None = None, **keys: Any) -> Any:
    started = time.perf_counter()
    result = (function or getattr(harness, name))(*arguments, **keys)
    SECONDS[name] = time.perf_counter() - started
    return result


def studies(table: pd.DataFrame, new: pd.DataFrame, words: list[str]) -> None:
    first = call("run", table, "left", name="shop", overrides=words, quiet=True)
    stopped = next(trial for trial in first.trials if trial.state == "stopped")
    call("load", "shop")
    call("result.plot", "roc", function=first.plot)
    call("write_report", "shop")
    call("complete", "shop", stopped.number)
    call("compare", "shop")
    call("reproduce", "shop", data=table)
    call("explore", table, "left")
    call("audit", table, "left", overrides=words, quiet=True)
    call("duel", table, "left", overrides=words, seeds=2, quiet=True)
    call("benchmark", "../plan.yaml", quiet=True)

    model = call("load_model", "shop")
    call("model.predict", new, function=model.predict)
    call("predict", "shop", new)
    call("evaluate", "shop", new, by="town")
    call("retrain", "shop", new, quiet=True)
    call("promote", "shop", force=True)
    call("rollback", "shop")
    call("list")
    call("ui").stop()


def searches(table: pd.DataFrame) -> None:
    X = table.select_dtypes("number")
    y, grid = X.pop("left"), {"max_depth": [2, 4, 6]}
    for search in (harness.HarnessSearchCV, GridSearchCV):
        fit = search(HistGradientBoostingClassifier(random_state=0), grid, n_jobs=-1, cv=3).fit
        call(search.__name__, X, y, function=fit)


if __name__ == "__main__":
    shop = pd.read_csv("../shop.csv")
    studies(shop, pd.read_csv("../new.csv"), sys.argv[1:])
    searches(shop)
    call("stop_workers")
    print(json.dumps(SECONDS))
