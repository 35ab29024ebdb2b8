"""How many jobs each worker of a Dask cluster gets at once, as workers come and go."""

from collections import Counter
from time import monotonic
from typing import Any

import distributed

from harness.errors import HarnessError
from harness.executors.remote import Capacity
from harness.storage.versions import versions

EMPTY_SECONDS = 120  # how long a cluster may have no workers
GOING_ON = "Finished trials are safe, and the same command goes on."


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
