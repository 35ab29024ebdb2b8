"""Tuning XGBoost by TPE, against a hand-written script with and without a pruner."""

import math
import sys
from collections.abc import Iterator
from statistics import geometric_mean, median

from common import Split

TRIALS = 100
SCRIPTS = ("plain", "pruned")
SAME_XGBOOST_SPACE = (
    "model=xgb",
    "model.xgb.params.n_estimators=50..500",
    "model.xgb.params.early_stopping_rounds=null",
    "log.trials=best",
    "data.copies=ignore",  # for the scripts' folds, which split copied rows
)


def tpe(splits: list[Split], seeds: int) -> Iterator[str]:
    rows = []
    for seed in range(seeds):
        for split in splits:
            line, ratios = _contest(split, seed)
            rows.append(ratios)
            yield line
    for name in rows[0]:
        values = [row[name] for row in rows]
        if name.endswith("score after"):  # endless where the score was never reached
            reached = sum(map(math.isfinite, values))
            yield f"{name}: median {median(values):.3f}; reached in {reached} of {len(values)}"
        else:
            yield f"{name}: geometric mean {geometric_mean(values):.3f}"


def _contest(split: Split, seed: int) -> tuple[str, dict[str, float]]:
    """Every figure of harness's as a share of a script's."""
    words = (*SAME_XGBOOST_SPACE, f"seed={seed}")
    runs = {
        kind: split.run_peer(sys.executable, "optuna_xgboost.py", TRIALS, seed, kind)
        for kind in SCRIPTS
    }
    runs["harness"] = split.run_harness(*words, f"search.trials={TRIALS}")
    runs["hurried"] = split.run_harness(*words, f"search.seconds={runs['plain'].seconds / 4:.1f}")
    ratios, ours = {}, runs["harness"]
    for kind in SCRIPTS:
        peer = runs[kind]
        reached = (seconds for seconds, score in ours.progress if score >= peer.score)
        ratios[f"{kind} script's score after"] = min(reached, default=math.inf) / peer.seconds
        for name in ("harness", "hurried"):
            run, label = runs[name], f"{name} / {kind}"
            ratios[f"{label}, time"] = run.seconds / peer.seconds
            ratios[f"{label}, CV error"] = split.as_error(run.score) / split.as_error(peer.score)
            ratios[f"{label}, test error"] = run.test_error / peer.test_error
    figures = (
        f"{name} {run.seconds:.1f} s, CV {run.score:.5g}, test error {run.test_error:.5g}"
        for name, run in runs.items()
    )
    after = ", ".join(f"""{ratios[f"{kind} script's score after"]:.2f}""" for kind in SCRIPTS)
    return f"{split.name} seed {seed}: {'; '.join(figures)}; their scores after {after}", ratios
