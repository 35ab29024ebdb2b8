"""The proposer for each kind of search: a grid, the defaults, successive halving or a sampler."""

import math
import random
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate

import optuna

from harness.errors import ConfigError
from harness.evaluation.problem import Problem
from harness.evaluation.trial import Candidate, Trial, sharing_fits
from harness.samplers.portfolio import DEFAULT_TRIALS, Portfolio
from harness.samplers.sampling import Sampling, draw
from harness.search.loop import Proposer
from harness.search.racing import is_boosted
from harness.settings.experiment import Experiment, SearchSettings
from harness.space.recipe import Context
from harness.space.space import FAMILY, Space

MOST_CELLS = 100_000
UNRACED_WINDOW = 32  # without a race the window changes no result, so it is wide
FEWEST_PILOT_TREES = 100  # fewer do not rank a forest's settings as many do
MOST_PILOT_SHARE = 0.25  # of the largest forest's trees
# A small forest's labels flip by chance, and its log loss suffers from each class without a vote.
PILOTED_METRICS = (
    "roc_auc",
    "roc_auc_ovr",
    "neg_brier_score",
    "r2",
    "neg_mean_absolute_error",
    "neg_mean_squared_error",
    "neg_root_mean_squared_error",
)

DEFAULT_CANDIDATES = 27
FEWEST_TREES = 5
FEWEST_ROWS_PER_CLASS = 15
TREES = "n_estimators"


def make_proposer(experiment: Experiment, space: Space, problem: Problem) -> Proposer:
    """Make the proposer that `experiment.search` asks for.

    Args:
        experiment: The settings.
        space: The search space.
        problem: The rows, their split and the metric.
    """
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    search = experiment.search
    match search.method:
        case "grid":
            cells = grid_cells(space, search, problem.context, experiment.seed)
            raced = search.race and not search.objective
            return Listed(with_pilots(cells, problem) if raced else cells, search)
        case "defaults":
            return Listed([untuned(space, family) for family in space.families], search)
        case "halving":
            return Halving(space, search, problem)
    if experiment.portfolio:
        return Portfolio(space, experiment, problem)
    return Sampling(space, search, experiment.seed)


def trial_limit(search: SearchSettings, space: Space) -> float:
    """Return the most trials to run. For halving, `search.trials` sizes the first rung instead."""
    if search.method == "halving":
        return math.inf
    if search.trials:
        return search.trials
    if search.per_family:
        return search.per_family * len(space.families)
    return DEFAULT_TRIALS if search.method == "sampler" and not search.seconds else math.inf


class Listed:
    def __init__(self, candidates: list[Candidate], search: SearchSettings) -> None:
        self._candidates = candidates
        self.size: int | None = len(candidates)
        per_fit = max(1 + len(candidate.smaller) for candidate in candidates)
        self._window = per_fit * (search.window if search.race else UNRACED_WINDOW)
        self._pilots_end = 1 + max(
            (n for n, candidate in enumerate(candidates) if candidate.pilot == n), default=-1
        )

    def horizon(self, number: int) -> int:
        """Lag by the window, but let every pilot close before the cells that follow them."""
        pilots = self._pilots_end if number >= self._pilots_end else 0
        return max(pilots, number - self._window + 1)

    def propose(self, number: int, trials: Sequence[Trial]) -> Candidate | None:
        return self._candidates[number] if number < len(self._candidates) else None

    def rivals(self, candidate: Candidate) -> Sequence[str]:
        return ["all"]


def grid_cells(
    space: Space, search: SearchSettings, context: Context, seed: int
) -> list[Candidate]:
    """List the grid's cells in a seeded random order, so that a part still spans the space.

    Args:
        space: The search space.
        search: The `search.*` keys.
        context: The task, the kind of each column, and the seed.
        seed: The seed of the shuffle.
    """
    count = space.count(search.resolution)
    if count > MOST_CELLS:
        raise ConfigError(
            f"The grid has {count:,} cells, and the limit is {MOST_CELLS:,}. "
            "Lower search.resolution, fix some parameters, or use search=tpe."
        )
    groups = sharing_fits(map(Candidate.at, space.grid(search.resolution)), context)
    random.Random(seed).shuffle(groups)
    taken: Counter[str] = Counter()
    cells = []
    for cell in (cell for group in groups for cell in group):
        taken[cell.recipe.family] += 1
        if taken[cell.recipe.family] <= (search.per_family or MOST_CELLS):
            cells.append(cell)
    return cells


def with_pilots(cells: list[Candidate], problem: Problem) -> list[Candidate]:
    """Move large forests to the end of a grid's `cells`, each naming the small one of its kind."""
    metric, context = problem.metric.standard, problem.context
    if metric not in PILOTED_METRICS:
        return cells
    first: list[Candidate] = []
    last: list[Candidate] = []
    for group in sharing_fits(cells, context):
        place = _pilot_place(group, context)
        if place:
            last += [replace(cell, pilot=len(first)) for cell in group[:place]]
            group[place] = replace(group[place], pilot=len(first))
        first += group[place:]
    return first + last


def _pilot_place(group: list[Candidate], context: Context) -> int:
    """Find the pilot among cells that share a fit, the largest first; 0 if there is none."""
    largest = group[0]
    if not largest.smaller or is_boosted(largest.recipe, context):
        return 0
    sizes = [cell.recipe.params[str(largest.stages(context))] for cell in group]
    most = MOST_PILOT_SHARE * sizes[0]
    return max((n for n, size in enumerate(sizes) if FEWEST_PILOT_TREES <= size <= most), default=0)


def untuned(space: Space, family: str) -> Candidate:
    """Return the family's candidate with every parameter at its default."""
    return Candidate.at(space.point({FAMILY: family}))


class Halving:
    def __init__(self, space: Space, search: SearchSettings, problem: Problem) -> None:
        self._space, self._search = space, search
        self._first = _first_rung(space, search, problem)
        if search.resource == "trees":
            room = min(map(_tree_count, self._first)) / FEWEST_TREES
        else:
            fewest = FEWEST_ROWS_PER_CLASS * max(2, len(problem.target.classes))
            room = len(problem.folds[0].train) / fewest
        cuts = math.floor(math.log(max(1, min(len(self._first), room)), search.factor) + 1e-9)
        sizes = [math.ceil(len(self._first) / search.factor**rung) for rung in range(cuts + 1)]
        self._starts = [0, *accumulate(sizes)]
        self.size: int | None = self._starts[-1]

    def horizon(self, number: int) -> int:
        return self._starts[self._rung(number)]

    def rivals(self, candidate: Candidate) -> Sequence[str]:
        return [str(candidate.params.get("search.share"))]

    def propose(self, number: int, trials: Sequence[Trial]) -> Candidate | None:
        rung = self._rung(number)
        if number >= self._starts[-1]:
            return None
        if rung == 0:
            return self._on_rung(self._first[number], rung)
        below = trials[self._starts[rung - 1] : self._starts[rung]]
        best_first = sorted((t for t in below if t.state != "failed"), key=lambda t: -t.score)
        place = number - self._starts[rung]
        if place >= len(best_first):
            return None if not best_first else self._promoted(below[place], rung)
        return self._promoted(best_first[place], rung)

    def _rung(self, number: int) -> int:
        return bisect_right(self._starts, number) - 1

    def _promoted(self, trial: Trial, rung: int) -> Candidate:
        return self._on_rung(Candidate.at(self._space.point(trial.candidate.picks)), rung)

    def _on_rung(self, whole: Candidate, rung: int) -> Candidate:
        share = float(self._search.factor) ** (rung - (len(self._starts) - 2))
        params = whole.params | {"search.share": share}
        candidate = replace(whole, params=params, smaller=(), provisional=share < 1)
        if self._search.resource == "rows":
            return replace(candidate, rows=share)
        return candidate.with_parameter(TREES, round(_tree_count(whole) * share))


def _first_rung(space: Space, search: SearchSettings, problem: Problem) -> list[Candidate]:
    count = search.trials or DEFAULT_CANDIDATES
    if search.candidates == "grid":
        return grid_cells(space, search, problem.context, problem.seed)[: search.trials]
    generator = random.Random(problem.seed)
    drawn = (Candidate.at(space.resolve(partial(draw, generator))) for _ in range(10 * count))
    return list({candidate.key: candidate for candidate in drawn}.values())[:count]


def _tree_count(candidate: Candidate) -> int:
    count = candidate.recipe.params.get(TREES)
    if not isinstance(count, int):
        family = candidate.recipe.family
        raise ConfigError(
            f"search.resource=trees needs model.{family}.params.{TREES}. Set it, if {family} "
            "is made of trees, or use search.resource=rows."
        )
    return count
