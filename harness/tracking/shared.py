"""The records that a study leaves in MLflow, so that anyone can read it from an empty folder."""

from contextlib import suppress
from zipfile import BadZipFile

from mlflow import MlflowClient
from mlflow.entities import Run

from harness.errors import StoreError
from harness.search.study import Study
from harness.storage.archive import is_named, no_such_study
from harness.storage.bundles import VersionRecord, unbundle_study
from harness.tracking.connection import download, search_all_runs, set_tags
from harness.tracking.inventory import StudyRow
from harness.tracking.runs import StudyRuns

STUDY_FILE, TABLE_FILE = "study.zip", "table.parquet"  # on a study's run
HOLDOUT, USE = "harness.holdout", "harness.holdout_use."  # tags of a study's run


def log_version_record(runs: StudyRuns, key: str, scored_model: bytes) -> None:
    """Log the winner's record to its run, where every copy of the version finds it.

    Args:
        runs: The study's runs.
        key: Stands for the content of the version's model.
        scored_model: The packed winner, as it was scored.
    """
    study, ids = runs.study, runs.study.problem.X.index.to_numpy()
    bundle = VersionRecord.of(study, scored_model).bundle(ids[study.problem.holdout])
    runs.log_files(runs.child(study.winner).run_id, {_version_file(key): bundle})


def version_record(client: MlflowClient, run_id: str, key: str) -> VersionRecord | None:
    """Read what `log_version_record` left on the run `run_id` for `key`, if it is there whole."""
    with suppress(BadZipFile):
        return VersionRecord.unbundle(download(client, run_id, _version_file(key)) or b"")
    return None


def find_study_run(client: MlflowClient, reference: str) -> Run:
    """Find the run of the latest finished study whose name, id or run id is `reference`."""
    runs = search_all_runs(client, "tags.`harness.study` LIKE '%' and metrics.trials > 0")
    runs.sort(key=lambda run: run.info.end_time or run.info.start_time, reverse=True)
    names = [StudyRow.of(run).name for run in runs]
    for run, name in zip(runs, names, strict=True):
        if is_named(reference, name, run.data.tags["harness.study"], run.info.run_id):
            return run
    raise no_such_study(reference, names)


def shared_study(client: MlflowClient, run: Run) -> Study:
    """Load the study of this `run` from its record. It has neither features nor a model."""
    with suppress(BadZipFile):
        return unbundle_study(download(client, run.info.run_id, STUDY_FILE) or b"")
    raise StoreError(
        f"MLflow lists the study '{StudyRow.of(run).name}', but its record, {STUDY_FILE}, is "
        "missing or damaged; harness 0.1 logged none. Set store= to the folder where the study "
        "ran, or repeat its command."
    )


def holdout_uses(runs: StudyRuns, holdout: str) -> set[tuple[str, ...]]:
    """Return the search and candidate of each use of this `holdout` that any study has logged."""
    found = search_all_runs(runs.client, f"tags.`{HOLDOUT}` = '{holdout}'")
    tags = (tag for run in found for tag in run.data.tags if tag.startswith(USE))
    return {tuple(tag.removeprefix(USE).split("-")) for tag in tags}


def log_holdout_uses(runs: StudyRuns, holdout: str, uses: set[tuple[str, ...]]) -> None:
    """Log those `uses` of the `holdout`, each a search and a candidate, that MLflow lacks."""
    tags = {USE + "-".join(use): "" for use in uses - holdout_uses(runs, holdout)}
    set_tags(runs.client, runs.links.run_id, tags | {HOLDOUT: holdout})


def _version_file(key: str) -> str:
    return f"version-{key}.zip"
