"""A Candidate is a point of the space, a Job its fit on one fold, and a Trial all its folds."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean, pstdev
from typing import Any, Literal

from harness.data.fingerprint import fingerprint
from harness.model.build import stage_parameter
from harness.model.model import Packed
from harness.model.predictions import Predictions
from harness.space.recipe import Context, Recipe
from harness.space.space import Point

# In place of a fold's number: fit a model to keep, and score nothing.
TRAINING_ROWS = -1
ALL_ROWS = -2


ENSEMBLE = "ensemble"  # the family of a trial that combines others
State = Literal["complete", "stopped", "failed"]


@dataclass(frozen=True)
class Candidate:
    recipe: Recipe
    params: dict[str, Any] = field(default_factory=dict)  # by full key, as users see them
    picks: dict[str, Any] = field(default_factory=dict)  # by dimension, as samplers see them
    rows: float = 1.0  # the share of a fold's training rows that it learns from
    smaller: tuple[int, ...] = ()  # tree counts that are scored from the same fit
    provisional: bool = False  # on a low rung of halving, so it cannot win
    pilot: int | None = None  # in a raced grid, the trial that tries its settings on few trees

    @classmethod
    def at(cls, point: Point) -> "Candidate":
        return cls(Recipe(**point.settings), point.params, point.picks)

    @cached_property
    def key(self) -> str:
        """Return a name that is equal for candidates that are fitted alike, in any study."""
        recipe = self.recipe
        model = {name: value for name, value in recipe.model.items() if name != "curve"}
        model["params"] = sorted(recipe.params.items())
        return fingerprint(sorted(model.items()), recipe.features, recipe.resample, self.rows)

    def stages(self, context: Context) -> str | None:
        """Return the parameter whose smaller values one fit can answer for, if there is one."""
        model = self.recipe.model
        return model["stages"] if "stages" in model else stage_parameter(self.recipe, context)

    def with_parameter(self, name: str, value: Any) -> "Candidate":
        model = self.recipe.model | {"params": self.recipe.params | {name: value}}
        return replace(self, recipe=replace(self.recipe, model=model), smaller=())

    def describe(self) -> str:
        shown = {short_key(key): value for key, value in self.params.items() if key != "model"}
        return " ".join(
            f"{key}={_rounded(value)}" if isinstance(value, float) else f"{key}={value}"
            for key, value in shown.items()
        )


def _rounded(value: float) -> str:
    """Write three digits, but a number such as a year in full."""
    return f"{value:.0f}" if 100 <= abs(value) < 1e6 else f"{value:.3g}"


def short_key(key: str) -> str:
    """Shorten model.rf.params.max_depth to `max_depth`, and features.select.k to `select.k`."""
    return key.partition(".params.")[2] or key.removeprefix("features.")


def sharing_fits(candidates: Iterable[Candidate], context: Context) -> list[list[Candidate]]:
    """Group candidates that differ only in tree count, largest first; one fit serves a group."""
    groups: dict[str, dict[int, Candidate]] = defaultdict(dict)
    for candidate in candidates:
        name = candidate.stages(context)
        size = candidate.recipe.params.get(name) if name else None
        if name and isinstance(size, int):
            groups[candidate.with_parameter(name, "any").key].setdefault(size, candidate)
        else:
            groups[candidate.key].setdefault(0, candidate)
    return [
        [
            replace(group[size], smaller=tuple(other for other in sorted(group) if other < size))
            for size in sorted(group, reverse=True)
        ]
        for group in groups.values()
    ]


@dataclass(frozen=True)
class Job:
    candidate: Candidate
    fold: int
    keep_model: bool = False

    @property
    def key(self) -> tuple[str, int]:
        return self.candidate.key, self.fold

    def answers(self, context: Context) -> list["Job"]:
        """List this job, then those that its fit settles on the way."""
        if not self.candidate.smaller or self.fold < 0:
            return [self]
        name = str(self.candidate.stages(context))
        prefixes = (self.candidate.with_parameter(name, size) for size in self.candidate.smaller)
        return [self, *(Job(prefix, self.fold) for prefix in prefixes)]


@dataclass(frozen=True)
class FoldResult:
    validation: dict[str, float] = field(default_factory=dict)  # by metric
    train: dict[str, float] = field(default_factory=dict)
    rows: int = 0  # that were learnt from
    fit_time: float = 0.0
    predict_time: float = 0.0
    warnings: tuple[str, ...] = ()
    model_bytes: int = 0  # known once a model was kept
    error: str | None = None
    rounds: int = 0  # that early stopping chose

    @property
    def score(self) -> float:
        """Return the score by the deciding metric, which is the first."""
        return next(iter(self.validation.values()))

    @property
    def train_score(self) -> float:
        return next(iter(self.train.values()))


@dataclass(frozen=True)
class Output:
    """A result with its bulky parts, which go to disk and not into a Trial."""

    result: FoldResult
    predictions: Predictions | None = None
    model: Packed | None = None


@dataclass(frozen=True, repr=False)
class Trial:
    number: int
    candidate: Candidate
    state: State
    results: tuple[FoldResult, ...]  # of the folds it finished, in order
    reason: str = ""  # why it stopped or failed
    projected: float | None = None  # what a stopped trial was heading for; samplers are told this
    started: float = 0.0
    ended: float = 0.0

    @property
    def family(self) -> str:
        return self.candidate.recipe.family

    @property
    def params(self) -> dict[str, Any]:
        return self.candidate.params

    @property
    def folds(self) -> list[float]:
        """List the deciding metric on each finished fold."""
        return [result.score for result in self.results]

    @property
    def is_scored(self) -> bool:
        """Tell whether it finished a fold, and did not fail."""
        return self.state != "failed" and bool(self.results)

    @property
    def score(self) -> float:
        """Return the mean over finished folds, or NaN for a trial that is not scored."""
        return fmean(self.folds) if self.is_scored else float("nan")

    @property
    def spread(self) -> float:
        return pstdev(self.folds)

    @property
    def train_score(self) -> float:
        return fmean(result.train_score for result in self.results)

    @property
    def fit_time(self) -> float:
        return fmean(result.fit_time for result in self.results)

    @property
    def predict_time(self) -> float:
        return fmean(result.predict_time for result in self.results)

    @property
    def job_seconds(self) -> float:
        """Estimate one fold's whole job, in which training rows are scored too."""
        return self.fit_time + 2 * self.predict_time

    def describe(self) -> str:
        if self.family == ENSEMBLE:
            return "{ensemble} ensemble of {members}".format_map(self.params)
        return f"{self.family} {self.candidate.describe()}".strip()

    def __repr__(self) -> str:
        outcome = f"score {self.score:.5g}" if self.is_scored else self.reason
        return f"<Trial {self.number}: {self.describe()}; {self.state}, {outcome}>"


def ranked(trials: Iterable[Trial]) -> list[Trial]:
    """List the complete trials, best first; the earlier of two equals wins."""
    complete = (trial for trial in trials if trial.state == "complete")
    return sorted(complete, key=lambda trial: (-trial.score, trial.number))


def family_bests(trials: Iterable[Trial], most: int = 1) -> list[Trial]:
    """List the `most` best of each family's complete `trials`, best first."""
    taken: Counter[str] = Counter()
    bests = []
    for trial in ranked(trials):
        taken[trial.family] += 1
        if taken[trial.family] <= most:
            bests.append(trial)
    return bests
