"""A benchmark: every method on every table with every seed, then the ranks and the tests."""

import warnings
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.data.fingerprint import fingerprint
from harness.errors import InputError, counted
from harness.features.columns.notes import Notes
from harness.io.writing import write_batches
from harness.report.saving import page_path
from harness.report.wording import aligned
from harness.search.cell import Cell, CellTable
from harness.search.scheduler import Executor
from harness.settings.benchmark import BenchmarkSettings, Plan
from harness.settings.experiment import Experiment
from harness.settings.location import Location
from harness.storage.files import write_atomically
from harness.study.cells import CellRunner, CellTask
from harness.study.progress import Progress
from harness.study.tables import SharedTables

if TYPE_CHECKING:
    from harness.report.benchmark import BenchmarkReport

PAGE, CSV, LATEX = "report.html", "cells.csv", "table.tex"


@dataclass(frozen=True)
class BenchmarkOutcome:
    cells: list[Cell]
    results: "BenchmarkReport"
    folder: Path
    figures: list[Path]
    run_id: str
    fits: int  # made by this command

    def as_data(self) -> dict[str, Any]:
        ranking = self.results.ranking
        return {
            "name": self.results.name,
            "cells": [vars(cell) for cell in self.cells],
            "ranks": ranking.ranks,
            "win_rates": ranking.win_rates,
            "friedman": vars(ranking.friedman),
            "pairs": [vars(pair) for pair in ranking.pairs],
            "notes": self.results.remarks(),
            "fits": self.fits,
            "run_id": self.run_id,
            "report": str(self.folder / PAGE),
            "csv": str(self.folder / CSV),
            "latex": str(self.folder / LATEX),
            "figures": list(map(str, self.figures)),
        }

    def as_text(self) -> str:
        others = ", ".join([CSV, LATEX, *(figure.name for figure in self.figures)])
        files = [("Report", str(self.folder / PAGE)), ("Beside it", others)]
        return "\n".join([self.results.text(), "", *aligned(files)])


def run_benchmark(
    plan: Plan,
    experiments: dict[tuple[str, str], Experiment],
    settings: BenchmarkSettings,
    executor: Executor,
    progress: Progress,
) -> BenchmarkOutcome:
    """Run the cells that the store lacks, compare the methods, and write the results.

    Args:
        plan: The tables, methods and seeds.
        experiments: The settings of each table and method, from `config.plan.compose_plan`.
        settings: The command's own keys.
        executor: The workers, which all cells share.
        progress: Tells the user how it is going.
    """
    location = Location.of(next(iter(experiments.values())))
    tasks = _tasks(plan, experiments)
    usual = page_path(location, f"benchmark-{plan.name}").with_suffix("")
    folder = _output_folder(Path(settings.output or usual))
    workers = counted(executor.slots, "worker")
    progress.on_message(f"{plan.name}: {counted(len(tasks), 'cell')} on {workers}.")
    found = {}
    runner = CellRunner(plan.name, location, executor, settings.record)
    with (
        warnings.catch_warnings(action="ignore"),  # as in the runner, until our thread ends
        ThreadPoolExecutor(1) as thread,
        closing(runner.run(tasks, progress)) as results,
    ):
        opened = thread.submit(_prepare_to_write, location, plan.name)  # while the workers fit
        if settings.record:
            opened.result()
        for cell, _ in results:
            found[cell.table, cell.method, cell.seed] = cell
            if cell.reason:
                progress.on_message(
                    f"\n{cell.table}, {cell.method}, seed {cell.seed}: {cell.reason}"
                )
            if opened.done():
                opened.result()  # a store that cannot be used is said now, not at the end
    cells = [found[key] for key in product(plan.tables, plan.methods, plan.seeds)]

    from harness.report.benchmark import BenchmarkReport
    from harness.stats.benchmark import rank_methods

    table = CellTable(cells)
    report = BenchmarkReport(plan.name, table, rank_methods(table.means))
    figures = report.figures()
    files = {PAGE: report.html().encode(errors="replace"), LATEX: report.latex().encode()} | figures
    for name, content in files.items():
        write_atomically(folder / name, content)
    write_batches([table.frame], folder / CSV, Notes())
    run_id = _log(location, plan, cells, report, [folder / name for name in (*files, CSV)])
    return BenchmarkOutcome(
        cells, report, folder, [folder / n for n in figures], run_id, runner.fits
    )


def _tasks(plan: Plan, experiments: dict[tuple[str, str], Experiment]) -> list[CellTask]:
    """List the cells, with those that share a split together. Refuse a table that is unreadable."""
    tables, tasks = SharedTables(), []
    for name in plan.tables:
        first = experiments[name, next(iter(plan.methods))]
        try:
            tables.read(first)
        except InputError as error:
            raise type(error)(f"Table '{name}': {error}") from error
        for seed, method in product(plan.seeds, plan.methods):
            own = experiments[name, method]
            # Without a number of trials, model=auto sets itself a time limit.
            timed = bool(own.search.seconds or (own.portfolio and not own.search.trials))
            load = partial(tables.load_problem, own, first, seed)
            tasks.append(CellTask(Cell(name, method, seed), load, timed))
    return tasks


def _output_folder(folder: Path) -> Path:
    try:
        folder = folder.expanduser().resolve()
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make {folder}: {error.strerror}. Set another output=.") from error
    return folder


def _prepare_to_write(location: Location, name: str) -> None:
    """Open MLflow and import what draws, which would otherwise leave every worker idle."""
    from harness.tracking.connection import connect, experiment_id

    experiment_id(connect(location, create=True), location, name)
    import_module("harness.report.benchmark")


def _log(
    location: Location, plan: Plan, cells: list[Cell], report: "BenchmarkReport", files: list[Path]
) -> str:
    from harness.tracking.auxiliary_runs import Entry, log_auxiliary_run

    parts = [
        Entry(
            f"{cell.table} / {cell.method} / {cell.seed}",
            cell.params | _fields(cell, ("table", "method", "seed", "metric", "reason", "run_id")),
            {f"holdout_{cell.metric}": cell.score, f"best_val_{cell.metric}": cell.cv}
            | _fields(cell, ("seconds", "trials")),
            status="FAILED" if cell.state == "failed" else "FINISHED",
        )
        for cell in cells
    ]
    ranking, key = report.ranking, fingerprint(plan.model_dump(), [vars(cell) for cell in cells])
    params = {f"tables.{name}": " ".join(words) for name, words in plan.tables.items()}
    params |= {f"methods.{name}": " ".join(words) for name, words in plan.methods.items()}
    params |= {"seeds": str(list(plan.seeds)), "common": " ".join(plan.common)}
    metrics = {f"rank_{method}": rank for method, rank in ranking.ranks.items()}
    whole = Entry(f"benchmark-{key[:8]}", {**params}, {**metrics, "friedman_p": ranking.friedman.p})
    return log_auxiliary_run(location, plan.name, key, whole, parts, files)


def _fields(cell: Cell, names: Iterable[str]) -> dict[str, Any]:
    return {name: getattr(cell, name) for name in names if getattr(cell, name) is not None}
