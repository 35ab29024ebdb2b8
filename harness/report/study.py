"""A study's page. A new plot is a file in plots/ with `panels(subject)`, and its place here."""

import shlex
from collections import Counter

from harness.report.page import Headline, Page
from harness.report.plots import (
    boosting_rounds,
    calibration,
    class_balance,
    confusion,
    cutoff,
    decision_regions,
    ensemble_weights,
    leaderboard,
    learning_curves,
    likeness,
    own_importance,
    parameter_importance,
    parameter_scores,
    pareto_front,
    permutation_importance,
    progress,
    ranking_curves,
    reproduction,
    residuals,
    tree,
    worst_rows,
)
from harness.report.subject import Subject, label
from harness.settings.secrets import redact
from harness.stats.verdict import Interval, number

CONTENTS = {
    "Leaderboard": (leaderboard, ensemble_weights, likeness, pareto_front),
    "Search": (progress, parameter_importance, parameter_scores),
    "Learning": (learning_curves, boosting_rounds, class_balance),
    "Predictions": (confusion, ranking_curves, calibration, cutoff, residuals),
    "What the model uses": (permutation_importance, own_importance, decision_regions, tree),
    "Worst rows": (worst_rows,),
    "Reproduce": (reproduction,),
}
# These take milliseconds, so a page has them even when the time budget is spent.
ALWAYS = (leaderboard, ensemble_weights, confusion, own_importance, reproduction)


def study_page(subject: Subject) -> Page:
    study = subject.study
    warnings = [note for note in study.notes if note not in study.problem.notes]
    verdict, *remarks = redact([*(study.verdict.remarks or [""]), *warnings, *study.remarks])
    page = Page(study.name, _subtitle(subject), verdict, _headlines(subject), remarks)
    page.late_advice = (
        f"The command `harness report {shlex.quote(study.name)}` adds those that apply."
    )
    return page.draw(CONTENTS, subject, subject.end, ALWAYS)


def _subtitle(subject: Subject) -> str:
    study, problem = subject.study, subject.problem
    states = Counter(trial.state for trial in study.trials)
    counts = ", ".join(f"{count} {state}" for state, count in sorted(states.items()))
    return (
        f"Predicting {problem.target.name} ({problem.target.task}) from {problem.X.shape[1]:,} "
        f"column(s) of {len(problem.y):,} rows, {len(problem.holdout):,} of them held out. "
        f"Trials by {study.experiment.search.label}, on {len(problem.folds)} folds: {counts}. "
        f"Scores are {subject.metric}; higher is better."
    )


def _headlines(subject: Subject) -> list[Headline]:
    study, winner = subject.study, subject.study.winner
    intervals = {
        "Holdout score": study.verdict.holdout,
        "Corrected estimate": study.verdict.estimate,
    }
    headlines = [
        Headline(name, number(interval.score), _limits(interval))
        for name, interval in intervals.items()
        if interval
    ]
    headlines.append(Headline("Best CV score", number(winner.score), label(winner)))
    for name, trial in reversed(study.baselines.items()):
        detail = "uses no feature" if name == "dummy" else f"{trial.family}, before any search"
        headlines.append(Headline(f"{name.capitalize()} baseline", number(trial.score), detail))
    if subject.model.cutoff is not None:
        detail = f"for predicting {subject.target.classes[1]}"
        headlines.append(Headline("Cutoff", f"{subject.model.cutoff:.4g}", detail))
    return headlines


def _limits(interval: Interval) -> str:
    if interval.low is None or interval.high is None:
        return "too few rows for an interval"
    return f"95%: {number(interval.low)} to {number(interval.high)}"
