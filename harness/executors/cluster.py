"""Jobs on a Dask cluster, with no file system in common."""

import logging
import pickle
import sys
import threading
import warnings
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass
from time import monotonic, sleep
from typing import Any, Self
from uuid import uuid4

import cloudpickle
import dask
import distributed

from harness.errors import ConfigError, HarnessError
from harness.evaluation.problem import Problem
from harness.evaluation.trial import Job, Output
from harness.executors import remote
from harness.executors.remote import Capacity
from harness.executors.worker import JobContext, outputs_of
from harness.settings.experiment import Experiment
from harness.settings.secrets import redact
from harness.storage.own_code import own_files
from harness.storage.versions import versions

EMPTY_SECONDS = 120  # how long a cluster may have no workers
GOING_ON = "Finished trials are safe, and the same command goes on."


CONNECT_SECONDS = 5
REFRESH_SECONDS = 1


class ClusterError(HarnessError):
    """The Dask cluster cannot be used."""


class WorkerSlots:
    def __init__(self, client: distributed.Client) -> None:
        self.counts: Counter[str] = Counter()  # by the worker's address
        self._client = client
        self._capacities: dict[str, Capacity] = {}
        self._last_had_workers = monotonic()

    def refresh(self) -> bool:
        """Count the slots again, and tell whether there are any. Workers on a machine share it."""
        addresses = sorted(self._client.nthreads())
        self._ask_capacities([address for address in addresses if address not in self._capacities])
        counts: Counter[str] = Counter()
        taken: Counter[object] = Counter()
        for address in addresses:
            offer = self._capacities.get(address)
            if offer:
                counts[address] = max(0, min(offer.threads, offer.cores - taken[offer.machine]))
                taken[offer.machine] += counts[address]
        self.counts = +counts
        if self.counts:
            self._last_had_workers = monotonic()
        elif monotonic() - self._last_had_workers > EMPTY_SECONDS:
            raise ClusterError(
                f"The Dask cluster has had no workers for {EMPTY_SECONDS} s. Start one with "
                f"`dask worker ADDRESS`. {GOING_ON}"
            )
        return bool(self.counts)

    def _ask_capacities(self, addresses: list[str]) -> None:
        def ask(dask_worker: Any) -> Any:  # nested, so that it reaches a worker without harness
            from harness.executors.remote import capacity

            return capacity(dask_worker.state.nthreads)

        answers = self._client.run(ask, workers=addresses, on_error="return") if addresses else {}
        for address, answer in answers.items():
            if isinstance(answer, Capacity):
                _check_versions(address, answer.versions)
                self._capacities[address] = answer
            elif not isinstance(answer, OSError | KeyError):  # those are just leaving
                raise ClusterError(
                    f"The Dask worker {address} cannot run harness: {answer}. "
                    "Install there the same harness[dask] as here."
                )


def _check_versions(address: str, theirs: dict[str, str]) -> None:
    """Refuse a worker with other versions than ours, which would give other scores."""
    for library, ours in versions().items():
        there = theirs.get(library, ours)  # one that is missing matters only to its own trials
        parts = 2 if library == "python" else None
        if there.split(".")[:parts] != ours.split(".")[:parts]:
            raise ClusterError(
                f"The Dask worker {address} has {library} {there}, and this machine has {ours}. "
                f"Install the same version on both. {GOING_ON}"
            )


@dataclass
class _Shipped:
    """A value that many jobs share. It travels to each Dask worker once."""

    packed: distributed.Future
    copies: dict[str, distributed.Future]  # by worker


class DaskExecutor:
    def __init__(self, experiment: Experiment) -> None:
        self._experiment = experiment
        self._address = experiment.executor.address or dask.config.get("scheduler-address", None)
        self._client = _connect(self._address)
        self._tasks: dict[Future[list[Output]], tuple[distributed.Future, str]] = {}
        self._setups: dict[object, _Shipped] = {}  # by the user's code
        self._lock = threading.Lock()
        self._slots = WorkerSlots(self._client)
        self._failure: ClusterError | None = None
        self._closed = threading.Event()
        try:
            if not self._slots.refresh():
                print(f"Waiting for a worker to join {redact(self._address)}.", file=sys.stderr)
            while not self._slots.refresh():
                sleep(REFRESH_SECONDS)
        except BaseException:
            self._client.close()
            raise
        threading.Thread(target=self._keep_refreshing, daemon=True).start()

    @property
    def slots(self) -> int:
        total = self._slots.counts.total()
        return max(1, min(total, self._experiment.workers or total))

    def load(self, problem: Problem, experiment: Experiment) -> tuple[_Shipped, _Shipped]:
        settings = experiment.model_dump(include={"model", "features", "resample"})
        code = own_files([settings, [metric.name for metric in problem.metrics]])
        context = JobContext([], cloudpickle.dumps(problem), experiment.search.fit_seconds)
        with self._lock:
            key = tuple(code.items())
            if key not in self._setups:
                self._setups[key] = self._ship(remote.Setup(code, experiment.executor.memory_mb))
            return self._setups[key], self._ship(context)

    def submit(self, job: Job, context: tuple[_Shipped, _Shipped]) -> Future[list[Output]]:
        if self._failure:
            raise self._failure
        outcome: Future[list[Output]] = Future()
        with self._lock:
            tasks = {future: task for future, task in self._tasks.items() if not future.done()}
            free = self._slots.counts - Counter(worker for _, worker in tasks.values())
            worker = max(free, key=lambda w: (w in context[1].copies, free[w]), default="")
            try:
                shared = [self._copy_on(worker, shipped) for shipped in context]
                task = self._submit(remote.run_job, *shared, cloudpickle.dumps(job), worker=worker)
            except Exception as error:
                raise self._lost(error) from error
            self._tasks = tasks | {outcome: (task, worker)}
        task.add_done_callback(lambda task: self._resolve(task, outcome))
        return outcome

    def abandon(self, future: Future[list[Output]]) -> None:
        tasks = self._tasks  # once it is cancelled, another thread may drop it
        if future.cancel():
            tasks[future][0].release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        with suppress(OSError):
            self._client.close(CONNECT_SECONDS)

    def _ship(self, value: object) -> _Shipped:
        with warnings.catch_warnings():
            # Scattered data is lost with its workers; a task's argument stays with the scheduler.
            warnings.filterwarnings("ignore", "Sending large graph")
            return _Shipped(self._submit(bytes, pickle.dumps(value)), {})

    def _copy_on(self, worker: str, shipped: _Shipped) -> distributed.Future:
        """Have a worker unpack its own copy: Dask would drop spare copies of a shared one."""
        if worker not in shipped.copies:
            shipped.copies = {w: c for w, c in shipped.copies.items() if w in self._slots.counts}
            shipped.copies[worker] = self._submit(pickle.loads, shipped.packed, worker=worker)
        return shipped.copies[worker]

    def _submit(self, call: Callable[..., Any], *args: Any, worker: str = "") -> distributed.Future:
        # Other workers are allowed in case this one dies.
        where = {"workers": [worker], "allow_other_workers": True} if worker else {}
        return self._client.submit(call, *args, key=f"{call.__name__}-{uuid4().hex}", **where)

    def _resolve(self, task: distributed.Future, outcome: Future[list[Output]]) -> None:
        with suppress(InvalidStateError):  # abandoned meanwhile
            try:
                if not outcome.done():
                    outcome.set_result(outputs_of(task.result()))
            except distributed.KilledWorker:
                outcome.set_result(outputs_of("Several Dask workers died while doing this fit"))
            except Exception as error:
                outcome.set_exception(self._lost(error))

    def _keep_refreshing(self) -> None:
        while not self._failure and not self._closed.wait(REFRESH_SECONDS):
            try:
                self._slots.refresh()
            except Exception as error:
                self._failure = error if isinstance(error, ClusterError) else self._lost(error)
                for outcome in self._tasks:
                    with suppress(InvalidStateError):
                        outcome.set_exception(self._failure)

    def _lost(self, error: Exception) -> ClusterError:
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        return ClusterError(f"Lost the Dask cluster at {self._address}: {cause}\n{GOING_ON}")


def _connect(address: str | None) -> distributed.Client:
    if not address:
        raise ConfigError(
            "executor=dask needs a scheduler: add executor.address=tcp://HOST:8786. "
            "For this machine's cores alone, leave executor out."
        )
    for name in ("distributed", "distributed.client"):  # we report their failures, once
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        return distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (ValueError, TypeError) as error:
        raise ConfigError(f"executor.address: {error}. Give one like tcp://HOST:8786.") from error
    except OSError as error:
        raise ClusterError(
            f"No Dask scheduler answers at {address}. Start one with `dask scheduler`, "
            "or correct executor.address."
        ) from error
