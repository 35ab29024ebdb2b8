"""Promoting a model: find the two versions, rule between them, and move the alias."""

from dataclasses import dataclass

from mlflow import MlflowClient
from mlflow.entities.model_registry import ModelVersion

from harness.commands.promotion_gate import hear
from harness.errors import InputError
from harness.settings.location import Location
from harness.settings.promotion import PromoteSettings
from harness.stats.gate import Ruling
from harness.tracking.champions import REFUSAL, champion_of, crown, note_evidence, versions_of
from harness.tracking.connection import connect
from harness.tracking.registry import CHALLENGER, CHAMPION, aliases_of, find_version, label


@dataclass(frozen=True)
class Promotion:
    promoted: bool
    reason: str
    champion: str | None  # NAME/version, once this command is done
    evidence: dict[str, object]


def promote(reference: str, settings: PromoteSettings) -> Promotion:
    """`reference` is NAME/version, NAME@alias, or NAME for its challenger."""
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
            ruling = hear(client, location, challenger, champion, settings)
        else:
            ruling = Ruling(True, "there was no champion to beat.")
        reason = _reason(label(challenger), name, ruling, settings.force)
        evidence = ruling.evidence | {"against": holder, "forced": settings.force, "reason": reason}
        if not (ruling.passed or settings.force):
            note_evidence(client, challenger, REFUSAL, evidence)
            return Promotion(False, reason, holder, evidence)
        if crowned := crown(client, location, name, challenger, champion, evidence):
            return Promotion(True, reason, label(crowned), evidence)


def _challenger(client: MlflowClient, reference: str) -> ModelVersion:
    """A model with no challenger sends its champion."""
    is_bare = not {"@", "/"} & set(reference)
    if is_bare and CHALLENGER in aliases_of(client, reference):
        reference += f"@{CHALLENGER}"
    return find_version(client, reference)


def _others(client: MlflowClient, champion: ModelVersion) -> str:
    """After a rollback no version is the challenger, so one has to be named."""
    others = [one for one in versions_of(client, champion.name) if one.source != champion.source]
    if not others:
        return ", and there is no other version."
    latest = label(max(others, key=lambda version: int(version.version)))
    return f". To promote another version, name it, as in: python -m harness promote {latest}"


def _reason(challenger: str, name: str, ruling: Ruling, force: bool) -> str:
    if ruling.passed:
        return f"{challenger} is now {name}@{CHAMPION}, as {ruling.reason}"
    if force:
        return f"{challenger} is now {name}@{CHAMPION} by force, although {ruling.reason}"
    return f"{challenger} is not promoted to {name}@{CHAMPION}, as {ruling.reason}"
