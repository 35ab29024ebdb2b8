"""Running a benchmark from Python."""

from collections.abc import Mapping, Sequence
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import pandas as pd

from harness.api.workers import workers_for
from harness.commands.benchmark import BenchmarkOutcome, run_benchmark
from harness.commands.output import as_html
from harness.config.plan import compose_plan, read_plan
from harness.settings.base import as_list
from harness.settings.benchmark import BenchmarkSettings
from harness.settings.secrets import redact
from harness.study.progress import Progress


class BenchmarkResult:
    """A finished benchmark. In Jupyter it displays as its page.

    Attributes:
        cells: A row for each table, method and seed.
        scores: The mean holdout score, with a row for each table and a column for each method.
        ranks: Each method's mean rank, best first.
        friedman: Friedman's `statistic` and `p`.
        pairs: A row for each pair of methods, with Wilcoxon's `p` and `p_holm`.
        fits: How many fits this call made.
        run_id: The parent run in MLflow.
        report: The page's path. `csv`, `latex` and `figures` are the other files'.
    """

    def __init__(self, outcome: BenchmarkOutcome) -> None:
        self._outcome, data = outcome, outcome.as_data()
        self.cells: pd.DataFrame = outcome.results.cells.frame
        self.scores: pd.DataFrame = outcome.results.cells.means
        self.ranks: dict[str, float] = data["ranks"]
        self.friedman: dict[str, float | None] = data["friedman"]
        self.pairs: pd.DataFrame = pd.DataFrame(data["pairs"])
        self.fits, self.run_id, self.figures = outcome.fits, outcome.run_id, outcome.figures
        self.report, self.csv, self.latex = (Path(data[key]) for key in ("report", "csv", "latex"))

    def to_dict(self) -> dict[str, Any]:
        """Return what `--json` prints."""
        return redact(self._outcome.as_data())

    def __repr__(self) -> str:
        return redact(self._outcome.as_text())

    def _repr_html_(self) -> str:
        return as_html(repr(self), self.report)


def benchmark(
    plan: str | PathLike[str] | Mapping[str, Any],
    *,
    overrides: Sequence[str] = (),
    output: str | PathLike[str] | None = None,
    record: bool = False,
    quiet: bool = False,
) -> BenchmarkResult:
    """Compare methods over many tables and seeds, as `python -m harness benchmark` would.

    >>> harness.benchmark("paper.yaml", overrides=["workers=8"])
    >>> harness.benchmark({"tables": {"pima": ["data=pima"]}, "methods": {"forest": ["model=rf"]}})

    Args:
        plan: A YAML file, the name of a shipped plan, or a dict of the same keys.
        overrides: Words of the command line, added to the plan's `common`.
        output: The folder for the page, tables and figures.
        record: Whether to also give each cell its curves, report and registered model.
        quiet: Whether to hide the progress.
    """
    settings = BenchmarkSettings(output=fspath(output) if output else None, record=record)
    checked, home = read_plan(plan)
    experiments = compose_plan(checked, home, as_list(overrides))
    with workers_for(next(iter(experiments.values()))) as executor:
        outcome = run_benchmark(checked, experiments, settings, executor, Progress(quiet))
    return BenchmarkResult(outcome)
