"""A benchmark's results: a Cell for each table, method and seed, and the tables made of them."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import pandas as pd


@dataclass(frozen=True)
class Cell:
    """How one method did on one table with one seed."""

    table: str
    method: str
    seed: int
    metric: str | None = None
    score: float | None = None  # on the holdout
    cv: float | None = None
    seconds: float | None = None  # of fitting and predicting, whichever study made a fit first
    state: Literal["complete", "failed"] = "failed"
    reason: str | None = None  # why it failed
    trials: int = 0
    failed_trials: int = 0
    params: dict[str, Any] = field(default_factory=dict)  # the winner's
    study: str | None = None  # its id
    run_id: str | None = None  # of the study's own MLflow run, if it was recorded


class CellTable:
    """Cells summed up over their seeds. Each frame has a row a table, and a column a method.

    A failed seed makes its mean NaN: the other seeds do not hide it.
    """

    def __init__(self, cells: list[Cell]) -> None:
        self.frame = pd.DataFrame(map(vars, cells)).astype({"score": float, "seconds": float})
        self.tables = list(self.frame["table"].unique())
        self.methods = list(self.frame["method"].unique())
        self.seeds = self.frame["seed"].nunique()
        self.failures = [cell for cell in cells if cell.state == "failed"]
        known = {cell.table: cell.metric for cell in cells if cell.metric}
        self.metrics = {table: known.get(table, "") for table in self.tables}

    @cached_property
    def means(self) -> pd.DataFrame:
        return self._over_seeds("score", "mean", skipna=False)

    @cached_property
    def spreads(self) -> pd.DataFrame:
        return self._over_seeds("score", "std", skipna=False)

    @cached_property
    def seconds(self) -> pd.DataFrame:
        return self._over_seeds("seconds", "mean", skipna=False)

    @cached_property
    def failed_seeds(self) -> pd.DataFrame:
        return self.seeds - self._over_seeds("score", "count")

    def _over_seeds(self, column: str, statistic: str, **options: bool) -> pd.DataFrame:
        values = self.frame.groupby(["table", "method"])[column].agg(statistic, **options)
        return values.unstack().loc[self.tables, self.methods]
