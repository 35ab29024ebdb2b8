"""The callbacks that keep a finished study: curves, models, the registry and its records."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib import import_module
from time import monotonic
from typing import TYPE_CHECKING

from harness.evaluation.trial import TRAINING_ROWS, Job, Trial, ranked
from harness.model.model import Packed
from harness.stats.curves import (
    CURVE_ROWS,
    OTHERS_SHARE,
    SEARCH_SHARE,
    Curve,
    CurvePlan,
    plan_curves,
)
from harness.storage.archive import save_study
from harness.storage.bundles import bundle_study
from harness.study.assess import holdout_fingerprint
from harness.study.combine import fit_final_model
from harness.study.progress import Progress
from harness.study.recorder import Recorder
from harness.study.session import Callback, Session

if TYPE_CHECKING:
    from harness.tracking.runs import StudyRuns

MEGABYTE = 2**20
CACHED_MODELS_SHARE = 0.25  # of log.models_mb
DRAWING = "harness.report.study"
OUT_OF_ROOM = "log.models_mb is used up, so only the better trials have a model."
OUT_OF_TIME = (
    "Time was short, so some curves lack folds or are missing; the same command adds more."
)


@dataclass(frozen=True)
class ArtifactFits:
    """The fits behind one trial's curves and model."""

    plans: list[CurvePlan]
    folds: range
    model: Job

    @classmethod
    def in_full(cls, session: Session, trial: Trial, seconds: float = math.inf) -> "ArtifactFits":
        """Plan the fits of a trial that the user will look at, for the workers' next `seconds`."""
        searched = sum(len(each.results) for each in session.study.trials)
        fits = max(CURVE_ROWS / trial.results[-1].rows, SEARCH_SHARE * searched)
        in_time = seconds * session.scheduler.executor.slots / trial.job_seconds
        return cls._within(session, trial, min(fits, in_time), len(trial.results))

    @classmethod
    def in_brief(cls, session: Session, trial: Trial) -> "ArtifactFits":
        """Plan the fits of a trial that did not win."""
        fits = OTHERS_SHARE * CURVE_ROWS / trial.results[-1].rows
        return cls._within(session, trial, fits, math.ceil(OTHERS_SHARE * len(trial.results)))

    @classmethod
    def _within(
        cls, session: Session, trial: Trial, most_fits: float, most_folds: int
    ) -> "ArtifactFits":
        study, folds = session.study, len(trial.results)
        plans, fold_cost = plan_curves(
            trial.candidate, session.space, study.experiment.log, study.problem, most_fits
        )
        # Fits on a sample cost more than their rows suggest, so what is left buys no second fold.
        is_sampled = any(plan.sampled for plan in plans)
        used = 1 if is_sampled else int(max(1, min(most_fits / fold_cost, most_folds)))
        model = Job(replace(trial.candidate, smaller=()), TRAINING_ROWS, keep_model=True)
        return cls(plans, range(folds - used, folds), model)  # in time order, the last are fullest

    @property
    def curve_jobs(self) -> list[Job]:
        points = [candidate for plan in self.plans for _, candidate in plan.points]
        # Shared fits settle others, and long ones left to the end would keep workers waiting.
        points.sort(key=lambda candidate: (-len(candidate.smaller), -candidate.rows))
        return [Job(candidate, fold) for candidate in points for fold in self.folds]

    def new_jobs(self, session: Session, with_model: bool) -> list[Job]:
        """List the jobs to start ahead of time. The model's is the longest, so it goes first."""
        is_new = with_model and session.store.result(self.model) is None
        return [self.model] * is_new + self.curve_jobs


@dataclass
class TrialArtifacts(Callback):
    """Logs curves and a model for each trial, best first, as far as time and disk allow."""

    recorder: Recorder
    progress: Progress

    def upcoming_jobs(self, session: Session) -> list[Job]:
        return _best_trials_fits(session).curve_jobs

    def on_finish(self, session: Session) -> None:
        study, log = session.study, session.study.experiment.log
        best_first = ranked(study.trials)[: None if log.trials == "all" else 1]
        winner, room = study.winner, log.models_mb * MEGABYTE
        upcoming = [_best_trials_fits(session)]
        is_cut = upcoming[0] != ArtifactFits.in_full(session, study.best_trial)
        slots = session.scheduler.executor.slots
        self.recorder.wait_until_open()
        if not all(map(session.scheduler.result, upcoming[0].curve_jobs)):
            self.recorder.later(lambda runs: import_module(DRAWING))  # slow, so while workers fit
        with self.progress.bar("Curves and models", len(best_first)) as bar:
            for place, trial in enumerate(best_first):
                waiting = best_first[place + len(upcoming) : place + 1 + slots]
                upcoming += [ArtifactFits.in_brief(session, later) for later in waiting]
                fits = upcoming.pop(0)
                ahead = [job for later in upcoming for job in later.new_jobs(session, room > 0)]
                curves = self.log_curves(session, trial, fits, ahead)
                if place == 0:
                    study.curves = curves
                if trial is not winner and log.trials == "all":
                    room = self.log_model(session, trial, fits.model, ahead, room)
                bar.update()
        session.scheduler.release()
        if room < 0:
            study.remarks.append(OUT_OF_ROOM)
        if session.budget.is_short() or is_cut:
            study.remarks.append(OUT_OF_TIME)

    def log_curves(
        self, session: Session, trial: Trial, fits: ArtifactFits, ahead: list[Job]
    ) -> list[Curve]:
        """Fit, log and return the trial's curves. Idle workers start on `ahead`."""
        result, metric = session.scheduler.result, session.study.problem.metric.name
        session.scheduler.gather(fits.curve_jobs, session.budget.extras_deadline(), then=ahead)
        filled = (
            plan.fill([[result(Job(c, f)) for f in fits.folds] for _, c in plan.points], metric)
            for plan in fits.plans
        )
        curves = [curve for curve in filled if curve]
        if curves:
            self.recorder.later(_log_curves, trial, curves, metric)
        return curves

    def log_model(
        self, session: Session, trial: Trial, job: Job, ahead: list[Job], room: float
    ) -> float:
        """Log the model that `job` fits if `room` bytes allow, and return the room left."""
        from harness.tracking.models import drop_model, log_model, logged_model

        store, known = session.store, session.store.result(job)
        # Asking MLflow leaves the workers waiting, so do it only if that may save a fit.
        may_save_fit = known and known.model_bytes <= room and not store.has_model(job)
        if known and may_save_fit and self.recorder.now(logged_model, trial)[0]:
            return room - known.model_bytes
        if room > 0 and not (known and known.model_bytes > room):
            (result,) = session.scheduler.gather([job], session.budget.extras_deadline(), ahead)
            if result is None or result.error:
                return room
            if result.model_bytes <= room:
                key = trial.candidate.key
                self.recorder.later(lambda runs: log_model(runs, trial, key, store.model(job)))
                return room - result.model_bytes
        self.recorder.later(drop_model, trial)
        return -1


@dataclass
class Registry(Callback):
    """Logs the winner's model and each ensemble's, and registers the winner's as a version."""

    recorder: Recorder

    def on_finish(self, session: Session) -> None:
        self.recorder.wait_until_open()
        from harness.tracking.models import log_model
        from harness.tracking.registry import register

        study, final = session.study, session.study.final
        assert final
        for ensemble in ranked(study.ensembles)[1:]:
            other = fit_final_model(session, ensemble)
            self.recorder.later(log_model, ensemble, other.key, other.packed)

        def log_winner(runs: "StudyRuns", packed: Packed) -> None:
            study.links.model_uri = log_model(runs, study.winner, final.key, packed)
            register(runs, self.recorder.location, final.key)

        self.recorder.later(log_winner, final.packed)  # while the workers go on to the curves


class Archive(Callback):
    """Saves the study in its store for later commands, and prunes the cached models."""

    def on_finish(self, session: Session) -> None:
        study, final = session.study, session.study.final
        assert final
        ledger, budget = session.store.ledger, study.experiment.search.seconds
        size = [len(study.trials), budget or math.inf]
        if size < (ledger.fact(study.id, "size") or size):
            return  # the record of a larger budget stays
        save_study(study, session.store, final.packed_as_scored)
        ledger.note(study.id, "size", size)
        most_bytes = CACHED_MODELS_SHARE * study.experiment.log.models_mb * MEGABYTE
        session.store.prune_models(most_bytes, final.jobs)


def _best_trials_fits(session: Session) -> ArtifactFits:
    left = session.budget.extras_deadline() - monotonic()
    return ArtifactFits.in_full(session, session.study.best_trial, left)


def _log_curves(runs: "StudyRuns", trial: Trial, curves: list[Curve], metric: str) -> None:
    from harness.report.curves import curve_png

    if runs.lacks_curves(trial, curves):
        runs.log_curves(trial, curves, [curve_png(curve, metric) for curve in curves])


@dataclass
class Sharing(Callback):
    """Logs what `compare`, `report` and `promote` need, and pools the team's holdout uses."""

    recorder: Recorder

    @contextmanager
    def around_search(self, session: Session, limit: float) -> Iterator[None]:
        yield
        problem = session.study.problem
        if self.recorder.location.is_shared and len(problem.holdout):
            self.recorder.wait_until_open()
            from harness.tracking.shared import holdout_uses

            holdout = holdout_fingerprint(problem)
            for search, candidate in self.recorder.now(holdout_uses, holdout):
                session.store.ledger.count_holdout_use(holdout, search, candidate)

    def on_finish(self, session: Session) -> None:
        self.recorder.wait_until_open()
        from harness.tracking import shared

        study, final, later = session.study, session.study.final, self.recorder.later
        assert final
        if self.recorder.location.is_shared and study.holdout_predictions:
            holdout = holdout_fingerprint(study.problem)
            later(shared.log_holdout_uses, holdout, session.store.ledger.holdout_uses(holdout))
        if self.recorder.recorded_trials():  # the record of a larger budget stays
            return
        files = {shared.STUDY_FILE: bundle_study(study, session.store)}
        if study.experiment.log.table:
            files[shared.TABLE_FILE] = study.problem.X.to_parquet(index=False)
        later(shared.log_version_record, final.key, final.packed_as_scored)
        later(lambda runs: runs.log_files(study.links.run_id, files))
