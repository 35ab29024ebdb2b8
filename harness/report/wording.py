"""Putting findings into words and columns. `list` uses this, so it imports nothing heavy."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from harness.stats.verdict import Interval, Verdict, number

if TYPE_CHECKING:
    from harness.search.study import Study

WORN_OUT = 10  # looks at one holdout


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """Lay `rows` of text out as indented lines with aligned columns."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def shown(interval: Interval | None, signed: bool = False) -> str:
    """Write an `interval`, `signed` if it is a difference, or a dash if there is none."""
    return interval.describe(signed) if interval else "-"


def trial_states(study: "Study") -> str:
    """Count the trials of a `study` by state, as in `9 complete, 3 stopped`."""
    states = Counter(trial.state for trial in study.trials)
    return ", ".join(f"{count} {state}" for state, count in sorted(states.items()))


def in_plain_words(study: "Study", verdict: Verdict, beats_dummy: bool) -> Iterator[str]:
    """Say what a verdict's numbers mean for the user, the headline first.

    Args:
        study: The finished study.
        verdict: Its estimate, holdout score and gain.
        beats_dummy: Whether the winner is clearly better than a dummy model.
    """
    estimate, holdout = verdict.estimate, verdict.holdout
    assert estimate is not None
    yield _headline(study, estimate, beats_dummy)
    if verdict.gain:
        yield _tuning(study, verdict.gain)
    if holdout and (_is_below(holdout, estimate) or _is_below(estimate, holdout)):
        yield (
            "The holdout and the folds disagree by more than chance. Look for drift, or for rows "
            "that belong together (data.time, data.group)."
        )
    if verdict.holdout_uses >= WORN_OUT:
        yield (
            f"This holdout has judged {verdict.holdout_uses} winners. Choosing among them by it "
            "makes it flatter too: confirm your choice on fresh rows."
        )


def _headline(study: "Study", estimate: Interval, beats_dummy: bool) -> str:
    best, dummy, metric = study.winner.score, study.baselines["dummy"], study.problem.metric.name
    if not beats_dummy:
        return (
            f"No skill is shown: a corrected {metric} of {number(estimate.score)} is not clearly "
            f"above a dummy's {number(dummy.score)}, whatever the best CV score says."
        )
    expect = f"Expect {metric} near {number(estimate.score)} on new rows"
    if study.experiment.threshold is not None:
        return f"{expect}, with the cutoff in place; CV scores are from before it was chosen."
    if number(estimate.score) == number(best):
        return f"{expect}."
    if study.problem.ordered:  # so the gap to the CV score is not all luck
        return f"{expect}; later folds count for more in this than in the CV score."
    return (
        f"{expect}: picking the best of {len(study.trials):,} trials flatters the CV score by "
        f"about {number(best - estimate.score)}."
    )


def _tuning(study: "Study", gain: Interval) -> str:
    plain = f"untuned {study.baselines['untuned'].family}"
    effort = "Tuning and combining" if study.ensembles else "Tuning"
    if gain.low == gain.high == 0:
        return f"The winner predicts just as the {plain} does."
    return {
        "better": f"{effort} helped: the winner is clearly ahead of the {plain}.",
        "worse": f"{effort} hurt: the {plain} is clearly better. Try search=defaults.",
        "cannot tell": f"{effort} made no clear difference: the {plain} may be as good.",
    }[gain.finding]


def _is_below(one: Interval, other: Interval) -> bool:
    return one.high is not None and other.low is not None and one.high < other.low
