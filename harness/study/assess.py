"""Assessing a study: checks of its table, baselines, and what the winner's score is worth."""

import math
from dataclasses import replace

import numpy as np
from sklearn.dummy import DummyClassifier, DummyRegressor

from harness.data.fingerprint import fingerprint
from harness.evaluation.candidate import Candidate
from harness.evaluation.job import FoldResult, Job, Output
from harness.evaluation.trial import Trial
from harness.model.predictions import Predictions
from harness.report.wording import in_plain_words
from harness.samplers.listed import untuned
from harness.search.study import Study
from harness.space.recipe import Recipe
from harness.stats.advice import read_edges
from harness.stats.checks import check_table
from harness.stats.estimates import Selection
from harness.stats.intervals import score_on
from harness.stats.verdict import Verdict
from harness.storage.ledger import Ledger
from harness.study.session import Session

BASELINE = -1  # in place of a trial's number


def check_data(session: Session) -> None:
    """Add to the study's notes whatever in the table could make its scores mislead."""
    study = session.study
    study.notes += check_table(study.problem, study.experiment.data)


def assess(session: Session) -> None:
    """Score the baselines, and give the study its verdict."""
    study, problem = session.study, session.study.problem
    study.baselines["dummy"] = _dummy(study)
    plain = _untuned(session)
    if plain:
        study.baselines["untuned"] = plain
    held = study.holdout_predictions
    selection = Selection(
        problem, study.experiment, study.trials, study.ensembles, study.kept.out_of_fold
    )
    verdict = Verdict(
        estimate=selection.estimate(),
        holdout=score_on(problem, problem.holdout, held) if held else None,
        gain=selection.gain_over(plain) if plain else None,
        holdout_uses=count_holdout_use(session.store.ledger, study) if held else 0,
    )
    remarks = [
        *in_plain_words(study, verdict, selection.beats(study.baselines["dummy"])),
        read_edges(study.best_trial.candidate, session.space),
    ]
    study.verdict = replace(verdict, remarks=tuple(filter(None, remarks)))


def count_holdout_use(ledger: Ledger, study: Study) -> int:
    """Note that the winner met the holdout, and return how many winners have.

    A holdout is known by its rows' places and the targets, so dropping a column does not renew it.
    """
    problem = study.problem
    places = np.sort(problem.X.index.to_numpy()[problem.holdout])
    holdout = fingerprint(places, problem.y, problem.target.name)
    return ledger.count_holdout_use(holdout, study.id, study.winner.candidate.key)


def _dummy(study: Study) -> Trial:
    """Score the class shares, or the mean, of each fold's training rows."""
    problem, target = study.problem, study.problem.target
    candidate, outputs = Candidate(Recipe("dummy", {"baseline": True})), []
    for number, (train, scored) in enumerate(problem.folds):
        dummy = DummyClassifier() if target.classes else DummyRegressor()
        dummy.fit(np.empty(len(train)), target.for_fitting(problem.y[train]))
        predictions = Predictions.of(dummy, np.empty(len(scored)), target)
        name = problem.metric.name
        result = FoldResult({name: problem.score(scored, predictions)}, train={name: math.nan})
        outputs.append((Job(candidate, number), Output(result, predictions)))
    study.kept.add(outputs)
    return Trial(BASELINE, candidate, "complete", tuple(output.result for _, output in outputs))


def _untuned(session: Session) -> Trial | None:
    """Score the best family at its defaults; under `model=auto`, at its first starting point."""
    study, family = session.study, session.study.best_trial.family
    candidate = untuned(session.space, family)
    if study.experiment.portfolio:
        candidate = next(trial.candidate for trial in study.trials if trial.family == family)
    jobs = [Job(candidate, fold) for fold in range(len(study.problem.folds))]
    results = session.scheduler.gather(jobs, session.budget.extras_deadline())
    scored = tuple(result for result in results if result and not result.error)
    return Trial(BASELINE, candidate, "complete", scored) if len(scored) == len(jobs) else None
