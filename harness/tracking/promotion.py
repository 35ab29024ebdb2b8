"""Promoting a model: find the two versions, rule between them, and move the alias."""

from collections.abc import Callable
from dataclasses import dataclass

from mlflow import MlflowClient
from mlflow.entities.model_registry import ModelVersion

from harness.errors import InputError
from harness.settings.location import Location
from harness.settings.prediction import PromoteSettings
from harness.stats.gate import GateResult
from harness.storage.bundles import VersionRecord
from harness.tracking.champions import (
    REFUSAL,
    champion_of,
    note_evidence,
    set_champion,
    versions_of,
)
from harness.tracking.connection import connect
from harness.tracking.inventory import study_run
from harness.tracking.registry import (
    CHALLENGER,
    CHAMPION,
    MODEL_KEY,
    STUDY,
    aliases_of,
    find_version,
    label,
)
from harness.tracking.shared import version_record


@dataclass(frozen=True)
class Version:
    """What the promotion gate needs to know of a registered version."""

    label: str  # NAME/version
    study: str  # the id of the study that made it
    run_id: str  # of its trial
    params: dict[str, str]  # of its study's run
    record: VersionRecord | None  # format 1 versions have none


@dataclass(frozen=True)
class Promotion:
    promoted: bool
    reason: str
    champion: str | None  # NAME/version, once this command is done
    evidence: dict[str, object]


def promote_if(
    reference: str, settings: PromoteSettings, gate: Callable[[Version, Version], GateResult]
) -> Promotion:
    """Make a version the champion, if it passes the gate or is forced.

    Args:
        reference: NAME/version, NAME@alias, or NAME for its challenger.
        settings: Where the store is, and the command's keys.
        gate: Rules on a challenger and the champion.
    """
    location = Location.of(settings)
    client = connect(location)
    challenger = _challenger(client, reference)
    name = settings.to or challenger.name
    if not settings.force:
        try:
            aliases_of(client, name)
        except InputError as error:
            raise InputError(f"to: {error} To create it, add force=true.") from None
    while True:  # again if another promotion got in first: there is then a new champion to beat
        champion = champion_of(client, name)
        holder = label(champion) if champion else None
        if champion and champion.source == challenger.source:
            reason = f"{label(challenger)} is already {name}@{CHAMPION}{_others(client, champion)}"
            return Promotion(False, reason, holder, {})
        if champion:
            result = gate(_version(client, challenger), _version(client, champion))
        else:
            result = GateResult(True, "there was no champion to beat.")
        reason = _reason(label(challenger), name, result, settings.force)
        evidence = result.evidence | {"against": holder, "forced": settings.force, "reason": reason}
        if not (result.passed or settings.force):
            note_evidence(client, challenger, REFUSAL, evidence)
            return Promotion(False, reason, holder, evidence)
        promoted = set_champion(client, location, name, challenger, champion, evidence)
        if promoted:
            return Promotion(True, reason, label(promoted), evidence)


def _version(client: MlflowClient, version: ModelVersion) -> Version:
    run_id, tags = str(version.run_id), version.tags
    record = version_record(client, run_id, tags.get(MODEL_KEY, ""))
    params = study_run(client, run_id).data.params
    return Version(label(version), tags.get(STUDY, ""), run_id, params, record)


def _challenger(client: MlflowClient, reference: str) -> ModelVersion:
    """Find the version to promote. A model with no challenger sends its champion."""
    is_bare = not {"@", "/"} & set(reference)
    if is_bare and CHALLENGER in aliases_of(client, reference):
        reference += f"@{CHALLENGER}"
    return find_version(client, reference)


def _others(client: MlflowClient, champion: ModelVersion) -> str:
    """Suggest a version by number, since after a rollback none is the challenger."""
    others = [one for one in versions_of(client, champion.name) if one.source != champion.source]
    if not others:
        return ", and there is no other version."
    latest = label(max(others, key=lambda version: int(version.version)))
    return f". To promote another version, name it, as in: python -m harness promote {latest}"


def _reason(challenger: str, name: str, result: GateResult, force: bool) -> str:
    if result.passed:
        return f"{challenger} is now {name}@{CHAMPION}, as {result.reason}"
    if force:
        return f"{challenger} is now {name}@{CHAMPION} by force, although {result.reason}"
    return f"{challenger} is not promoted to {name}@{CHAMPION}, as {result.reason}"
