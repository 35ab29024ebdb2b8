"""The judging stage: baselines, and what the winner's score is worth."""

import numpy as np
from sklearn.dummy import DummyClassifier, DummyRegressor

from harness.analysis.verdict import Interval, Verdict
from harness.engine.study import Study
from harness.evaluation.candidate import Candidate
from harness.evaluation.job import FoldResult, Job, Output
from harness.evaluation.trial import Trial
from harness.pipeline.predictions import Predictions
from harness.pipeline.recipe import Recipe
from harness.runner.session import Session
from harness.search.listed import untuned

BASELINE = -1  # in place of a trial's number


def examine(session: Session) -> None:
    """Before the first trial, add to the study's notes what could make its scores mislead."""


def judge(session: Session) -> None:
    study = session.study
    study.baselines["dummy"] = _dummy(study)
    if trial := _untuned(session):
        study.baselines["untuned"] = trial
    if held := study.holdout_predictions:
        study.verdict = Verdict(holdout=Interval(study.problem.score(study.problem.holdout, held)))


def _dummy(study: Study) -> Trial:
    """The class shares, or the mean, of each fold's training rows."""
    problem, target = study.problem, study.problem.target
    candidate, outputs = Candidate(Recipe("dummy", {"baseline": True})), []
    for number, fold in enumerate(problem.folds):
        dummy = DummyClassifier() if target.classes else DummyRegressor()
        dummy.fit(np.empty(len(fold.train)), target.for_fitting(problem.y[fold.train]))
        kept, seen = (Predictions.of(dummy, np.empty(len(r)), target) for r in fold[::-1])
        scores = problem.scores(fold.validation, kept), problem.scores(fold.train, seen)
        outputs.append((Job(candidate, number), Output(FoldResult(*scores), kept)))
    study.kept.add(outputs)
    return Trial(BASELINE, candidate, "complete", tuple(output.result for _, output in outputs))


def _untuned(session: Session) -> Trial | None:
    """The best trial's family at its defaults; under `model=auto`, at its first starting point."""
    study, family = session.study, session.study.best_trial.family
    candidate = untuned(session.space, family)
    if study.experiment.portfolio:
        candidate = next(trial.candidate for trial in study.trials if trial.family == family)
    jobs = [Job(candidate, fold) for fold in range(len(study.problem.folds))]
    results = session.fits.gather(jobs, session.budget.extras_deadline())
    scored = tuple(result for result in results if result and not result.error)
    return Trial(BASELINE, candidate, "complete", scored) if len(scored) == len(jobs) else None
