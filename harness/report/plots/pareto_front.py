"""Score against the second objective, if there is one."""

from collections.abc import Iterator

from harness.evaluation.trial import Trial, ranked
from harness.report.blocks import Panel
from harness.report.canvas import BLUE, GREY, log_x, new_axes, svg
from harness.report.subject import Subject, label


def panels(subject: Subject) -> Iterator[Panel]:
    study = subject.study
    if not (objective := study.experiment.search.objective):
        return

    def points(trials: list[Trial]) -> tuple[list[float], list[float]]:
        return [getattr(t, objective) for t in trials], [t.score for t in trials]

    front, (seconds, scores) = study.pareto_front(), points(ranked(study.trials))
    axes = new_axes(f"{objective}, seconds", subject.metric)
    axes.plot(seconds, scores, "o", color=GREY, alpha=0.6)
    axes.plot(*points(front), "o-", color=BLUE, drawstyle="steps-pre")
    if max(seconds) > 10 * min(seconds) > 0:
        log_x(axes, min(seconds), max(seconds))
    names = ", ".join(map(label, reversed(front)))
    yield Panel("Pareto front", svg(axes), f"No trial beats these on both, fastest first: {names}.")
