"""`model=auto`: proven starting points first, then search in the families where it pays."""

import math
from collections.abc import Sequence
from dataclasses import replace

from harness.evaluation.problem import Problem
from harness.evaluation.trial import Candidate, Trial, ranked
from harness.features.columns.category import MAX_LEVELS
from harness.features.steps.auto import EMBEDDING
from harness.features.steps.encoders import TEXT_COMPONENTS
from harness.samplers.sampling import Sampling
from harness.settings.experiment import Experiment, StartingPoint
from harness.space.space import FAMILY, Space
from harness.space.tree import Choice

DEFAULT_TRIALS = 30
VARIED = {"step": "auto", "embedding": {"one_of": list(EMBEDDING)}}
VECTOR_COLUMNS = 100  # that a column of vectors costs about as much as
MEASURED_ROWS = 1000
NEARLY_ALL = 0.7  # a larger sample would save too little
FEWEST_SAMPLE_ROWS, FEWEST_ROWS_PER_CLASS = 200, 5


class Portfolio(Sampling):
    def __init__(self, space: Space, experiment: Experiment, problem: Problem) -> None:
        super().__init__(space, experiment.search, experiment.seed)
        width = width_of(problem)
        starts = [
            _on_share(_starting_point(space, entry), _share(entry, problem, width))
            for entry in experiment.portfolio
        ]
        self._starts = list({candidate.key: candidate for candidate in starts}.values())
        by_share = sorted(starts, key=lambda candidate: candidate.rows)
        self._shares = {candidate.recipe.family: candidate.rows for candidate in by_share}
        self._costs = {entry.model: entry.cost for entry in experiment.portfolio}

    def horizon(self, number: int) -> int:
        """Keep starting points close together, so that all but the first two can be raced."""
        return max(super().horizon(number), min(number, len(self._starts)) - 1)

    def rivals(self, candidate: Candidate) -> Sequence[str]:
        """Race within the family first: the ensemble may want its best even if that trails."""
        return [candidate.recipe.family, "all"]

    def _choose(self, number: int, trials: Sequence[Trial]) -> Candidate | None:
        if number < len(self._starts):
            return self._starts[number]
        candidate = super()._choose(number, trials)
        return candidate and _on_share(candidate, self._shares.get(candidate.recipe.family, 1))

    def _families(self, number: int, trials: Sequence[Trial]) -> list[str]:
        """Order the families by effort spent, which falls with the square of their rank.

        Costs are nominal, because clocks differ.
        """
        if self._search.per_family:
            return super()._families(number, trials)
        best_first = dict.fromkeys(t.family for t in ranked(trials[: self.horizon(number)]))
        ranks = {family: rank for rank, family in enumerate(best_first, 1)}

        def effort(family: str) -> float:
            rank = ranks.get(family, len(self._costs))
            return (self._by_family[family] + 1) * self._costs[family] * rank**2

        return sorted(self._costs, key=effort)


def suited_to(problem: Problem, experiment: Experiment) -> Experiment:
    """Drop the portfolio's entries that are too slow for this table, and set a default budget."""
    if not experiment.portfolio:
        return experiment
    encoders = [encoder for some in problem.schema.encoders.values() for encoder in some]
    rows, width, classes = len(problem.train), width_of(problem), len(problem.target.classes)
    features = experiment.features
    if any(encoder.model for encoder in encoders) and features.get("auto") == {"step": "auto"}:
        features = features | {"auto": VARIED}
    entries = tuple(
        entry
        for entry in experiment.portfolio
        if entry.suits(rows, rows * width * _outputs(problem), classes)
        and (encoders or not entry.vectors)
        and (features.get("auto") == VARIED or not entry.embedding)
    )
    families = {entry.model for entry in entries}
    search = experiment.search
    if search.method == "sampler" and not (search.trials or search.seconds or search.per_family):
        seconds = min(600, 60 * (1 + rows * (width + classes) // 500_000))
        search = search.model_copy(update={"trials": DEFAULT_TRIALS, "seconds": seconds})
    model = {name: entry for name, entry in experiment.model.items() if name in families}
    if not problem.target.classes:
        model = {name: entry | {"calibrate": None} for name, entry in model.items()}
    changes = {"portfolio": entries, "model": model, "search": search, "features": features}
    return experiment.model_copy(update=changes)


def width_of(problem: Problem) -> int:
    """Count a row's cells as they weigh on a fit: text by its letters, a category by its levels."""
    sample = problem.X.iloc[problem.train[:: math.ceil(len(problem.train) / MEASURED_ROWS)]]
    width = VECTOR_COLUMNS * sum(map(len, problem.schema.encoders.values()))
    for name, kind in problem.context.kinds.items():
        if kind == "text":
            width += TEXT_COMPONENTS + int(sample[name].str.len().sum()) // len(sample)
        elif kind == "category":  # a level's column is mostly zeros, and quick
            width += 1 + min(sample[name].nunique(), MAX_LEVELS) // 4
        else:
            width += 1
    return width


def _outputs(problem: Problem) -> int:
    return len(problem.target.classes) if problem.target.task == "multiclass" else 1


def _share(entry: StartingPoint, problem: Problem, width: int) -> float:
    """Return the share of a fold's training rows that the entry may learn from."""
    fewest = max(FEWEST_SAMPLE_ROWS, FEWEST_ROWS_PER_CLASS * len(problem.target.classes))
    affordable = max(fewest, entry.sample_cells / width / _outputs(problem))
    share = min(affordable, entry.sample or math.inf) / len(problem.folds[-1].train)
    return share if share < NEARLY_ALL else 1.0


def _on_share(candidate: Candidate, share: float) -> Candidate:
    if share == 1:
        return candidate
    return replace(candidate, rows=share, params=candidate.params | {"search.share": share})


def _starting_point(space: Space, entry: StartingPoint) -> Candidate:
    """Make the entry's candidate, as far as the space, which the user may narrow, has it."""
    family, picks = entry.model, {FAMILY: entry.model}
    wanted = {f"{FAMILY}.{family}.params.{k}": v for k, v in entry.params.items()}
    wanted["features.auto.embedding"] = entry.embedding or EMBEDDING[0]
    for dimension in space.dimensions.values():
        if dimension.key in wanted:
            value = wanted[dimension.key]
            pick = str(value) if isinstance(dimension.domain, Choice) else value
            if pick in dimension.domain:
                picks[dimension.name] = pick
    return Candidate.at(space.point(picks))
