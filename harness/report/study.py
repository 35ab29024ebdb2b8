"""A study's page. A new plot is a function in plots/ that yields panels, and its place here."""

from harness.errors import counted
from harness.report.page import Headline, Page
from harness.report.plots.errors import confusion, files, residuals, worst_rows
from harness.report.plots.importance import (
    decision_regions,
    own_importance,
    permutation_importance,
    tree,
)
from harness.report.plots.leaderboard import (
    ensemble_weights,
    leaderboard,
    pareto_front,
    prediction_correlations,
)
from harness.report.plots.learning import boosting_rounds, class_balance, learning_curves
from harness.report.plots.probabilities import calibration, cutoff_curve, ranking_curves
from harness.report.plots.reproduction import reproduction
from harness.report.plots.search import parameter_importance, parameter_scores, search_progress
from harness.report.plots.segments import weakest_segments
from harness.report.subject import Subject, label
from harness.report.summary import cv_score_label, ensemble_remarks, holdout_uses
from harness.report.wording import cost_detail, trial_states
from harness.settings.secrets import redact
from harness.settings.shell import command_line
from harness.stats.verdict import Interval, number

CONTENTS = {
    "Leaderboard": (leaderboard, ensemble_weights, prediction_correlations, pareto_front),
    "Search": (search_progress, parameter_importance, parameter_scores),
    "Learning": (learning_curves, boosting_rounds, class_balance),
    "Predictions": (confusion, ranking_curves, calibration, cutoff_curve, residuals),
    "What the model uses": (permutation_importance, own_importance, decision_regions, tree),
    "Worst rows": (weakest_segments, worst_rows, files),
    "Reproduce": (reproduction,),
}
# These take milliseconds, so a page has them even when the time budget is spent.
ALWAYS = (leaderboard, ensemble_weights, confusion, own_importance, files, reproduction)


def study_page(view: Subject) -> Page:
    """Draw the page of the study in `view`."""
    study = view.study
    warnings = [note for note in study.notes if note not in study.problem.notes]
    verdict, *remarks = redact(study.verdict.remarks or [""])
    remarks += redact([*ensemble_remarks(study), *warnings, *study.remarks])
    page = Page(study.name, _subtitle(view), verdict, _headlines(view), remarks)
    command = f"harness report {command_line(study.optuna_name)}"  # a name means its latest
    page.late_advice = f"The command `{command}` adds those that apply."
    return page.draw(CONTENTS, view, view.end, ALWAYS)


def _subtitle(view: Subject) -> str:
    study, problem = view.study, view.problem
    return (
        f"Predicting {problem.target.name} ({problem.target.task}) from "
        f"{counted(problem.X.shape[1], 'column')} of {len(problem.y):,} rows, "
        f"{len(problem.holdout):,} of them held out. Trials by {study.experiment.search.label}, "
        f"on {counted(len(problem.folds), 'fold')}: {trial_states(study)}. "
        f"Scores are {view.metric}."
    )


def _headlines(view: Subject) -> list[Headline]:
    study, winner, verdict = view.study, view.study.winner, view.study.verdict
    metric, headlines = view.metric, []
    if verdict.holdout:
        uses = f"; {holdout_uses(study)}"
        headlines.append(_with_limits("Holdout score", metric.interval(verdict.holdout), uses))
    if verdict.estimate:
        headlines.append(_with_limits("Corrected estimate", metric.interval(verdict.estimate)))
    headlines.append(Headline(cv_score_label(study), metric.text(winner.score), label(winner)))
    if verdict.gain:
        headlines.append(_with_limits("Gain over untuned", verdict.gain, signed=True))
    for name, score in reversed(study.baseline_scores.items()):
        family = study.baselines[name].family
        detail = "uses no feature" if name == "dummy" else f"{family}, before any search"
        headlines.append(Headline(f"{name.capitalize()} baseline", metric.text(score), detail))
    if view.model.cutoff is not None:
        detail = f"for predicting {view.target.classes[1]}"
        headlines.append(Headline("Cutoff", f"{view.model.cutoff:.4g}", detail))
    if verdict.cost:
        headlines.append(
            Headline("Cost per row", number(verdict.cost.cv), cost_detail(verdict.cost))
        )
    return headlines


def _with_limits(title: str, score: Interval, more: str = "", signed: bool = False) -> Headline:
    limits = score.limits(signed) or "too few rows for an interval"
    return Headline(title, number(score.score, signed), limits + more)
