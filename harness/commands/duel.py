"""TPE against random against grid: a benchmark of searchers, on one table and one set of folds."""

from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd

from harness.data.fingerprint import fingerprint
from harness.errors import ConfigError, SearchError, counted
from harness.evaluation.problem import Problem
from harness.report.saving import page_path
from harness.report.wording import aligned, shown
from harness.samplers.portfolio import DEFAULT_TRIALS
from harness.search.cell import Cell
from harness.search.scheduler import Executor
from harness.settings.experiment import Experiment, SearchSettings
from harness.settings.location import Location
from harness.space.space import Space
from harness.stats.duel import Duel, SearchRun, summarise
from harness.stats.verdict import MetricDisplay
from harness.storage.files import write_atomically
from harness.storage.ledger import Ledger
from harness.study.cells import CellRunner, CellTask
from harness.study.progress import Progress
from harness.study.run import load_problem

SAMPLERS = {"tpe": "optuna.samplers.TPESampler", "random": "optuna.samplers.RandomSampler"}
SEARCHERS = (*SAMPLERS, "grid")


@dataclass(frozen=True)
class DuelOutcome:
    duel: Duel
    picture: Path
    run_id: str
    fits: int  # made by this command

    def as_data(self) -> dict[str, Any]:
        return vars(self) | {"remarks": self.duel.remarks}

    def as_text(self) -> str:
        duel, metric = self.duel, MetricDisplay(self.duel.metric)
        rows = [("", "best CV", "behind by", "seconds", "holdout", "behind by")]
        for one in duel.standings:
            on_folds = metric.text(one.best), shown(one.behind, signed=True), f"{one.seconds:.1f}"
            on_holdout = metric.text(one.holdout) or "-", shown(one.behind_on_holdout, signed=True)
            rows.append((one.searcher, *on_folds, *on_holdout))
        seeds, fits = len(duel.bouts) // len(SEARCHERS), duel.bouts[0].fits[-1]
        heading = f"Mean {metric.name} over {counted(seeds, 'seed')}, with {fits:,} fits each:"
        remarks = [f"  - {remark}" for remark in duel.remarks]
        return "\n".join(
            ["", heading, "", *aligned(rows), "", *remarks, "", f"  Picture  {self.picture}"]
        )


def run_duel(
    experiment: Experiment,
    seeds: int,
    executor: Executor,
    progress: Progress,
    frame: pd.DataFrame | None = None,
) -> DuelOutcome:
    """Run each searcher once for each seed, and compare them.

    Args:
        experiment: The study whose space to search.
        seeds: How many seeds, from the experiment's own.
        executor: The workers.
        progress: Tells the user how it is going.
        frame: A table to use in place of the one that the settings name.
    """
    space, location = Space(experiment), Location.of(experiment)
    budget = _budget(experiment, space)
    problem, experiment = load_problem(experiment, frame)

    def load(settings: Experiment) -> tuple[Problem, Experiment]:
        return problem, settings  # the seed changes the search, and not the folds

    turns = list(product(SEARCHERS, range(experiment.seed, experiment.seed + seeds)))
    tasks = [
        CellTask(Cell("duel", *turn), partial(load, _settings(*turn, budget, experiment)))
        for turn in turns
    ]
    runner = CellRunner(experiment.title, location, executor)
    found = {(one.cell.method, one.cell.seed): one for one in runner.run(tasks, progress)}
    ledger, bouts = Ledger(location.private), []
    for cell, _ in map(found.__getitem__, turns):
        if not cell.study:
            raise SearchError(f"{cell.method} failed with seed {cell.seed}: {cell.reason}")
        trials = ledger.trials(cell.study)[: cell.trials]
        bouts.append(SearchRun.of(cell.method, cell.seed, trials, len(problem.folds), cell.score))
    duel = summarise(problem, bouts, [found[turn].predictions for turn in turns])
    key = fingerprint(problem.fingerprint, [(bout.best, bout.params) for bout in bouts])
    picture = page_path(location, f"{experiment.title}-duel-{key[:8]}").with_suffix(".png")
    run_id = _record(duel, experiment, key, picture)
    return DuelOutcome(duel, picture, run_id, runner.fits)


def _budget(experiment: Experiment, space: Space) -> int:
    if experiment.portfolio or space.count() < 2:
        raise ConfigError("A duel needs a space to search. Choose a model, as in model=svm.")
    if experiment.search.seconds:
        raise ConfigError("A duel's budget is search.trials. Leave out search.seconds.")
    return int(min(experiment.search.trials or DEFAULT_TRIALS, space.count()))


def _settings(searcher: str, seed: int, budget: int, experiment: Experiment) -> Experiment:
    """Return one searcher's settings. Nothing is raced, so that equal trials are equal fits."""
    space, own = Space(experiment), experiment.search.sampler
    if searcher in SAMPLERS:
        options = own if own.get("_target_") == SAMPLERS[searcher] else {}
        sampler = options | {"_target_": SAMPLERS[searcher]}
        sampler.pop("seed", None)
        method = SearchSettings(trials=budget, sampler=sampler, window=experiment.search.window)
    else:  # the coarsest grid that uses the whole budget; the seed sets the order of its cells
        enough = (points for points in range(2, budget) if space.count(points) >= budget)
        method = SearchSettings(
            trials=budget, method="grid", resolution=next(enough, max(budget, 2))
        )
    own_turn = {"search": method, "seed": seed, "refit": "train", "threshold": None, "ensemble": ()}
    return experiment.model_copy(update=own_turn)


def _record(duel: Duel, experiment: Experiment, key: str, picture: Path) -> str:
    from harness.report.duel import duel_png
    from harness.tracking.auxiliary_runs import Entry, log_auxiliary_run

    write_atomically(picture, duel_png(duel))
    best, holdout = f"best_val_{duel.metric}", f"holdout_{duel.metric}"
    means: dict[str, float | None] = {}
    for standing in duel.standings:
        searcher, held = standing.searcher, standing.holdout
        means[f"{searcher}_{best}"] = standing.best
        means[f"{searcher}_{holdout}"] = held.score if held else None
    bouts = [
        Entry(
            f"{bout.searcher}-seed-{bout.seed}",
            {"searcher": bout.searcher, "seed": bout.seed} | bout.params,
            {holdout: bout.holdout},
            {
                best: list(zip(bout.fits, bout.best, strict=True)),
                "seconds": list(zip(bout.fits, bout.seconds, strict=True)),
            },
        )
        for bout in duel.bouts
    ]
    sizes = {"seeds": len(bouts) // len(SEARCHERS), "fits": duel.bouts[0].fits[-1]}
    whole = Entry(f"duel-{key[:8]}", {"metric": duel.metric, **sizes}, means)
    return log_auxiliary_run(
        Location.of(experiment), experiment.title, key, whole, bouts, [picture]
    )
