"""What a study's scores amount to, and how people say them.

Pages, plots and the terminal show `RMSE 158`. JSON and MLflow keep scikit-learn's names and signs.
"""

import math
import re
from dataclasses import dataclass
from typing import Any, Literal

Finding = Literal["better", "worse", "cannot tell"]
# How to write a number, by its size.
FORMS = ((1e12, ".3e"), (1000, ",.0f"), (100, ".1f"), (10, ".2f"), (1e-3, ".4f"), (0, ".2e"))


SHORT_NAMES = {
    "root_mean_squared_log_error": "RMSLE",
    "root_mean_squared_error": "RMSE",
    "mean_squared_log_error": "MSLE",
    "mean_squared_error": "MSE",
    "mean_absolute_percentage_error": "MAPE",
    "mean_absolute_error": "MAE",
    "brier_score": "Brier score",
    "roc_auc": "AUC",
    "f1": "F1",
    "r2": "R²",
}
ERRORS = re.compile(r"^neg_|_(loss|error|deviance)$|(^|_)(r?msl?e|mae|[sw]?mape)$|^brier")
AT_MOST_ONE = re.compile(
    "roc_auc|average_precision|(balanced_|top_k_)?accuracy|f1|precision|recall|jaccard"
    "|matthews|r2|d2_|explained_variance"
)


@dataclass(frozen=True)
class Interval:
    """A score, or a difference of scores, with 95% limits if the rows allow any."""

    score: float
    low: float | None = None
    high: float | None = None

    @property
    def finding(self) -> Finding:
        """Tell on which side of zero a difference's whole interval lies, if on either."""
        if self.low is not None and self.low > 0:
            return "better"
        return "worse" if self.high is not None and self.high < 0 else "cannot tell"

    def limits(self, signed: bool = False) -> str:
        """Write the limits, `signed` if they are a difference's; nothing if there are none."""
        if self.low is None or self.high is None:
            return ""
        return f"95%: {number(self.low, signed)} to {number(self.high, signed)}"

    def describe(self, signed: bool = False) -> str:
        """Write the score with any limits, `signed` if it is a difference."""
        return f"{number(self.score, signed)} ({self.limits(signed)})".removesuffix(" ()")


@dataclass(frozen=True)
class Ablation:
    """The best trial's expected score without some columns that may be leaks."""

    columns: tuple[str, ...]
    score: float


@dataclass(frozen=True)
class Cost:
    """What the winner's errors cost for each row, or for each unit of weight."""

    cv: float  # out of fold, at cutoffs that were chosen on other rows
    holdout: float | None
    uncut: float  # out of fold, with no threshold set


@dataclass(frozen=True)
class Verdict:
    estimate: Interval | None = None  # the winner's CV score, corrected for having picked it
    holdout: Interval | None = None
    gain: Interval | None = None  # of the corrected estimate over the untuned model
    holdout_uses: int = 0  # how many models the store has scored on these holdout rows
    remarks: tuple[str, ...] = ()  # in plain words; the first is the headline
    promised: Interval | None = None  # the estimate, or a holdout score that is clearly worse
    without: tuple[Ablation, ...] = ()
    cost: Cost | None = None  # if `threshold` gives the errors' costs


def number(score: float, signed: bool = False, like: float | None = None) -> str:
    """Write a `score` with the digits that suit its size, or `like`'s; if `signed`, with a sign."""
    if math.isnan(score):
        return ""
    size = abs(like or score)
    digits = next(form for least, form in FORMS if size >= least) if size else ".4f"
    if 1e-3 <= size < 1e-2 and not signed:  # such as a small target's error
        digits = ".5f"
    return format(score, "+" * signed + digits)


class MetricDisplay:
    """A metric's everyday name and sign. Every method takes scores in scikit-learn's sign.

    Gains need no turning round: a positive gain is an improvement under any metric.

    Args:
        metric: A scikit-learn scorer's name, or the import path of the user's own.
    """

    def __init__(self, metric: str) -> None:
        self._metric = metric
        name = metric.rpartition(".")[2]
        self.is_error = bool(ERRORS.search(name))
        name = name.removeprefix("neg_")
        for long, short in SHORT_NAMES.items():
            name = re.sub(f"^{long}(?=_|$)", short, name)
        self.name = name.replace("_", " ")
        self.better = "lower" if self.is_error else "higher"

    def __str__(self) -> str:
        return f"{self.name} ({self.better} is better)"

    def value(self, scores: Any) -> Any:
        """Turn `scores`, a number or an array, to the everyday sign: errors are positive."""
        return 0 - scores if self.is_error else scores  # unlike -x, this never gives -0.0

    def interval(self, interval: Interval) -> Interval:
        """Turn an `interval` to the everyday sign, with its lower limit first."""
        if not self.is_error:
            return interval
        if interval.low is None or interval.high is None:
            return Interval(0 - interval.score)
        return Interval(0 - interval.score, 0 - interval.high, 0 - interval.low)

    def text(self, score: float | Interval | None) -> str:
        """Write a `score`, with its limits if it has any. None gives an empty string."""
        if isinstance(score, Interval):
            return self.interval(score).describe()
        return "" if score is None else number(self.value(score))

    def is_perfect(self, score: float) -> bool:
        """Tell whether `score`, as it is written, is the best that the metric allows."""
        if self.is_error:  # other errors are in the target's units, where 1e-12 may be much
            return abs(score) < 1e-12 if re.search("log_loss|brier", self._metric) else score == 0
        return bool(AT_MOST_ONE.match(self._metric)) and number(score) == number(1)


def p_text(p: float, prefix: bool = False) -> str:
    """Write the p-value `p`, which is never zero; with `prefix`, as `p=0.030` or `p<0.001`."""
    if p < 0.001:
        return "p<0.001" if prefix else "<0.001"
    return f"p={p:.3f}" if prefix else f"{p:.3f}"
