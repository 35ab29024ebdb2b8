"""Writing a stored study's page again."""

from pathlib import Path

import pandas as pd

from harness.commands.output import Output
from harness.errors import InputError
from harness.report.saving import page_path, save_page
from harness.search.study import Study
from harness.settings.data import DataSettings
from harness.settings.location import Location, StoreSettings
from harness.settings.secrets import redact
from harness.study.loading import add_features, load_scored_model, open_study
from harness.study.report import ARTIFACT, is_whole_page, write_study_page
from harness.tracking.connection import connect, download

NO_TABLE = "This store has no whole copy of the study's table"


class ReportSettings(StoreSettings):
    output: str | None = None  # where to put a copy
    data: DataSettings = DataSettings()  # the study's table, if the store does not keep it


def rebuild_report(
    settings: ReportSettings, reference: str, frame: pd.DataFrame | None = None
) -> tuple[Output, bool]:
    """Write the page of the study named `reference`, whose table may be given as a `frame`.

    Returns:
        The output, and whether any part of the work failed.
    """
    location = Location.of(settings)
    study = open_study(location, reference)
    path = page_path(location, study.optuna_name)
    if add_features(location, study, settings.data, frame):
        notes = _draw(location, study, path)
        failed = bool(notes)
    else:
        page = download(connect(location), study.links.run_id, ARTIFACT)
        if not page or not is_whole_page(page):
            raise InputError(f"{NO_TABLE}, nor of its page. Give the table with data.path=FILE.")
        save_page(page.decode(), path)
        failed = False
        notes = [f"{NO_TABLE}, so this is its logged page. To draw it again, give data.path=FILE."]
    if settings.output:
        path = save_page(path.read_text(encoding="utf-8"), Path(settings.output))
    text = "\n".join([f"Wrote {path}", *notes])
    return Output({"report": path, "notes": notes}, text, path), failed


def _draw(location: Location, study: Study, path: Path) -> list[str]:
    study.model = load_scored_model(location, study)
    notes = [f"Not drawn: {why}" for why in write_study_page(study.store.ledger, study, path)]
    try:
        connect(location).log_text(study.links.run_id, path.read_text(encoding="utf-8"), ARTIFACT)
    except Exception as error:
        notes.append(redact(f"The copy on the MLflow run was not replaced: {error}"))
    return notes
