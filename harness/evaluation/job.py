"""The unit of work, one candidate on one fold, and what comes back from it."""

from dataclasses import dataclass, field

from harness.evaluation.candidate import Candidate
from harness.model.packing import Packed
from harness.model.predictions import Predictions
from harness.space.recipe import Context

# In place of a fold's number: fit a model to keep, and score nothing.
TRAINING_ROWS = -1
ALL_ROWS = -2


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
