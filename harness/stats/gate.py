"""Whether a challenger may replace a champion."""

import math
from dataclasses import dataclass, field

import numpy as np

from harness.evaluation.problem import Problem
from harness.model.model import Model
from harness.model.predictions import Predictions
from harness.stats.intervals import gap_on
from harness.stats.verdict import MetricDisplay

GIVE_ROWS = "Give labelled rows that are new to both with data.path=FILE."


@dataclass(frozen=True)
class GateResult:
    passed: bool
    reason: str
    evidence: dict[str, object] = field(default_factory=dict)


def signature_mismatch(challenger: Model, champion: Model) -> str | None:
    """Say what would break for the champion's callers, if anything would."""
    new, old = challenger.schema, champion.schema
    more = [name for name in new.features if name not in old.features]
    if more:
        return f"it needs input columns that the champion does not: {', '.join(more[:10])}"
    for name in new.features:
        if new.kinds[name] != old.kinds[name] and new.kinds[name] not in ("category", "text"):
            return f"it needs the input '{name}' to be {new.kinds[name]}, not {old.kinds[name]}"
    ours, theirs = (_answers(model) for model in (challenger, champion))
    return None if ours == theirs else f"it predicts {ours}, and the champion {theirs}"


def rule(
    table: Problem, rows: np.ndarray, ours: Predictions, theirs: Predictions, margin: float
) -> GateResult:
    """Pass the challenger if the whole 95% interval of its paired gain is above the margin.

    Args:
        table: The labelled rows and the metric.
        rows: The positions in it that are new to both models.
        ours: The challenger's predictions for them.
        theirs: The champion's.
        margin: The gain to exceed, in the metric's units.
    """
    name = table.metric.name
    try:
        scores = table.score(rows, ours), table.score(rows, theirs)
    except (ValueError, AttributeError, KeyError):
        return GateResult(False, f"{name} cannot score both on these rows. Set another metric=.")
    if ours.probabilities is None and theirs.probabilities is not None:
        return GateResult(False, "it gives no probabilities, and the champion does. Calibrate it.")
    if not all(map(math.isfinite, scores)):
        why = f"{name} is undefined on the {len(rows):,} new rows"
        return GateResult(False, f"{why}. It needs more of them, or set another metric=.")
    gain = gap_on(table, rows, ours, theirs)
    passed = gain.low is not None and gain.low > margin
    if passed:
        finding = "it is better" if margin >= 0 else f"it is no more than {-margin:g} worse"
    elif gain.finding == "better":
        finding = f"it is better, but not clearly by margin={margin:g}"
    else:
        finding = "it is worse" if gain.finding == "worse" else "it is not clearly better"
    metric = MetricDisplay(name)
    reason = (
        f"{finding}: {metric.name} {metric.text(scores[0])} against {metric.text(scores[1])} on "
        f"{len(rows):,} rows that neither trained on, a gain of {gain.describe(signed=True)}."
    )
    evidence: dict[str, object] = {"metric": name, "rows": len(rows), "margin": margin}
    evidence |= {"score": scores[0], "champion_score": scores[1]}
    evidence |= {"gain": gain.score, "gain_low": gain.low, "gain_high": gain.high}
    return GateResult(passed, reason, evidence)


def _answers(model: Model) -> str:
    target = model.target
    return f"'{target.name}' as {list(target.classes) or 'a number'}"
