"""A real scheduler, and workers whose folders hold neither the table nor the user's code."""

import json
import sys

import distributed
import psutil
import pytest

from harness.config.compose import compose_experiment
from harness.evaluation.problem import Problem
from harness.evaluation.trial import Job
from harness.executors.limits import usable_cores
from harness.executors.start import start_executor
from harness.io.table import read_table
from harness.samplers.proposers import untuned
from harness.space.space import Space

pytestmark = pytest.mark.slow
DASK = [sys.executable, "-m", "dask"]
LOOPBACK = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]


class Cluster:
    def __init__(self, serve, port):
        self.scheduler = serve([*DASK, "scheduler", f"--port={port}", *LOOPBACK], port)
        address = f"tcp://127.0.0.1:{port}"
        self.words = ("executor=dask", f"executor.address={address}")
        self.workers = [serve([*DASK, "worker", address, "--nthreads=1", *LOOPBACK])]
        self.workers.append(serve([*DASK, "worker", address, "--nthreads=1", *LOOPBACK]))
        self.add_large_worker = lambda: serve(
            [*DASK, "worker", address, "--nthreads=64", *LOOPBACK]
        )
        self.client = distributed.Client(address, timeout=60, set_as_default=False)
        self.client.wait_for_workers(2, 120)

    def fitting_processes(self):
        family = (p for worker in self.workers for p in worker.process.children(recursive=True))
        return [p.pid for p in family if _is_fitting(p)]


def _is_fitting(process):
    try:
        return "harness.executors.child" in process.cmdline()
    except psutil.Error:
        return False


@pytest.fixture(scope="module")
def cluster(serve, free_port):
    cluster = Cluster(serve, free_port())
    yield cluster
    cluster.client.close()


def test_results_equal_local_ones_though_a_worker_is_killed(
    tiny, launch, pause, cluster, essence, until
):
    words = (*tiny, *(paused := pause(8)).words, "search.trials=14", "--json")
    remote = launch(*words, *cluster.words)
    psutil.Process(paused.reached()[0]).parent().kill()
    paused.lift()
    assert essence(remote.result()) == essence(launch(*words, "store=local").result())
    assert until(lambda: not cluster.fitting_processes())


def test_a_benchmark_shares_the_cluster_and_equals_a_local_one(tiny, launch, cluster, store):
    methods = {"own": [], "tree": ["model=tree"]}
    plan = {"tables": {"pima": []}, "methods": methods, "seeds": [0, 1], "common": list(tiny)}
    (store / "plan.yaml").write_text(json.dumps(plan))
    words = "benchmark", "plan.yaml", "search.trials=3", "--json"
    remote, local = (launch(*words, *where).result() for where in (cluster.words, ["store=local"]))
    assert all(cell["state"] == "complete" for cell in remote["cells"])
    assert [cell["score"] for cell in remote["cells"]] == [cell["score"] for cell in local["cells"]]


def test_a_crash_or_a_hang_costs_no_dask_worker(tiny, launch, cluster):
    cluster.client.wait_for_workers(2, 120)
    before = set(cluster.client.nthreads())
    choice = "model.faulty.params.fault={one_of:[none,crash,gil,threads]}"
    words = ("search=grid", "model.faulty.params.depth=2", choice, "search.fit_seconds=8")
    trials = launch(*tiny, *words, *cluster.words, "--json").result()["trials"]
    reasons = " ".join(trial["reason"] or "fine" for trial in trials)
    assert all(cause in reasons for cause in ("fine", "SIGABRT", "Timeout", "at most 1 thread"))
    assert set(cluster.client.nthreads()) == before


def test_a_killed_command_leaves_nothing_on_the_cluster(tiny, launch, pause, cluster, until):
    started = launch(*tiny, *(paused := pause()).words, *cluster.words)
    paused.reached()
    started.process.kill()
    assert until(lambda: not cluster.fitting_processes() and not cluster.client.who_has())


def test_the_table_stays_with_each_worker_between_jobs(tiny, cluster):
    import faulty  # noqa: F401 (a study's preflight would)

    experiment = compose_experiment([*tiny, *cluster.words])
    job = Job(untuned(Space(experiment), "faulty"), fold=0)
    with start_executor(experiment) as executor:
        context = executor.load(Problem.of(read_table(experiment.data), experiment), experiment)
        holders = set()
        for _ in range(10):
            for future in [executor.submit(job, context) for _ in range(executor.slots)]:
                assert future.result()[0].result.error is None
            holders.update(cluster.fitting_processes())
            cluster.client.amm.run_once()  # Dask's round of dropping data that is not in use
        assert len(holders) == executor.slots


def test_threads_beyond_the_cores_get_no_jobs(tiny, cluster):
    large = cluster.add_large_worker()
    cluster.client.wait_for_workers(3, 120)
    with start_executor(compose_experiment([*tiny, *cluster.words])) as executor:
        assert executor.slots == min(usable_cores(), 66)
    large.kill()


def test_a_scheduler_that_goes_away_or_is_away_is_named(tiny, launch, pause, serve, free_port):
    doomed = Cluster(serve, free_port())
    doomed.client.close()
    started = launch(*tiny, *(paused := pause(4)).words, *doomed.words)
    paused.reached()
    doomed.scheduler.kill()
    late = launch(*tiny, *doomed.words)
    for command, cause in ((started, "Lost the Dask cluster"), (late, "No Dask scheduler answers")):
        assert (command.status(), "Traceback" in command.err) == (1, False), command.err
        assert cause in command.err
