"""Writing a stored study's page again."""

from pathlib import Path

from harness.settings.location import Location
from harness.settings.secrets import redact
from harness.settings.store import StoreSettings
from harness.storage.archive import existing_ledger, find_study, load_study
from harness.study.report import ARTIFACT, page_path, save_page, write_study_page
from harness.tracking.connection import connect


class ReportSettings(StoreSettings):
    output: str | None = None  # where to put a copy


def rebuild_report(settings: ReportSettings, reference: str) -> tuple[Path, list[str]]:
    """Write the page of the study named `reference`. Return its path, and notes for the user."""
    location = Location.of(settings)
    ledger = existing_ledger(location)
    study = load_study(ledger, find_study(ledger, reference))
    path = page_path(location, study.optuna_name)
    notes = [f"Not drawn: {why}" for why in write_study_page(ledger, study, path)]
    html = path.read_text(encoding="utf-8")
    if settings.output:
        path = save_page(html, Path(settings.output))
    try:
        connect(location).log_text(study.links.run_id, html, ARTIFACT)
    except Exception as error:
        notes.append(redact(f"The copy on the MLflow run was not replaced: {error}"))
    return path, notes
