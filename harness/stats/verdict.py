"""What a study's scores amount to."""

import math
from dataclasses import dataclass
from typing import Literal

Finding = Literal["better", "worse", "cannot tell"]
# How to write a number, by its size.
FORMS = ((1e12, ".3e"), (1000, ",.0f"), (100, ".1f"), (10, ".2f"), (1e-3, ".4f"), (0, ".2e"))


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


def number(score: float, signed: bool = False) -> str:
    """Write a `score` with the digits that suit its size, and if `signed` with its sign."""
    if math.isnan(score):
        return ""
    digits = next(form for least, form in FORMS if abs(score) >= least) if score else ".4f"
    return format(score, "+" * signed + digits)
