"""Running a stopped trial to its end."""

from dataclasses import replace
from math import inf

from harness.errors import InputError, SearchError
from harness.evaluation.job import Job
from harness.evaluation.trial import Trial
from harness.search.scheduler import Executor
from harness.search.study import Study
from harness.settings.location import Location
from harness.settings.store import StoreSettings
from harness.space.space import Space
from harness.storage.archive import existing_ledger, find_study, load_study
from harness.study.artifacts import Extras, add_curves, add_model
from harness.study.progress import Progress
from harness.study.session import open_session


class CompleteSettings(StoreSettings):
    trial: int


def stored_study(reference: str, settings: StoreSettings) -> Study:
    """The finished study, with settings that lead to the store it was found in."""
    ledger = existing_ledger(Location.of(settings))
    study = load_study(ledger, find_study(ledger, reference))
    search = study.experiment.search.model_copy(update={"seconds": None})
    where = {"store": settings.store, "tracking": settings.tracking, "search": search}
    study.experiment = study.experiment.model_copy(update=where)
    return study


def complete_trial(study: Study, number: int, executor: Executor) -> tuple[Trial, str]:
    """The trial on every fold, and its model's URI. The study's own result stays as it was."""
    if not 0 <= number < len(study.trials):
        raise InputError(f"trial: {study.name} has trials 0 to {len(study.trials) - 1}.")
    trial, space = study.trials[number], Space(study.experiment)
    if trial.state == "failed" or trial.candidate.provisional:
        raise InputError(f"Trial {number} was not stopped by a race: {trial.reason}.")
    with open_session(study.experiment, space, study.problem, executor, Progress()) as session:
        if session.study.id != study.id:
            raise InputError(
                f"Code or libraries have changed since {study.name} ran, so new folds would not "
                "match its old ones. Run the study again first."
            )
        jobs = [Job(trial.candidate, fold) for fold in range(len(study.problem.folds))]
        results = tuple(filter(None, session.fits.gather(jobs)))
        if errors := [result.error for result in results if result.error]:
            raise SearchError(f"Trial {number} failed: {errors[0]}")
        trial = replace(trial, state="complete", results=results, reason="")
        session.recorder.trial(trial)
        session.recorder.wait_until_open()
        extras = Extras.of(session, trial, len(jobs))
        add_curves(session, trial, extras, [extras.model])
        add_model(session, trial, extras, [], room=inf)
        return trial, session.recorder.now(lambda runs: runs.child(trial).tags["harness.model_uri"])
