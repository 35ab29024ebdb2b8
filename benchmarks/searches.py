"""Searches against the scripts and AutoML tools that people use now."""

import sys
from collections.abc import Iterator
from pathlib import Path

from common import HARNESS, PEERS, timed

import harness

PIMA = Path(harness.__file__).parent / "data/tables/pima.csv"
FORESTS = (
    "data=pima",
    "model=rf",
    "model.rf.params.max_depth=3..12",
    "log.curve=max_depth",
    "search.race=false",
)
BARE_FORESTS = f"""
import sys, time, pandas as pd, sklearn.ensemble, sklearn.model_selection as selection
X, forest = pd.read_csv({str(PIMA)!r}), sklearn.ensemble.RandomForestClassifier(400)
y, workers = X.pop("diabetes"), int(sys.argv[1])
selection.cross_validate(forest, X, y, cv=workers * 2, n_jobs=workers)  # starts them
started = time.time()
selection.cross_validate(forest, X, y, cv=30, n_jobs=workers)
print('{{"seconds": %f}}' % (time.time() - started))
"""


def grid() -> Iterator[str]:
    peer = timed(sys.executable, PEERS / "grid_search.py", PIMA)
    expected = {str(sorted(params.items())): score for params, score in peer.output["cells"]}
    whole = timed(*HARNESS, "experiment=pima_grid", "--json")
    gaps = []
    for trial in whole.output["trials"]:
        params = {key.rpartition(".")[2]: value for key, value in trial["params"].items()}
        gaps.append(abs(trial["score"] - expected.pop(str(sorted(params.items())))))
    yield (
        f"grid: {whole.seconds:.1f} s against {peer.seconds:.1f} s, "
        f"{peer.seconds / whole.seconds:.2f}x; {len(gaps)} cells, largest score gap {max(gaps):.1e}"
    )
    raced = timed(*HARNESS, "experiment=pima_grid", "search.race=true", "--json")
    loss = whole.output["best"]["score"] - raced.output["best"]["score"]
    yield f"raced: {raced.seconds:.1f} s, {peer.seconds / raced.seconds:.2f}x; AUC lost {loss:.4f}"


def curves() -> Iterator[str]:
    peer, ours = timed(sys.executable, PEERS / "forest_curves.py", PIMA), timed(*HARNESS, *FORESTS)
    yield f"{ours.seconds:.1f} s against {peer.seconds:.1f} s, {peer.seconds / ours.seconds:.2f}x"


def workers() -> Iterator[str]:
    one, two = (timed(sys.executable, "-c", BARE_FORESTS, n).output["seconds"] for n in (1, 2))
    yield f"the most that these cores give, in bare fits with no start-up: {one / two:.2f}x"
    for trials, trees in ((60, 100), (15, 400)):  # the same fitting, with more or less to log
        study = (*HARNESS, *FORESTS, f"search.trials={trials}")
        study += (f"model.rf.params.n_estimators={trees}",)
        one, two = (timed(*study, f"workers={count}").seconds for count in (1, 2))
        yield f"{trials} x {trees} trees: one {one:.1f} s, two {two:.1f} s, {one / two:.2f}x"
