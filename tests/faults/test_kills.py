"""Commands that are killed, interrupted, or lose a worker."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from mlflow import MlflowClient

pytestmark = pytest.mark.slow

# The real command, which kills itself as soon as one of MLflow's calls has returned.
DYING = """
import os, sys
from mlflow import MlflowClient
from harness.cli.main import main

call = getattr(MlflowClient, sys.argv[1])
setattr(MlflowClient, sys.argv[1], lambda *a, **k: (call(*a, **k), os.kill(os.getpid(), 9)))
main(sys.argv[2:])
"""


def test_kills_at_random_moments_change_nothing():
    soak = Path(__file__).parents[2] / "benchmarks/soak.py"
    done = subprocess.run([sys.executable, soak, "--kills=3"], capture_output=True, text=True)
    assert "3 kills changed nothing" in done.stdout, done.stderr


@pytest.mark.parametrize(
    "calls",
    [
        ["create_logged_model", "log_model_artifacts", "finalize_logged_model"],
        ["log_outputs", "create_model_version"],
    ],
)
def test_kills_amid_logging_a_model_leave_one(tiny, run, store, calls):
    words = [*tiny, "search.trials=2", "workers=1"]
    for call in calls:
        assert subprocess.run([sys.executable, "-c", DYING, call, *words]).returncode == -9
    links = run(*words).links

    client = MlflowClient(url := f"sqlite:///{store}/mlflow.db", url)
    (model,) = client.search_logged_models([links.experiment_id])
    assert (str(model.status), model.model_uri) == ("READY", links.model_uri)
    assert len(client.get_run(model.source_run_id).outputs.model_outputs) == 1
    assert len(list(store.glob("mlruns/**/MLmodel"))) == 1
    assert (len(client.search_model_versions()), links.alias) == (1, "champion")


def test_a_worker_that_holds_the_gil_ends_with_the_command(
    tiny, launch, pause, gone, until, run, store
):
    started = launch(*tiny, *(paused := pause()).words, "model.faulty.params.fault=gil")
    paused.reached()
    until(lambda: list(store.glob("mlruns/*/artifacts/config.yaml")))
    workers = [worker.pid for worker in started.process.children(recursive=True)]
    started.process.kill()
    assert gone(workers)

    started.status()
    links = run(*tiny, "search.trials=1").links  # another study, which tidies up after that one
    runs = MlflowClient(f"sqlite:///{store}/mlflow.db").search_runs([links.experiment_id])
    assert sorted(run.info.status for run in runs) == ["FINISHED", "FINISHED", "KILLED"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_keeps_what_is_finished(
    tiny, launch, pause, gone, until, run, store, tracked, number
):
    words = (*tiny, *(paused := pause(8)).words, "search.trials=8")
    started = launch(*words, process_group=0)
    workers, url = paused.reached(), f"sqlite:///{store}/mlflow.db"
    until(lambda: list(store.glob("mlruns/*/artifacts/config.yaml")) and 0 in tracked(url))
    os.killpg(started.process.pid, number)  # as a terminal does
    assert (started.status(), "Traceback" in started.err) == (130, False), started.err
    assert "python -m harness data=pima" in started.err
    assert gone(workers)
    assert tracked(url)[None] == "KILLED"
    assert "RUNNING" not in tracked(url).values()
    paused.lift()
    assert len(run(*words).trials) == 8


def test_neither_a_killed_worker_nor_the_count_of_workers_changes_a_result(
    tiny, launch, pause, essence
):
    words = (*tiny, *(paused := pause(6)).words, "search.trials=14", "--json")
    disturbed = launch(*words, "workers=2")
    os.kill(paused.reached()[0], signal.SIGKILL)
    paused.lift()
    one_core = launch(*words, "store=other", preexec_fn=pin_to_one_core)
    assert essence(disturbed.result()) == essence(one_core.result())
    assert "on 1 worker" in one_core.err


def pin_to_one_core():
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
