"""Reading each of a benchmark's tables once, and splitting it once for each seed."""

import numpy as np
from cachetools import LRUCache

from harness.errors import ConfigError
from harness.evaluation.problem import Problem
from harness.io.table import Table, read_table
from harness.settings.experiment import Experiment
from harness.study.detection import pose
from harness.study.preflight import prepare

CACHE_BYTES = 2**30  # of tables; one that does not fit is kept alone
CACHED_SPLITS = 4
POSING = {"data", "encoder", "cv", "metric", "metrics", "seed"}  # what a problem depends on


class SharedTables:
    """Does what `run.load_problem` does, sharing the work between experiments."""

    def __init__(self) -> None:
        self._tables: LRUCache[str, Table] = LRUCache(
            CACHE_BYTES, lambda table: min(CACHE_BYTES, table.frame.memory_usage(deep=True).sum())
        )
        self._posed: LRUCache[str, tuple[Problem, Experiment]] = LRUCache(CACHED_SPLITS)

    def read(self, experiment: Experiment) -> Table:
        """Return the `experiment`'s table."""
        key = repr(experiment.data)
        if key not in self._tables:
            self._tables[key] = read_table(experiment.data)
        return self._tables[key]

    def load_problem(
        self, experiment: Experiment, rival: Experiment, seed: int
    ) -> tuple[Problem, Experiment]:
        """Return the problem, and the settings adapted to it.

        Args:
            experiment: The settings.
            rival: Settings that must lead to the same targets, holdout and folds.
            seed: The seed, in place of that of either.
        """
        theirs, _ = self._pose(rival, seed)
        problem, posed = self._pose(experiment, seed)
        if not _scored_alike(problem, theirs):
            raise ConfigError(
                "This method's data.* keys give it other rows or folds than the first method has, "
                "so their scores cannot be compared. Move those keys to the table, or give the "
                "table data.copies=ignore and its own data.time and data.group."
            )
        experiment = experiment.model_copy(update={key: getattr(posed, key) for key in POSING})
        return problem, prepare(problem, experiment)

    def _pose(self, experiment: Experiment, seed: int) -> tuple[Problem, Experiment]:
        experiment = experiment.model_copy(update={"seed": seed})
        key = repr(experiment.model_dump(include=POSING))
        if key not in self._posed:
            self._posed[key] = pose(self.read(experiment), experiment)
        return self._posed[key]


def _scored_alike(one: Problem, other: Problem) -> bool:
    ours, theirs = (
        [p.y, p.X.index.to_numpy(), p.holdout, *(side for fold in p.folds for side in fold)]
        for p in (one, other)
    )
    same_rows = len(ours) == len(theirs) and all(map(np.array_equal, ours, theirs))
    return same_rows and one.metric.name == other.metric.name
