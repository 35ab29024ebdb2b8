"""Running a stopped trial to its end."""

from dataclasses import replace
from math import inf

from pydantic import Field

from harness.commands.output import Output
from harness.errors import InputError, SearchError
from harness.evaluation.trial import Job
from harness.executors.start import start_executor
from harness.search.scheduler import Starter
from harness.settings.experiment import ExecutorSettings
from harness.settings.location import Location, StoreSettings
from harness.storage.archive import existing_ledger, find_study, load_study
from harness.storage.fits import FitStore
from harness.storage.problems import has_features
from harness.study.artifacts import ArtifactFits, TrialArtifacts
from harness.study.progress import Progress
from harness.study.recorder import OptunaRecorder, Recorder
from harness.study.session import open_session


class CompleteSettings(StoreSettings):
    trial: int
    workers: int | None = Field(None, ge=1)


def complete_trial(
    reference: str, settings: CompleteSettings, start: Starter = start_executor
) -> Output:
    """Run a stopped trial on every fold, and log it. The study's own result stays as it was.

    Args:
        reference: The study's name, id or run id.
        settings: The trial's number, and where the store is.
        start: Starts the workers.
    """
    ledger, number = existing_ledger(Location.of(settings)), settings.trial
    study = load_study(ledger, find_study(ledger, reference))
    if not has_features(study.problem):
        raise InputError(
            f"The store's copy of the table of {study.name} is missing or damaged. Repeat the "
            "study's command, which writes it again."
        )
    search = study.experiment.search.model_copy(update={"seconds": None})
    where = {name: getattr(settings, name) for name in ("store", "tracking", "workers")}
    where |= {"search": search, "executor": ExecutorSettings()}
    study.experiment = study.experiment.model_copy(update=where)
    if not 0 <= number < len(study.trials):
        raise InputError(f"trial: {study.name} has trials 0 to {len(study.trials) - 1}.")
    trial = study.trials[number]
    if trial.state == "failed" or trial.candidate.provisional:
        raise InputError(f"Trial {number} was not stopped by a race: {trial.reason}.")
    store = FitStore.of(ledger, study.problem, study.experiment)
    if store != study.store:
        raise InputError(
            f"Code or libraries have changed since {study.name} ran, so new folds would not "
            "match its old ones. Run the study again first."
        )
    recorder, progress = Recorder(), Progress()
    optuna = OptunaRecorder(recorder)
    with (
        start(study.experiment) as executor,
        open_session(study, store, executor, [recorder, optuna], progress.started) as session,
    ):
        jobs = [Job(trial.candidate, fold) for fold in range(len(study.problem.folds))]
        results = tuple(filter(None, session.scheduler.gather(jobs)))
        for result in results:
            if result.error:
                raise SearchError(f"Trial {number} failed: {result.error}")
        trial = replace(trial, state="complete", results=results, reason="", projected=None)
        for each in (*study.trials, trial):
            session.publish(each)
        optuna.replace(trial)
        recorder.wait_until_open()
        artifacts = TrialArtifacts(recorder, progress)
        fits = ArtifactFits.in_full(session, trial)
        artifacts.log_curves(session, trial, fits, [fits.model])
        artifacts.log_model(session, trial, fits.model, [], room=inf)
        uri = recorder.now(lambda runs: runs.child(trial).tags["harness.model_uri"])
    return Output(
        {"number": trial.number, "folds": trial.folds, "score": trial.score, "model_uri": uri},
        f"Trial {trial.number} scores {trial.score:.5g} on all folds, against the winner's "
        f"{study.winner.score:.5g}. Its model is {uri}.",
    )
