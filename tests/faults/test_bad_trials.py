import numpy as np
import pandas as pd
import pytest
from mlflow import MlflowClient

from harness.config.compose import compose_experiment
from harness.errors import SearchError
from harness.executors import limits
from harness.executors.start import start_executor
from harness.executors.worker import overuse
from harness.study.progress import Progress
from harness.study.run import run_study

CAUSES = {
    "raise": "ValueError: invalid literal",
    "quit": "SystemExit: 3",
    "threads": "at most 1 thread",
    "exit": "exited with status 7",
    "crash": "SIGABRT",
    "swell": "executor.memory_mb=500",
    "gil": "search.fit_seconds=8",
}


@pytest.mark.parametrize(
    "faults",
    [
        ("raise", "quit", "threads", "crash"),
        pytest.param(("exit", "swell"), marks=pytest.mark.slow),
        pytest.param(("gil",), marks=pytest.mark.slow),
    ],
)
def test_a_bad_fit_fails_alone_with_its_cause_in_mlflow(tiny, store, faults):
    choice = f"model.faulty.params.fault={{one_of:[none,{','.join(faults)}]}}"
    limited = ("workers=1", "executor.memory_mb=500", *["search.fit_seconds=8"] * ("gil" in faults))
    words = [*tiny, "search=grid", "model.faulty.params.depth=2", choice, *limited]
    experiment = compose_experiment(words)
    with start_executor(experiment) as executor:
        study = run_study(experiment, executor, Progress(quiet=True))

    client = MlflowClient(f"sqlite:///{store}/mlflow.db")
    trials = {trial.candidate.recipe.params["fault"]: trial for trial in study.trials}
    assert study.winner is trials["none"]
    for fault in faults:
        run = client.get_run(study.links.trial_runs[trials[fault].number])
        assert run.info.status == "FAILED"
        assert CAUSES[fault] in run.data.tags["harness.reason"]


def test_trials_that_all_fail_alike_stop_the_search(tiny, run, store, tracked):
    with pytest.raises(SearchError, match="invalid literal"):
        run(*tiny, "model.faulty.params.fault=raise", "search.trials=30")
    statuses = tracked(f"sqlite:///{store}/mlflow.db")
    assert set(statuses.values()) == {"FAILED"}
    assert len(statuses) < 15


def test_by_default_a_worker_may_take_most_of_the_free_memory_but_not_all():
    free = int(limits.free_memory())
    assert overuse(free // 2, None) is None
    assert "Out of memory" in overuse(10 * free, None)


@pytest.mark.parametrize(
    "files",
    [
        {"cpu.max": "150000 100000", "memory.max": "900", "memory.current": "500"},
        {
            "cpu.cfs_quota_us": "150000",
            "cpu.cfs_period_us": "100000",
            "memory.limit_in_bytes": "900",
            "memory.usage_in_bytes": "500",
        },
    ],
)
def test_the_limits_of_both_kinds_of_cgroup_are_read(tmp_path, files):
    (tmp_path / "memory.stat").write_text("inactive_file 100\ntotal_inactive_file 100\n")
    assert limits.cpu_quota(tmp_path) == limits.memory_left(tmp_path) == float("inf")
    for name, content in files.items():
        (tmp_path / name).write_text(content + "\n")
    assert (limits.cpu_quota(tmp_path), limits.memory_left(tmp_path)) == (1.5, 500)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_infinite_and_huge_cells_bring_no_raw_warning_or_stack_trace(run):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(120, 3)), columns=["a", "b", "y"])
    table.loc[:2, "a"] = [np.inf, 1e300, -1.7e308]
    table.loc[::10, "y"] = 1e60  # beyond single precision, in which XGBoost keeps its labels
    table.loc[5, "y"] = 1e300
    words = ("data.target=y", "model=[linear,xgb]", "search=defaults", "log.trials=best")
    study = run(*words, "cv.folds=2", frame=table)
    assert (len(study.problem.y), study.problem.X["a"].isna().sum()) == (119, 3)
    assert study.best_trial.family == "linear"
    assert not [line for line in study.remarks if "[bt]" in line or "overflow" in line]
