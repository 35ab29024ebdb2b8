"""Moving `@champion`. The alias is written last, so a move happens whole or not at all."""

from datetime import UTC, datetime

from mlflow import MlflowClient
from mlflow.entities.model_registry import ModelVersion

from harness.errors import InputError
from harness.settings.location import Location
from harness.settings.secrets import redact
from harness.tracking.connection import connect
from harness.tracking.registry import (
    CHALLENGER,
    CHAMPION,
    FIRST_ALIAS,
    MODEL_KEY,
    STUDY,
    add_version,
    aliases_of,
    as_markdown,
    index_models,
    label,
    registry_lock,
)

LONGEST_TEXT = 5000  # that MLflow keeps of a description
BEFORE = "harness.champions_before"  # the versions that rollbacks return to, the latest last
PROMOTION, REFUSAL = "harness.promotion", "harness.refusal"


def set_champion(
    client: MlflowClient,
    location: Location,
    name: str,
    challenger: ModelVersion,
    champion: ModelVersion | None,
    evidence: dict[str, object],
) -> ModelVersion | None:
    """Make a version the champion. Return it, or None if another command was quicker.

    Args:
        client: The open store.
        location: Where that store is.
        name: The registered model. A challenger of another is copied into it.
        challenger: The version to promote.
        champion: The version that it was judged against, if any.
        evidence: Kept as the version's tags.
    """
    with registry_lock(location):
        current = champion_of(client, name)
        if (current and label(current)) != (champion and label(champion)):
            return None
        version = challenger if challenger.name == name else _copy(client, challenger, name)
        number = str(version.version)
        before = [*_before(current), str(current.version)] if current else []
        note_evidence(client, version, PROMOTION, evidence)
        client.set_model_version_tag(name, number, BEFORE, ",".join(before))
        client.set_registered_model_alias(name, CHAMPION, number)
        if aliases_of(client, name).get(CHALLENGER) == number:
            client.delete_registered_model_alias(name, CHALLENGER)
    index_models(client, location)
    return version


def roll_back(location: Location, name: str) -> tuple[str, str]:
    """Restore the previous champion of `name`. Return the old and the new version number."""
    client = connect(location)
    with registry_lock(location):
        aliases_of(client, name)  # refuses a wrong name
        champion = champion_of(client, name)
        kept = {str(version.version) for version in versions_of(client, name)}
        before = [number for number in _before(champion) if number in kept] if champion else []
        if not champion or not before:
            raise InputError(f"'{name}' had no champion before this one, so none can be restored.")
        number, restored = str(champion.version), before.pop()
        client.set_model_version_tag(name, restored, BEFORE, ",".join(before))
        client.set_model_version_tag(name, number, "harness.rolled_back", _now())
        _add_to_description(client, champion, f"Rolled back to version {restored}.")
        client.set_registered_model_alias(name, CHAMPION, restored)
    index_models(client, location)
    return number, restored


def champion_of(client: MlflowClient, name: str) -> ModelVersion | None:
    """Return the champion of the registered model `name`, if it has one."""
    try:
        number = aliases_of(client, name).get(CHAMPION)
    except InputError:  # there is no such model yet
        return None
    return client.get_model_version(name, number) if number else None


def note_evidence(
    client: MlflowClient, version: ModelVersion, outcome: str, evidence: dict[str, object]
) -> None:
    """Keep `evidence` as the `version`'s tags under `outcome`, replacing an earlier attempt's.

    Args:
        client: The open store.
        version: The version that was judged.
        outcome: The prefix of the tags.
        evidence: The facts, by name.
    """
    name, number = version.name, str(version.version)
    facts = {key: value for key, value in evidence.items() if value is not None} | {"at": _now()}
    tags = {f"{outcome}.{key}": redact(_text(value)) for key, value in facts.items()}
    for key in client.get_model_version(name, number).tags:
        if key.startswith(f"{outcome}.") and key not in tags:
            client.delete_model_version_tag(name, number, key)
    for key, value in tags.items():
        client.set_model_version_tag(name, number, key, value)
    verb = "Promoted" if outcome == PROMOTION else "Not promoted"
    _add_to_description(client, version, f"{verb}. {facts.get('reason', '')}")


def _add_to_description(client: MlflowClient, version: ModelVersion, event: str) -> None:
    """Add a dated line to the text that MLflow shows for a version, below what is there."""
    name, number = version.name, str(version.version)
    lines = client.get_model_version(name, number).description or ""
    line = f"{_now()[:10]}: {as_markdown(event)}"
    if line not in lines:
        client.update_model_version(name, number, f"{lines}\n\n{line}".strip()[-LONGEST_TEXT:])


def _copy(client: MlflowClient, version: ModelVersion, name: str) -> ModelVersion:
    tags = {key: version.tags[key] for key in (MODEL_KEY, STUDY) if key in version.tags}
    tags |= {FIRST_ALIAS: CHAMPION, "harness.copy_of": label(version)}
    return add_version(client, name, str(version.source), str(version.run_id), tags)


def versions_of(client: MlflowClient, name: str) -> list[ModelVersion]:
    """List the versions of the registered model `name`."""
    quote = '"' if "'" in name else "'"
    return client.search_model_versions(f"name = {quote}{name}{quote}")


def _before(version: ModelVersion) -> list[str]:
    return version.tags.get(BEFORE, "").replace(",", " ").split()


def _text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
