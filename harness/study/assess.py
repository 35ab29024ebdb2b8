"""Assessing a study: checks of its table, baselines, and what the winner's score is worth."""

import math
from dataclasses import replace

import numpy as np
from sklearn.dummy import DummyClassifier, DummyRegressor

from harness.data.fingerprint import fingerprint
from harness.evaluation.problem import Problem
from harness.evaluation.trial import Candidate, FoldResult, Job, Output, Trial
from harness.features.steps.columns import Mask
from harness.model.predictions import Predictions
from harness.report.wording import in_plain_words
from harness.samplers.proposers import untuned
from harness.search.study import Study
from harness.space.recipe import Recipe
from harness.stats.advice import read_edges
from harness.stats.checks import check_table, find_leaks
from harness.stats.estimates import Selection
from harness.stats.intervals import expected_score, score_on
from harness.stats.verdict import Ablation, Interval, MetricDisplay, Verdict
from harness.storage.ledger import Ledger
from harness.study.encoding import suggest_encoder
from harness.study.session import Session

BASELINE = -1  # in place of a trial's number
MOST_ABLATIONS = 5  # of single columns


def check_data(session: Session) -> None:
    """Add to the study's notes whatever in the table could make its scores mislead."""
    study = session.study
    suspects = find_leaks(study.problem)
    study.notes += check_table(study.problem, study.experiment.data, suspects)
    if "logistic" in study.experiment.model and not study.problem.target.classes:
        study.notes.append("The target is a number, so model=logistic fits a ridge regression.")
    names = tuple(suspect.column for suspect in suspects)
    # Together too, since one leak can stand in for another.
    session.ablations = [(name,) for name in names[:MOST_ABLATIONS]] + [names] * (len(names) > 1)
    session.budget.ablations = len(session.ablations)


def assess(session: Session) -> None:
    """Score the baselines, and give the study its verdict."""
    study, problem = session.study, session.study.problem
    study.baselines["dummy"] = _dummy(study)
    plain = _untuned(session)
    if plain:
        study.baselines["untuned"] = plain
    held = study.holdout_predictions
    selection = Selection(
        problem, study.experiment, study.trials, study.ensembles, study.store.out_of_fold
    )
    estimate = selection.estimate(held)
    holdout = score_on(problem, problem.holdout, held) if held else None
    disagrees = bool(held and selection.disagrees_with(held))
    ablations = (_ablation(session, columns) for columns in session.ablations)
    verdict = Verdict(
        estimate=estimate,
        holdout=holdout,
        gain=selection.gain_over(plain) if plain else None,
        holdout_uses=count_holdout_use(session.store.ledger, study) if held else 0,
        promised=_cautious(estimate, holdout, problem.ordered) if disagrees else estimate,
        without=tuple(filter(None, ablations)),
        cost=selection.cost(held),
    )
    perfect = MetricDisplay(problem.metric.name).is_perfect(study.winner.score)
    remarks = [
        *in_plain_words(study, verdict, selection.beats(study.baselines["dummy"]), disagrees),
        None if perfect else read_edges(study.best_trial.candidate, session.space),
        None if perfect else suggest_encoder(problem),
    ]
    study.verdict = replace(verdict, remarks=tuple(filter(None, remarks)))


def count_holdout_use(ledger: Ledger, study: Study) -> int:
    """Note that the winner met the holdout, and return how many winners have."""
    holdout = holdout_fingerprint(study.problem)
    return ledger.count_holdout_use(holdout, study.id, study.winner.candidate.key)


def holdout_fingerprint(problem: Problem) -> str:
    """Name a holdout by its rows' places and the targets: dropping a column does not renew it."""
    places = np.sort(problem.X.index.to_numpy()[problem.holdout])
    return fingerprint(places, problem.y, problem.target.name)


def _cautious(estimate: Interval, holdout: Interval | None, ordered: bool) -> Interval:
    """Return the worse of two scores. In time order it keeps the range of all the periods."""
    if holdout is None or holdout.score >= estimate.score:
        return estimate
    if not ordered or estimate.low is None or holdout.low is None:
        return holdout
    return Interval(holdout.score, min(estimate.low, holdout.low), estimate.high)


def _ablation(session: Session, columns: tuple[str, ...]) -> Ablation | None:
    """Score the best trial again without these columns."""
    study, best = session.study, session.study.best_trial.candidate
    if len(columns) == study.problem.X.shape[1]:
        return Ablation(columns, study.baseline_scores["dummy"])
    mask = {"step": f"{Mask.__module__}.Mask", "columns": list(columns)}
    steps = {"without leaks": mask} | best.recipe.features
    trial = _on_every_fold(session, replace(best, recipe=replace(best.recipe, features=steps)))
    return Ablation(columns, expected_score(study.problem, trial.folds)) if trial else None


def _dummy(study: Study) -> Trial:
    """Score the class shares, or the mean, of each fold's training rows."""
    problem, target = study.problem, study.problem.target
    candidate, outputs = Candidate(Recipe("dummy", {"baseline": True})), []
    for number, (train, scored) in enumerate(problem.folds):
        dummy = DummyClassifier() if target.classes else DummyRegressor()
        y, weights = target.for_fitting(problem.y[train]), problem.data.weights_at(train)
        dummy.fit(np.empty(len(train)), y, weights)
        predictions = Predictions.of(dummy, np.empty(len(scored)), target)
        name = problem.metric.name
        result = FoldResult({name: problem.score(scored, predictions)}, train={name: math.nan})
        outputs.append((Job(candidate, number), Output(result, predictions)))
    study.store.add(outputs)
    return Trial(BASELINE, candidate, "complete", tuple(output.result for _, output in outputs))


def _untuned(session: Session) -> Trial | None:
    """Score the best family at its defaults; under `model=auto`, at its first starting point."""
    study, family = session.study, session.study.best_trial.family
    candidate = untuned(session.space, family)
    if study.experiment.portfolio:
        candidate = next(trial.candidate for trial in study.trials if trial.family == family)
    return _on_every_fold(session, candidate, session.budget.extras_deadline())


def _on_every_fold(
    session: Session, candidate: Candidate, deadline: float = math.inf
) -> Trial | None:
    jobs = [Job(candidate, fold) for fold in range(len(session.study.problem.folds))]
    results = session.scheduler.gather(jobs, deadline)
    scored = tuple(result for result in results if result and not result.error)
    return Trial(BASELINE, candidate, "complete", scored) if len(scored) == len(jobs) else None
