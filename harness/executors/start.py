"""Starting the executor that an experiment asks for."""

from contextlib import AbstractContextManager
from importlib.util import find_spec
from typing import TYPE_CHECKING

from harness.errors import ConfigError
from harness.executors.worker import LocalExecutor
from harness.settings.experiment import Experiment

if TYPE_CHECKING:
    from harness.search.scheduler import Executor


def start_executor(experiment: Experiment) -> AbstractContextManager["Executor"]:
    """Start the workers that `experiment` asks for. Leaving the context stops them."""
    settings = experiment.executor
    if settings.kind == "local":
        if settings.address:
            raise ConfigError("executor.address names a Dask scheduler, so add executor=dask.")
        return LocalExecutor(experiment.workers, settings.memory_mb)
    if not find_spec("distributed"):
        raise ConfigError(
            "executor=dask needs Dask. Install it with: pip install 'dask[distributed]'"
        )
    from harness.executors.cluster import DaskExecutor

    return DaskExecutor(experiment)
