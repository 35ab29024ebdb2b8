"""Finding rows that none of some models has learnt from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from harness.data.fingerprint import row_hashes
from harness.errors import DataError
from harness.evaluation.problem import Problem

COARSE = 0.5  # a table with a smaller share of different rows repeats them by chance


@dataclass(frozen=True)
class Learnt:
    """The rows that one model was trained on."""

    problem: Problem
    rows: np.ndarray

    @property
    def is_coarse(self) -> bool:
        """If so, a new row that equals one of these need not be one of these."""
        problem = self.problem
        return problem.groups is None and len(pd.unique(problem.hashes)) < COARSE * len(problem.y)

    def among(self, table: Problem) -> np.ndarray:
        """For each row of `table`, whether it is one of these, or in a group with one."""
        seen = np.zeros(len(table.y), dtype=bool)
        if table.data_fingerprint == self.problem.data_fingerprint:
            seen[self.rows] = True
        else:
            seen = self._with_equal_features(table)
        return seen if table.groups is None else np.isin(table.groups, table.groups[seen])

    def _with_equal_features(self, table: Problem) -> np.ndarray:
        """The target is not compared: dropping rows by their label would bias the rest."""
        own = self.problem.X.iloc[self.rows]
        shared = [name for name in own if name in table.X]
        try:  # one schema reads both, as two tables may spell or type a column differently
            padded = own.reindex(columns=table.X.columns)
            theirs, ours = (table.schema.conform(X)[shared] for X in (table.X, padded))
        except DataError:
            shared = []
        if not shared:
            return np.ones(len(table.y), dtype=bool)  # no row can be cleared
        return np.isin(row_hashes(theirs), row_hashes(ours))


def unseen_rows(table: Problem, learnt: Sequence[Learnt]) -> np.ndarray:
    seen = np.zeros(len(table.y), dtype=bool)
    for one in learnt:
        seen |= one.among(table)
    return np.flatnonzero(~seen)
