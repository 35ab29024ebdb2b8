"""Tuning XGBoost by TPE, against a hand-written script with a pruner."""

import sys
from collections.abc import Iterator
from statistics import geometric_mean

from common import Split

TRIALS = 100
SAME_XGBOOST_SPACE = (
    "model=xgb",
    "model.xgb.params.n_estimators=50..500",
    "model.xgb.params.early_stopping_rounds=null",
    "log.trials=best",
    # The script's folds are shuffled, and split copied rows.
    "data.copies=ignore",
    "data.detect=[]",
)


def tpe(splits: list[Split], seeds: int) -> Iterator[str]:
    ratios: dict[str, list[float]] = {"time": [], "CV error": [], "test error": []}
    for seed in range(seeds):
        for split in splits:
            peer = split.run_peer(sys.executable, "optuna_xgboost.py", TRIALS, seed)
            ours = split.run_harness(*SAME_XGBOOST_SPACE, f"seed={seed}", f"search.trials={TRIALS}")
            ratios["time"].append(ours.seconds / peer.seconds)
            ratios["CV error"].append(split.as_error(ours.score) / split.as_error(peer.score))
            ratios["test error"].append(ours.test_error / peer.test_error)
            figures = (
                f"{name} {run.seconds:.1f} s, CV {run.score:.5g}, test error {run.test_error:.5g}"
                for name, run in (("script", peer), ("harness", ours))
            )
            yield f"{split.name} seed {seed}: {'; '.join(figures)}"
    for name, values in ratios.items():
        yield f"{name} as a share of the script's: geometric mean {geometric_mean(values):.3f}"
