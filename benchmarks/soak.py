"""Kill a study at random moments, and check that the same command ends as if nothing happened.

    python benchmarks/soak.py [--kills 50] [--seed 0]

Each round starts in an empty folder, kills the command up to three times, and lets it finish.
Moments are drawn in CPU time, so that a busy machine does not crowd them into the imports.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil

WORKERS = 2
KILLS_A_ROUND = 3
# It notes each finished fit, which shows how much work the kills cost.
COUNTED_TREE = """
from sklearn.tree import DecisionTreeClassifier

class CountedTree(DecisionTreeClassifier):
    def fit(self, X, y):
        super().fit(X, y)
        with open("fits", "a") as log:
            log.write(".")
        return self
"""
COMMAND = [
    *(sys.executable, "-m", "harness", "--json", "data=pima", "features=none", "model=tree"),
    *("model.tree.classifier=counted.CountedTree", "search.trials=5", "cv.folds=3"),
    *("search.sampler.n_startup_trials=2", "search.window=2", f"workers={WORKERS}"),
    "search.race=false",  # or idle workers would run ahead, and the count of fits would vary
]


def run(folder: Path, kill_at: float | None = None) -> tuple[dict[str, Any] | None, float]:
    """The result, or None if killed after `kill_at` seconds of CPU; and the seconds used."""
    (folder / "counted.py").write_text(COUNTED_TREE)
    with (folder / "out").open("w") as out, (folder / "err").open("w") as err:
        process = psutil.Popen(COMMAND, cwd=folder, stdout=out, stderr=err, stdin=subprocess.PIPE)
    used = 0.0
    while process.poll() is None:
        used = sum(process.cpu_times()[:2])
        if kill_at is not None and used >= kill_at:
            workers = process.children(recursive=True)
            process.kill()
            process.wait()
            wait_for_end(workers)
            return None, used
        time.sleep(0.02)
    assert process.returncode == 0, (folder / "err").read_text()
    return json.loads((folder / "out").read_text()), used


def wait_for_end(workers: list[psutil.Process]) -> None:
    deadline = time.monotonic() + 10
    for worker in workers:
        with suppress(psutil.NoSuchProcess):
            while worker.status() != psutil.STATUS_ZOMBIE:
                assert time.monotonic() < deadline, f"worker {worker.pid} outlived the command"
                time.sleep(0.01)


def outcome(folder: Path, result: dict[str, Any]) -> dict[str, Any]:
    """All that must not depend on interruptions, as the command, MLflow and Optuna tell it."""
    import optuna
    from mlflow import MlflowClient

    client = MlflowClient(url := f"sqlite:///{folder}/mlflow.db", url)
    experiments = [client.get_run(result["run_id"]).info.experiment_id]
    runs = client.search_runs(experiments)
    names = {run.info.run_id: run.info.run_name for run in runs}
    models = client.search_logged_models(experiments)
    copy = optuna.load_study(study_name=result["study"], storage=result["storage"])
    return {
        "trials": [{**trial, "run_id": names[trial["run_id"]]} for trial in result["trials"]],
        "winner": {**result["best"], "model_uri": None},
        "scores": [result[key] for key in ("holdout", "estimate", "baselines")],
        "runs": sorted(_describe(client, run.info.run_id) for run in runs),
        "models": sorted((names[model.source_run_id], str(model.status)) for model in models),
        "model files": len(list(folder.glob("mlruns/**/MLmodel"))),
        "versions": [(v.version, names[v.run_id]) for v in client.search_model_versions()],
        "optuna": [
            (t.number, t.state, t.values, t.params, names[t.user_attrs["mlflow_run_id"]])
            for t in copy.trials
        ],
    }


def _describe(client: Any, run_id: str) -> tuple[Any, ...]:
    run = client.get_run(run_id)
    points = {key: len(client.get_metric_history(run_id, key)) for key in run.data.metrics}
    files = [file.path for file in client.list_artifacts(run_id)]
    return run.info.run_name, run.info.status, len(run.outputs.model_outputs), files, points


def stage(folder: Path) -> str:
    """How far the killed command had come, by what it had printed."""
    said = (folder / "err").read_text()
    marks = {"Curves and models": "curves, models and registry", "Searching": "search"}
    return next((name for mark, name in marks.items() if mark in said), "start")


def soak(kills: int, seed: int) -> Counter[str]:
    """The number of kills in each stage. Raises AssertionError at the first difference."""
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    with TemporaryDirectory() as name:
        result, seconds = run(folder := Path(name))
        assert result
        expected, fits = outcome(folder, result), (folder / "fits").stat().st_size
    generator, stages = random.Random(seed), Counter[str]()
    while stages.total() < kills:
        with TemporaryDirectory() as name:
            folder, result, killed = Path(name), None, 0
            while result is None:
                more = killed < KILLS_A_ROUND and stages.total() < kills
                # The first fifth is imports, where there is nothing yet to lose.
                result, used = run(folder, generator.uniform(0.2, 1) * seconds if more else None)
                if result is None:
                    killed += 1
                    stages[stage(folder)] += 1
                elif not killed:  # the first run was slower than most
                    seconds = used
            for part, found in outcome(folder, result).items():
                assert found == expected[part], f"{part}:\n{found}\ninstead of\n{expected[part]}"
            extra = (folder / "fits").stat().st_size - fits
            assert extra <= killed * WORKERS, f"{extra} fits were repeated after {killed} kills"
            print(f"{killed} kills: the same outcome, {extra:+} fits on {fits}", flush=True)
    return stages


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    stages = soak(**vars(parser.parse_args()))
    print(f"{stages.total()} kills changed nothing. By stage: {dict(stages)}")
