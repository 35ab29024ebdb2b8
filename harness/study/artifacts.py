"""The recording stage: curves and a model for each trial, then the winner's registration."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from harness.evaluation.job import TRAINING_ROWS, Job
from harness.evaluation.problem import Problem
from harness.evaluation.trial import Trial, ranked
from harness.model.packing import pack
from harness.stats.curves import Curve, CurvePlan, plan_curves
from harness.storage.archive import save_study
from harness.study.combine import Final, finalize
from harness.study.session import Session

if TYPE_CHECKING:
    from harness.tracking.runs import StudyRuns

MEGABYTE = 2**20
FOLDS_PER_CURVE_FOLD = 5  # the curves of trials that did not win use a fifth of the folds
CURVE_ROWS = 20_000  # scored for each point
CACHED_MODELS_SHARE = 0.25  # of log.models_mb


@dataclass(frozen=True)
class Extras:
    """The fits behind one trial's curves and model."""

    plans: list[CurvePlan]
    folds: range
    model: Job

    @classmethod
    def of(cls, session: Session, trial: Trial, most_folds: int) -> "Extras":
        study, folds = session.study, len(trial.results)
        plans = plan_curves(
            trial.candidate, session.space, study.experiment.log, study.problem.context
        )
        used = min(folds, most_folds)
        model = Job(replace(trial.candidate, smaller=()), TRAINING_ROWS, keep_model=True)
        return cls(plans, range(folds - used, folds), model)  # in time order, the last are fullest

    @property
    def curve_jobs(self) -> list[Job]:
        points = [candidate for plan in self.plans for _, candidate in plan.points]
        points.sort(key=lambda candidate: -len(candidate.smaller))  # their fits settle the others
        return [Job(candidate, fold) for candidate in points for fold in self.folds]


def best_extras(session: Session) -> Extras:
    best, enough = session.study.best_trial, _enough_folds(session.study.problem)
    return Extras.of(session, best, min(enough, session.budget.curve_folds(best)))


def document_trials(session: Session) -> None:
    """Best first, so that the better trials are the ones served by limited time and disk."""
    study = session.study
    best_first = ranked(study.trials)[: None if study.experiment.log.trials == "all" else 1]
    winner, room = study.winner, study.experiment.log.models_mb * MEGABYTE
    folds, upcoming = _enough_folds(study.problem), [best_extras(session)]
    few, affordable = math.ceil(folds / FOLDS_PER_CURVE_FOLD), len(upcoming[0].folds)
    with session.progress.bar("Curves and models", len(best_first)) as bar:
        for place, trial in enumerate(best_first):
            waiting = best_first[place + len(upcoming) : place + 1 + session.fits.executor.slots]
            upcoming += [Extras.of(session, later, few) for later in waiting]
            extras = upcoming.pop(0)
            ahead = [job for later in upcoming for job in later.curve_jobs]
            curves = add_curves(session, trial, extras, ahead)
            if place == 0:
                study.curves = curves
            if trial is not winner and study.experiment.log.trials == "all":
                room = add_model(session, trial, extras, ahead, room)
            bar.update()
    session.fits.release()
    if room < 0:
        study.remarks.append("log.models_mb is used up, so only the better trials have a model.")
    if session.budget.is_short() or affordable < folds:
        study.remarks.append(
            "Time was short, so some curves lack folds or are missing; the same command adds more."
        )


def _enough_folds(problem: Problem) -> int:
    """For the winner's curves. On a large table, more folds would not move them."""
    wanted = math.ceil(CURVE_ROWS / len(problem.folds[-1].validation))
    return min(len(problem.folds), max(2, wanted))


def add_curves(session: Session, trial: Trial, extras: Extras, ahead: list[Job]) -> list[Curve]:
    fits, metric = session.fits, session.study.problem.metric.name
    fits.gather(extras.curve_jobs, session.budget.extras_deadline(), then=ahead)
    filled = (
        plan.fill([[fits.result(Job(c, f)) for f in extras.folds] for _, c in plan.points], metric)
        for plan in extras.plans
    )
    if curves := [curve for curve in filled if curve]:
        session.recorder.later(_log_curves, trial, curves, metric)
    return curves


def add_model(
    session: Session, trial: Trial, extras: Extras, ahead: list[Job], room: float
) -> float:
    """Log the trial's model if `room` bytes allow, and return the room left."""
    from harness.tracking.models import drop_model, log_model, logged_model

    kept, job = session.study.kept, extras.model
    known = kept.result(job)
    if known and session.recorder.now(logged_model, trial)[0] and known.model_bytes <= room:
        return room - known.model_bytes
    if room > 0 and not (known and known.model_bytes > room):
        (result,) = session.fits.gather([job], session.budget.extras_deadline(), then=ahead)
        if result is None or result.error:
            return room
        if result.model_bytes <= room:
            key = trial.candidate.key
            session.recorder.later(lambda runs: log_model(runs, trial, key, kept.model(job)))
            return room - result.model_bytes
    session.recorder.later(drop_model, trial)
    return -1


def register_winner(session: Session, final: Final) -> None:
    from harness.tracking.models import log_model
    from harness.tracking.registry import register

    study, recorder = session.study, session.recorder
    for ensemble in ranked(study.ensembles)[1:]:
        other = finalize(session, ensemble)
        recorder.later(log_model, ensemble, other.key, other.packed)
    study.links.model_uri = recorder.now(log_model, study.winner, final.key, final.packed)
    recorder.later(register, session.location, final.key)
    recorder.now(lambda runs: runs.log_outcome())


def archive(session: Session, final: Final) -> None:
    study = session.study
    scored = pack(final.scored, False) if study.experiment.refit == "all" else final.packed
    save_study(study, scored.content)
    study.kept.prune_models(
        CACHED_MODELS_SHARE * study.experiment.log.models_mb * MEGABYTE, final.jobs
    )


def _log_curves(runs: "StudyRuns", trial: Trial, curves: list[Curve], metric: str) -> None:
    from harness.report.curves import curve_png

    if runs.lacks_curves(trial, curves):
        runs.log_curves(trial, curves, [curve_png(curve, metric) for curve in curves])
