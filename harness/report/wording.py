"""Putting findings into words and columns. `list` uses this, so it imports nothing heavy."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from harness.errors import counted
from harness.stats.verdict import Ablation, Cost, Interval, MetricDisplay, Verdict, number

if TYPE_CHECKING:
    from harness.search.study import Study

MOST_NAMED = 5
WORN_OUT = 10  # looks at one holdout


def cost_detail(cost: Cost) -> str:
    """Say what to set beside the out-of-fold `cost` of a winner's errors."""
    held = "" if cost.holdout is None else f"{number(cost.holdout)} on the holdout; "
    return f"out of fold; {held}{number(cost.uncut)} with no threshold"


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


def in_plain_words(
    study: "Study", verdict: Verdict, beats_dummy: bool, disagrees: bool
) -> Iterator[str]:
    """Say what a verdict's numbers mean for the user, the headline first.

    Args:
        study: The finished study.
        verdict: Its estimate, holdout score and gain.
        beats_dummy: Whether the winner is clearly better than a dummy model.
        disagrees: Whether the holdout's score is clearly not the estimate.
    """
    metric = MetricDisplay(study.problem.metric.name)
    yield _headline(study, verdict, metric, beats_dummy)
    for ablation in verdict.without:
        yield _without(ablation, metric)
    if study.problem.split_columns.evidence:
        yield study.problem.split_columns.evidence
    if disagrees:
        yield _disagreement(study, verdict, metric)
    if verdict.gain and not metric.is_perfect(study.winner.score):
        yield _tuning(study, verdict.gain)
    if verdict.holdout_uses >= WORN_OUT:
        yield (
            f"This holdout has judged {verdict.holdout_uses} winners. Choosing among them by it "
            "makes it flatter too: confirm your choice on fresh rows."
        )


def _headline(study: "Study", verdict: Verdict, metric: MetricDisplay, beats_dummy: bool) -> str:
    problem, promised = study.problem, verdict.promised
    assert promised is not None
    rows = "later rows" if problem.ordered else "new rows"
    if problem.split_columns.group:
        rows = f"rows with a new {problem.split_columns.group}"
    expect = f"Expect {metric.name} near {metric.text(promised)} on {rows}"
    if not beats_dummy:
        dummy = metric.text(study.baseline_scores["dummy"])
        return f"No skill is shown. {expect}, which is not clearly better than a dummy's {dummy}."
    if study.experiment.threshold is not None:
        return f"{expect}, with the cutoff in place; CV scores are from before it was chosen."
    if problem.ordered:
        return f"{expect}; the range is how far it moves from one period to the next."
    bias = number(study.winner.score - promised.score, like=promised.score)
    if promised != verdict.estimate or bias.lstrip("-") == number(0, like=promised.score):
        return f"{expect}."
    trials = counted(len(study.trials), "trial")
    return f"{expect}: picking the best of {trials} flatters the CV score by about {bias}."


def _without(ablation: Ablation, metric: MetricDisplay) -> str:
    *most, last = (f"'{name}'" for name in ablation.columns)
    names = f"{', '.join(most)} and {last}" if most else last
    if len(most) >= MOST_NAMED:
        names = f"the {len(ablation.columns)} columns"
    leak = "leaks" if most else "a leak"
    score = metric.text(ablation.score)
    return f"Without {names}, which may be {leak}, expect {metric.name} near {score}."


def _disagreement(study: "Study", verdict: Verdict, metric: MetricDisplay) -> str:
    assert verdict.holdout and verdict.estimate
    is_worse = verdict.holdout.score < verdict.estimate.score
    said = (
        f"The holdout and the folds disagree: {metric.text(verdict.holdout.score)} against "
        f"{metric.text(verdict.estimate.score)}. The figure to expect is the more cautious one."
    )
    if study.problem.ordered:
        return f"{said} The newest rows are {'harder' if is_worse else 'easier'} than the earlier."
    if is_worse and not study.problem.split_columns.group:
        return f"{said} If rows drift or belong together, set data.time or data.group."
    return said


def _tuning(study: "Study", gain: Interval) -> str:
    untuned = study.baselines["untuned"]
    plain = f"untuned {untuned.family}"
    effort = "Tuning and combining" if study.ensembles else "Tuning"
    if untuned.folds == study.winner.folds and gain.finding == "cannot tell":
        return f"The winner predicts just as the {plain} does."
    return {
        "better": f"{effort} helped: the winner is clearly ahead of the {plain}.",
        "worse": f"{effort} hurt: the {plain} is clearly better. Try search=defaults.",
        "cannot tell": f"{effort} made no clear difference: the {plain} may be as good.",
    }[gain.finding]
