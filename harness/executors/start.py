"""Starting the executor that an experiment asks for."""

from harness.executors.local import LocalExecutor
from harness.settings.experiment import Experiment


def start_executor(experiment: Experiment) -> LocalExecutor:
    return LocalExecutor(experiment.workers)
