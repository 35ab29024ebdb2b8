"""An Evaluation: a model on new rows, beside what its study promised."""

import math
from dataclasses import dataclass

from harness.stats.drift import Drift
from harness.stats.segments import Segment
from harness.stats.verdict import Interval


@dataclass(frozen=True)
class Evaluation:
    model: str
    input: str
    metric: str
    rows: int  # that were scored or, without labels, compared with training
    score: Interval | None  # None without labels
    promised: Interval
    holds: bool | None  # None where the rows cannot tell
    segments: tuple[Segment, ...]
    drift: tuple[Drift, ...]  # what matters most comes first
    notes: tuple[str, ...]
    report: str | None = None
    run_id: str | None = None


def promise_holds(score: Interval | None, promised: Interval) -> bool | None:
    """Tell whether a `score` falls short of the `promised` one by no more than chance allows.

    Both are uncertain, so their intervals' facing halves are combined (Zou and Donner, 2008).
    """
    if score is None or score.high is None or promised.low is None:
        return None
    reach = math.hypot(score.high - score.score, promised.score - promised.low)
    return promised.score - score.score <= reach or math.isclose(score.score, promised.score)
