"""TPE against random against grid. Fits are shared with each other and with ordinary studies."""

import math
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

from harness.data.fingerprint import fingerprint
from harness.errors import ConfigError, SearchError
from harness.evaluation.job import TRAINING_ROWS, Job
from harness.evaluation.problem import Problem
from harness.evaluation.trial import Trial, ranked
from harness.io.table import read_table
from harness.model.packing import unpack
from harness.model.predictions import Predictions
from harness.report.wording import aligned, shown
from harness.samplers.portfolio import DEFAULT_TRIALS
from harness.samplers.proposers import make_proposer
from harness.search.loop import Proposer, Search
from harness.search.scheduler import Executor, Scheduler
from harness.settings.experiment import Experiment
from harness.settings.location import Location
from harness.settings.search import SearchSettings
from harness.space.space import Space
from harness.stats.duel import Bout, Duel, settle
from harness.stats.verdict import number
from harness.storage.files import write_atomically
from harness.storage.fits import FitStore
from harness.storage.identity import fit_scope
from harness.storage.ledger import Ledger
from harness.study.assess import count_look
from harness.study.preflight import preflight
from harness.study.progress import Progress
from harness.study.report import page_path

SAMPLERS = {"tpe": "optuna.samplers.TPESampler", "random": "optuna.samplers.RandomSampler"}
SEARCHERS = (*SAMPLERS, "grid")


@dataclass(frozen=True)
class DuelOutcome:
    duel: Duel
    picture: Path
    run_id: str
    fits: int  # made by this command

    def as_text(self) -> str:
        duel = self.duel
        rows = [("", "best CV", "behind by", "seconds", "holdout", "behind by")]
        for one in duel.standings:
            on_folds = number(one.best), shown(one.behind, signed=True), f"{one.seconds:.1f}"
            on_holdout = shown(one.holdout), shown(one.behind_on_holdout, signed=True)
            rows.append((one.searcher, *on_folds, *on_holdout))
        seeds, fits = len(duel.bouts) // len(SEARCHERS), duel.bouts[0].fits[-1]
        heading = f"Mean {duel.metric} over {seeds} seeds, with {fits:,} fits each:"
        remarks = [f"  - {remark}" for remark in duel.remarks]
        return "\n".join(
            ["", heading, "", *aligned(rows), "", *remarks, "", f"  Picture  {self.picture}"]
        )


def run_duel(
    experiment: Experiment, seeds: int, executor: Executor, progress: Progress
) -> DuelOutcome:
    space, location = Space(experiment), Location.of(experiment)
    budget = _budget(experiment, space)
    problem = Problem.of(read_table(experiment.data), experiment)
    preflight(experiment, space, problem)
    kept = FitStore(Ledger(location.private), fit_scope(problem, experiment))
    bouts, held, folds = [], [], len(problem.folds)
    with (
        closing(Scheduler(executor, kept, problem, experiment.search.fit_seconds)) as fits,
        progress.bar("Duel", len(SEARCHERS) * seeds * budget) as bar,
    ):
        for searcher, turn in product(SEARCHERS, range(seeds)):
            seed, trials = experiment.seed + turn, list[Trial]()
            proposer = _proposer(searcher, seed, budget, experiment, problem)
            search = Search(proposer, fits, race=None, folds=folds, keep_fold_models=False)
            for _ in search.run(trials, budget, lambda: math.inf):
                bar.update()
            if not ranked(trials):
                raise SearchError(f"No trial of {searcher} finished: {trials[0].reason}")
            held.append(predictions := _on_holdout(problem, fits, ranked(trials)[0]))
            score = problem.score(problem.holdout, predictions) if predictions else None
            bouts.append(Bout.of(searcher, seed, trials, folds, score))
    duel = settle(problem, bouts, held)
    key = fingerprint(kept.scope, [(bout.best, bout.params) for bout in bouts])
    picture = page_path(location, f"{experiment.title}-duel-{key[:8]}").with_suffix(".png")
    run_id = _record(duel, experiment, key, picture)
    return DuelOutcome(duel, picture, run_id, fits.count)


def _budget(experiment: Experiment, space: Space) -> int:
    if experiment.portfolio or space.count() < 2:
        raise ConfigError("A duel needs a space to search. Choose a model, as in model=svm.")
    if experiment.search.seconds:
        raise ConfigError("A duel's budget is search.trials. Leave out search.seconds.")
    return int(min(experiment.search.trials or DEFAULT_TRIALS, space.count()))


def _proposer(
    searcher: str, seed: int, budget: int, experiment: Experiment, problem: Problem
) -> Proposer:
    """Nothing is raced, so that equal trials are equal fits."""
    space, own = Space(experiment), experiment.search.sampler
    if searcher in SAMPLERS:
        options = own if own.get("_target_") == SAMPLERS[searcher] else {}
        sampler = options | {"_target_": SAMPLERS[searcher]}
        sampler.pop("seed", None)
        search = SearchSettings(sampler=sampler, window=experiment.search.window)
    else:  # the coarsest grid that uses the whole budget; the seed sets the order of its cells
        enough = (points for points in range(2, budget) if space.count(points) >= budget)
        search = SearchSettings(method="grid", resolution=next(enough, max(budget, 2)))
    own_turn = experiment.model_copy(update={"search": search, "seed": seed})
    return make_proposer(own_turn, space, replace(problem, seed=seed))


def _on_holdout(problem: Problem, fits: Scheduler, winner: Trial) -> Predictions | None:
    if not len(problem.holdout):
        return None
    job = Job(replace(winner.candidate, smaller=()), TRAINING_ROWS, keep_model=True)
    if (result := fits.gather([job])[0]) and result.error:
        raise SearchError(f"The final fit of {winner.family} failed: {result.error}")
    count_look(fits.kept.ledger, problem, fits.kept.scope, winner)
    return unpack(fits.kept.model(job).content).predictions(problem.X.iloc[problem.holdout])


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
