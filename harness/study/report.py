"""The reporting stage, and writing a stored study's page again."""

import math
import re
from pathlib import Path
from time import monotonic

import harness
from harness.data.fingerprint import fingerprint
from harness.errors import InputError
from harness.search.study import Study
from harness.settings.location import Location
from harness.settings.secrets import redact
from harness.settings.store import StoreSettings
from harness.storage.archive import existing_ledger, find_study, load_study
from harness.storage.files import write_atomically
from harness.study.session import Session

ARTIFACT = "report.html"
# What a plot may spend on new predictions: a share of the command's time, within these limits.
PREDICTING_SHARE, FEWEST_SECONDS, MOST_SECONDS = 0.015, 0.25, 5.0
EXIT_SECONDS = 0.3  # of a time budget, kept for what follows the page


class ReportSettings(StoreSettings):
    output: str | None = None  # where to put a copy


def attach_report(session: Session) -> None:
    """Write the study's page, and attach it to its MLflow run. No failure here ends the study."""
    study = session.study
    path = page_path(session.location, study.optuna_name)
    try:
        if not path.exists() or study.kept.ledger.fact(study.id, "report") != _contents(study):
            share = PREDICTING_SHARE * (monotonic() - session.progress.started)
            seconds = min(max(share, FEWEST_SECONDS), MOST_SECONDS)
            _write_study_page(study, path, seconds, session.budget.end - EXIT_SECONDS)
        files = {ARTIFACT: path.read_bytes()}
    except Exception as error:
        study.remarks.append(f"The report could not be written: {error}")
        return
    study.report = str(path)
    session.recorder.later(lambda runs: runs.log_files(study.links.run_id, files))


def rebuild_report(settings: ReportSettings, reference: str) -> tuple[Path, list[str]]:
    """Where the page is, and what the user should know about it."""
    location = Location.of(settings)
    ledger = existing_ledger(location)
    study = load_study(ledger, find_study(ledger, reference))
    path = page_path(location, study.optuna_name)
    notes = [f"Not drawn: {why}" for why in _write_study_page(study, path, MOST_SECONDS, math.inf)]
    html = path.read_text(encoding="utf-8")
    if settings.output:
        path = save_page(html, Path(settings.output))
    try:
        from harness.tracking.connection import connect

        connect(location).log_text(study.links.run_id, html, ARTIFACT)
    except Exception as error:
        notes.append(redact(f"The copy on the MLflow run was not replaced: {error}"))
    return path, notes


def page_path(location: Location, name: str) -> Path:
    return location.folder / "reports" / (re.sub(r"[^\w.-]+", "_", name) + ".html")


def save_page(html: str, path: Path) -> Path:
    path = path.expanduser().resolve()
    try:
        write_atomically(path, html.encode(errors="replace"))
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Set another output=.") from error
    return path


def _write_study_page(study: Study, path: Path, seconds: float, end: float) -> list[str]:
    """Returns the plots that failed."""
    from optuna.trial import TrialState

    from harness.report.study import study_page
    from harness.report.subject import Subject
    from harness.samplers.distributions import frozen, objectives
    from harness.space.space import Space

    space, search = Space(study.experiment), study.experiment.search
    subject = Subject(
        study,
        seconds,
        end,
        lambda t: frozen(t, space, TrialState.COMPLETE, objectives(t, search)[:1]),
    )
    page = study_page(subject)
    write_atomically(path, page.html().encode(errors="replace"))
    whole = not page.late and not page.failures
    study.kept.ledger.note(study.id, "report", _contents(study) if whole else None)
    return page.failures


def _contents(study: Study) -> str:
    """Equal for studies whose pages would say the same, so that a rerun need not draw."""
    baselines = {name: trial.score for name, trial in study.baselines.items()}
    said = study.curves, study.verdict, study.notes, study.remarks, baselines, study.links.version
    return fingerprint(
        harness.__version__, study.experiment.public(), len(study.trials), repr(said)
    )
