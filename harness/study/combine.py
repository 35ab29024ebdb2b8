"""From finished trials to the one model that is served: ensembles, the refit and the cutoff."""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from time import time

from harness.data.fingerprint import fingerprint
from harness.errors import SearchError
from harness.evaluation.contributions import contributions, standard_error
from harness.evaluation.problem import Problem
from harness.evaluation.trial import (
    ALL_ROWS,
    ENSEMBLE,
    TRAINING_ROWS,
    Candidate,
    FoldResult,
    Job,
    Output,
    Trial,
    ranked,
)
from harness.model.fitting import ROUNDS
from harness.model.model import Model, unpack
from harness.model.predictions import Blend, Fitted, Stack, Vote
from harness.model.profile import Profile
from harness.search.study import FinalModel, Study
from harness.settings.experiment import EnsembleSettings
from harness.space.recipe import Recipe
from harness.stats.ensembles import Ensemble, build_ensemble, eligible, greedy_weights
from harness.stats.intervals import row_overlap_factor
from harness.stats.thresholds import choose_cutoff
from harness.study.session import Session

ROUNDING = 1e-6  # of a score from kept predictions
MORE_ROUNDS = 1.1  # than the folds chose, since a fit on every row has more to learn


def combine(session: Session) -> None:
    """Add each ensemble that was asked for, as a trial of its own."""
    study, recipe = session.study, session.study.experiment.recipe
    vote = Vote(**recipe.vote.model_dump()) if recipe and recipe.vote else None
    for settings in study.experiment.ensemble:
        members = _every_trial(study) if recipe else _offered(study, settings)
        predictions = [study.store.out_of_fold(member) for member in members]
        ensemble = build_ensemble(settings, study.problem, members, predictions, vote)
        trial = _as_trial(study, settings.method, ensemble, members)
        if study.experiment.portfolio and settings.method == "greedy" and _trails(study, trial):
            study.remarks.append("No blend improved on the best trial, so it is served alone.")
            continue
        study.ensembles.append(trial)
        session.combiners[trial.number] = ensemble.combiner
        session.publish(trial)


def likely_members(study: Study) -> list[Trial]:
    """List, best first, the trials that the winner would be made of if the search ended now."""
    members = ranked(study.trials)[:1]
    for settings in study.experiment.ensemble if members else ():
        offered = _offered(study, settings)
        if settings.method == "greedy":
            weights = greedy_weights(study.problem, offered, study.store.out_of_fold)
            offered = [trial for trial, weight in zip(offered, weights, strict=True) if weight]
        members += offered
    return ranked({trial.number: trial for trial in members}.values())


def fit_winner(session: Session) -> None:
    """Fit the winner's model, and predict the holdout with it."""
    study, holdout = session.study, session.study.problem.holdout
    upcoming = [job for callback in session.callbacks for job in callback.upcoming_jobs(session)]
    study.final = fit_final_model(session, study.winner, upcoming)
    study.model = study.final.scored
    if len(holdout):
        study.holdout_predictions = study.model.predictions(study.problem.X.iloc[holdout])


def score_winner(session: Session) -> None:
    """Predict the holdout as `fit_winner` does, for a caller that will serve no model."""
    study, holdout = session.study, session.study.problem.holdout
    if len(holdout):
        fits = scoring_fits(study, study.winner)
        _fit(session, fits)
        study.model = _assemble(session, study.winner, fits, _cutoff(study, study.winner))
        study.holdout_predictions = study.model.predictions(study.problem.X.iloc[holdout])


def scoring_fits(study: Study, trial: Trial) -> list[list[Job]]:
    """List, for each of a trial's members, the fits behind the model that meets the holdout."""
    by_folds = study.experiment.refit == "folds"
    folds = range(len(study.problem.folds)) if by_folds else [TRAINING_ROWS]
    return [
        [Job(replace(member.candidate, smaller=()), fold, True) for fold in folds]
        for member in study.members(trial)
    ]


def fit_final_model(session: Session, trial: Trial, meanwhile: Sequence[Job] = ()) -> FinalModel:
    """Fit a trial's model as `refit` asks. Workers that are left idle start on `meanwhile`.

    Args:
        session: The running study.
        trial: A complete trial, or an ensemble.
        meanwhile: Fits for workers that would otherwise be idle.
    """
    study, problem, refit = session.study, session.study.problem, session.study.experiment.refit
    scored_by = served_by = scoring_fits(study, trial)
    if refit == "all":
        served_by = [[_on_all_rows(member, problem)] for member in study.members(trial)]
    # The slowest first, so that the workers end together.
    members = zip(study.members(trial), served_by, scored_by, strict=True)
    slowest = sorted(members, key=lambda member: -member[0].fit_time)
    jobs = _fit(session, [part for _, *parts in slowest for part in parts], meanwhile)
    cutoff = _cutoff(study, trial)
    scored = _assemble(session, trial, scored_by, cutoff)
    probe = problem.holdout if len(problem.holdout) else problem.train
    profile = Profile.of(problem.schema, problem.X, problem.ordered, scored.predictions, probe)
    scored = served = replace(scored, profile=profile)
    if served_by != scored_by:
        served = replace(_assemble(session, trial, served_by, cutoff), profile=profile)
    key = fingerprint(trial.candidate.key, refit, cutoff)
    first_fold = study.store.predictions(trial.candidate, 0)
    has_probabilities = first_fold.probabilities is not None or isinstance(served.predictor, Blend)
    return FinalModel(key, scored, served, has_probabilities, jobs)


def _fit(session: Session, fits: list[list[Job]], meanwhile: Sequence[Job] = ()) -> list[Job]:
    """Make these fits, each once, and return them. Raise SearchError if one fails."""
    jobs = list({job.key: job for part in fits for job in part}.values())
    for job, result in zip(jobs, session.scheduler.gather(jobs, then=meanwhile), strict=True):
        if result and result.error:
            family = job.candidate.recipe.family
            raise SearchError(f"The final fit of {family} failed: {result.error}")
    return jobs


def _cutoff(study: Study, trial: Trial) -> float | None:
    rule, problem = study.experiment.cutoff_rule, study.problem
    if rule is None:
        return None
    return choose_cutoff(rule, problem, problem.scored_rows, study.store.out_of_fold(trial))


def _assemble(session: Session, trial: Trial, fits: list[list[Job]], cutoff: float | None) -> Model:
    problem = session.study.problem
    parts = tuple(_predictor(session.study, part) for part in fits)
    is_blend = trial.family == ENSEMBLE
    predictor = Blend(parts, session.combiners[trial.number]) if is_blend else parts[0]
    return Model(problem.schema, problem.target, predictor, problem.id_column, cutoff)


def _offered(study: Study, settings: EnsembleSettings) -> list[Trial]:
    return eligible(settings, study.trials, len(study.experiment.portfolio))


def _every_trial(study: Study) -> list[Trial]:
    """Return a fixed recipe's members. Raise SearchError if one of them failed."""
    for trial in study.trials:
        if trial.state != "complete":
            raise SearchError(f"The ensemble's {trial.family} failed: {trial.reason}")
    return study.trials


def _trails(study: Study, ensemble: Trial) -> bool:
    """Tell whether the ensemble is clearly behind the best trial, whose score is flattered."""
    best, problem = study.best_trial, study.problem
    if len(study.members(ensemble)) == 1:
        return ensemble.score <= best.score + ROUNDING * abs(best.score)
    both = (study.store.out_of_fold(trial) for trial in (best, ensemble))
    error = standard_error(
        *(contributions(problem, problem.scored_rows, predictions) for predictions in both)
    )
    return best.score - ensemble.score > error.reach * math.sqrt(row_overlap_factor(problem))


def _on_all_rows(trial: Trial, problem: Problem) -> Job:
    """Make the job that fits a trial on every row, so with no eval set to stop early by."""
    candidate = replace(trial.candidate, smaller=())
    stopped = [result for result in trial.results if result.rounds]
    if not stopped:
        return Job(candidate, ALL_ROWS if len(problem.holdout) else TRAINING_ROWS, True)
    usual = fmean([result.rounds for result in stopped], [result.rows for result in stopped])
    model = candidate.recipe.model | {ROUNDS: math.ceil(usual * MORE_ROUNDS)}
    return Job(replace(candidate, recipe=replace(candidate.recipe, model=model)), ALL_ROWS, True)


def _predictor(study: Study, jobs: list[Job]) -> Fitted | Blend:
    """Load a refit, or the mean of a trial's fold models."""
    fitted = [unpack(study.store.model(job).content).predictor for job in jobs]
    return fitted[0] if len(fitted) == 1 else Blend(tuple(fitted), Vote((1.0,) * len(fitted)))


def _as_trial(study: Study, method: str, ensemble: Ensemble, offered: list[Trial]) -> Trial:
    problem, members, combiner = study.problem, ensemble.members, ensemble.combiner
    entry = {
        "method": method,
        "members": [member.number for member in members],
        "weights": None if isinstance(combiner, Stack) else list(combiner.weights),
        "offered": [member.candidate.key for member in offered],
    }
    names = ", ".join(f"{member.family}-{member.number}" for member in members)
    params = {"model": ENSEMBLE, "ensemble": method, "members": names}
    candidate, outputs = Candidate(Recipe(ENSEMBLE, entry), params), []
    for number, (fold, predictions) in enumerate(zip(problem.folds, ensemble.folds, strict=True)):
        parts = [member.results[number] for member in members]
        result = FoldResult(
            validation=problem.scores(fold.validation, predictions),
            train={problem.metric.name: math.nan},  # predictions of training rows are not kept
            rows=len(fold.train),
            fit_time=sum(part.fit_time for part in parts),
            predict_time=sum(part.predict_time for part in parts),
        )
        outputs.append((Job(candidate, number), Output(result, predictions)))
    study.store.add(outputs)
    results = tuple(output.result for _, output in outputs)
    number, now = len(study.trials) + len(study.ensembles), time()
    return Trial(number, candidate, "complete", results, started=now, ended=now)
