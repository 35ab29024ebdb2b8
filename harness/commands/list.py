"""A store's studies, versions and aliases, as data and as text."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.errors import InputError, suggest
from harness.report.wording import aligned
from harness.settings.location import Location, sqlite_file
from harness.stats.verdict import MetricDisplay
from harness.storage.backup import restore_if_lost
from harness.tracking import inventory
from harness.tracking.connection import connect

SCORES = ("best", "estimate", "holdout")


@dataclass(frozen=True)
class Listing:
    studies: list[inventory.StudyRow]
    versions: list[inventory.VersionRow]

    def as_text(self) -> str:
        if not self.studies and not self.versions:
            return "No studies here yet. Run one, or point to a store with store=FOLDER."
        studies: list[Sequence[str]] = [
            ("name", "study", "started", "status", "model", "seed", "trials", "metric", *SCORES)
        ]
        for row in self.studies:
            metric = MetricDisplay(row.metric)
            facts = row.name, row.study, row.started, row.status, row.model, str(row.seed)
            scores = (metric.text(getattr(row, score)) for score in SCORES)
            studies.append((*facts, str(row.trials or ""), metric.name, *scores))
        versions = [("name", "version", "aliases", "study", "history")]
        for one in self.versions:
            aliases = " ".join(f"@{alias}" for alias in one.aliases)
            versions.append((one.name, str(one.version), aliases, one.study, one.note))
        return "\n".join(["Studies", *aligned(studies), "", "Versions", *aligned(versions)])


def list_store(location: Location, names: Sequence[str]) -> Listing:
    """List the store's studies and versions: all of them, or those with these `names`."""
    restore_if_lost(location)
    file = sqlite_file(location.mlflow)
    if file and file.parent.is_dir() and not file.exists():
        return Listing([], [])
    client = connect(location)
    studies, versions = inventory.studies(client), inventory.versions(client)
    known = [row.name for row in studies] + [row.name for row in versions]
    for name in names:
        if name not in known:
            raise InputError(f"Nothing is called '{name}'. {suggest(name, known)}")
    wanted = set(names or known)
    return Listing(
        [row for row in studies if row.name in wanted],
        [row for row in versions if row.name in wanted],
    )
