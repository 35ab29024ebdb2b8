"""The callback that writes a study's page."""

import math
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from time import monotonic

import harness
from harness.data.fingerprint import fingerprint
from harness.report.saving import page_path
from harness.samplers.sampling import parameter_importances
from harness.search.study import Study
from harness.space.space import Space
from harness.storage.files import write_atomically
from harness.storage.ledger import Ledger
from harness.study.recorder import Recorder
from harness.study.session import Callback, Session

ARTIFACT = "report.html"
# What a plot may spend on new predictions: a share of the command's time, within these limits.
PREDICTING_SHARE, FEWEST_SECONDS, MOST_SECONDS = 0.015, 0.25, 5.0
EXIT_SECONDS = 0.3  # of a time budget, kept for what follows the page


@dataclass
class Report(Callback):
    """Writes the page, and attaches it to the MLflow run. No failure here ends the study."""

    recorder: Recorder

    def on_finish(self, session: Session) -> None:
        study, ledger, budget = session.study, session.store.ledger, session.budget
        recorded, trials = self.recorder.recorded_trials(), len(study.trials)
        # A smaller budget leaves the study's page alone. With fewer trials, it gets its own.
        name = study.optuna_name + f"-first-{trials}" * (recorded > trials)
        path = page_path(self.recorder.location, name)
        is_current = recorded == trials or ledger.fact(path.name, "report") == _contents(study)
        try:
            if not (is_current and path.exists() and is_whole_page(path.read_bytes())):
                share = PREDICTING_SHARE * (monotonic() - budget.started)
                seconds = min(max(share, FEWEST_SECONDS), MOST_SECONDS)
                write_study_page(ledger, study, path, seconds, budget.end - EXIT_SECONDS)
            files = {ARTIFACT: path.read_bytes()}
        except Exception as error:
            study.remarks.append(f"The report could not be written: {error}")
            return
        study.report = str(path)
        if not recorded:
            self.recorder.later(lambda runs: runs.log_files(study.links.run_id, files))


def is_whole_page(page: bytes) -> bool:
    """Tell whether a stored `page` reaches its end."""
    return page.rstrip().endswith(b"</html>")


def write_study_page(
    ledger: Ledger, study: Study, path: Path, seconds: float = MOST_SECONDS, end: float = math.inf
) -> list[str]:
    """Write the study's page, and return why any plots failed.

    Args:
        ledger: Where to note that the page is whole.
        study: A finished study.
        path: The file to write.
        seconds: What a plot may spend on new predictions.
        end: When to leave the remaining plots out, by `time.monotonic`.
    """
    from harness.report.study import study_page
    from harness.report.subject import Subject

    importances = partial(parameter_importances, Space(study.experiment))
    page = study_page(Subject(study, seconds, end, importances))
    write_atomically(path, page.html().encode(errors="replace"))
    whole = not page.late and not page.failures
    ledger.note(path.name, "report", _contents(study) if whole else None)
    return page.failures


def _contents(study: Study) -> str:
    """Fingerprint what the page would say, so that a rerun need not draw it again."""
    baselines = {name: trial.score for name, trial in study.baselines.items()}
    said = study.curves, study.verdict, study.notes, study.remarks, baselines, study.links.version
    return fingerprint(
        harness.__version__, study.experiment.public(), len(study.trials), repr(said)
    )
