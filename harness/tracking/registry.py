"""Registered models: adding a version, finding one, and fetching its files."""

import atexit
import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkdtemp
from typing import TYPE_CHECKING, Any

import mlflow
from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from harness.errors import InputError, suggest
from harness.settings.location import Location
from harness.settings.secrets import redact
from harness.storage.model_index import write_index
from harness.tracking.connection import connect, every_page, local_folder

if TYPE_CHECKING:
    from harness.tracking.runs import StudyRuns

CHAMPION, CHALLENGER = "champion", "challenger"
MODEL_KEY, STUDY = "harness.model_key", "harness.study"
EFFORT = "harness.effort"
ORIGIN = "harness.retrained_from"
VERSIONS = "mlflow.modelVersions"
FIRST_ALIAS = "harness.first_alias"  # once a version has this tag, only people move its aliases


def register(runs: "StudyRuns", location: Location, key: str) -> None:
    """Make the study's winner a version, once, and note which in the study's links.

    The winner of a smaller budget than the study has already had becomes no version.

    Args:
        runs: The study's runs. The winner's model is already logged.
        location: The store.
        key: Stands for the model's content.
    """
    from harness.tracking.entries import search_effort, version_description  # it loads scikit-learn

    client, study, links = runs.client, runs.study, runs.links
    run_id = runs.child(study.winner).run_id
    with registry_lock(location):
        tags = {MODEL_KEY: key, STUDY: study.id}
        if study.experiment.recipe:
            tags[ORIGIN] = redact(study.experiment.recipe.origin)
        if runs.is_superseded():
            version = _version_of(client, study.name, run_id, key)
            if version is None:
                return
        else:
            version = add_version(client, study.name, links.model_uri, run_id, tags)
            if not version.description:
                text = as_markdown(version_description(study))
                client.update_model_version(study.name, version.version, text)
            effort = search_effort(study)
            client.set_model_version_tag(study.name, version.version, EFFORT, json.dumps(effort))
            if FIRST_ALIAS not in version.tags:
                _give_first_alias(client, version, effort)
        links.version = str(version.version)
        aliases = aliases_of(client, study.name)
    held = (alias for alias in (CHAMPION, CHALLENGER) if aliases.get(alias) == links.version)
    links.alias = next(held, "")


def _give_first_alias(client: MlflowClient, version: ModelVersion, effort: dict[str, Any]) -> None:
    """Make a new version the challenger, unless a longer run of its search did better."""
    name, number = version.name, str(version.version)
    aliases = aliases_of(client, name)
    alias = CHAMPION if aliases.get(CHAMPION, number) == number else CHALLENGER
    if alias == CHALLENGER:
        holder = client.get_model_version(name, aliases.get(CHALLENGER) or aliases[CHAMPION])
        theirs = json.loads(holder.tags.get(EFFORT, "{}"))
        is_longer = theirs.get("search") == effort["search"] and theirs["trials"] > effort["trials"]
        if is_longer and theirs["score"] > effort["score"]:
            return
    client.set_registered_model_alias(name, alias, number)
    client.set_model_version_tag(name, number, FIRST_ALIAS, alias)


def registry_lock(location: Location) -> FileLock:
    """Return the lock that commands at `location` hold while they change the registry."""
    return FileLock(location.private / "registry.lock")


def add_version(
    client: MlflowClient, name: str, source: str, run_id: str, tags: dict[str, str]
) -> ModelVersion:
    """Return the version that holds a run's model, making it if there is none.

    Args:
        client: The open store.
        name: The registered model.
        source: The URI of the logged model.
        run_id: The run that logged it.
        tags: The new version's tags, with the model's key.
    """
    try:
        client.create_registered_model(name)
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
    version = _version_of(client, name, run_id, tags.get(MODEL_KEY))
    if version:
        return version
    model_id = source.removeprefix("models:/") if source.startswith("models:/m-") else None
    with _as_default(client.tracking_uri):
        version = client.create_model_version(name, source, run_id, tags, model_id=model_id)
    if model_id:
        _list_version(client, model_id, {"name": name, "version": str(version.version)})
    return version


def _list_version(client: MlflowClient, model_id: str, version: dict[str, str]) -> None:
    """Add a version to the tag by which the UI finds a logged model's. A server does so itself."""
    listed = json.loads(client.get_logged_model(model_id).tags.get(VERSIONS, "[]"))
    if version not in [one | {"version": str(one["version"])} for one in listed]:
        client.set_logged_model_tags(model_id, {VERSIONS: json.dumps([*listed, version])})


def _version_of(
    client: MlflowClient, name: str, run_id: str, key: str | None
) -> ModelVersion | None:
    found = client.search_model_versions(f"run_id = '{run_id}'")
    return next((one for one in found if (one.name, one.tags.get(MODEL_KEY)) == (name, key)), None)


def aliases_of(client: MlflowClient, name: str) -> dict[str, str]:
    """Return the version numbers of the registered model `name`, by alias."""
    try:
        aliases = client.get_registered_model(name).aliases
    except MlflowException as error:
        if error.error_code not in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
            raise
        names = [model.name for model in client.search_registered_models(max_results=1000)]
        raise InputError(f"There is no registered model '{name}'. {suggest(name, names)}") from None
    return {alias: str(number) for alias, number in aliases.items()}


def find_version(client: MlflowClient, reference: str) -> ModelVersion:
    """Find the version `reference`: NAME@alias, NAME/version, or NAME for its champion."""
    name, _, alias = reference.partition("@")
    name, _, number = name.partition("/")
    aliases = aliases_of(client, name)
    alias = alias or CHAMPION
    if not number and alias not in aliases:
        raise InputError(f"'{name}' has no alias '{alias}'. {suggest(alias, aliases)}")
    try:
        return client.get_model_version(name, number or aliases[alias])
    except MlflowException as error:
        raise InputError(
            f"'{name}' has no version '{number}'. `python -m harness list` shows its versions."
        ) from error


def as_markdown(text: str) -> str:
    """Keep users' names in `text` from turning into links or pictures, and drop passwords."""
    return re.sub(r"[\[\]<>]", r"\\\g<0>", redact(text))


def label(version: ModelVersion) -> str:
    """Write a `version` as NAME/number."""
    return f"{version.name}/{version.version}"


def model_folder(location: Location, reference: str) -> Path:
    """Return a model's folder. One on a server is downloaded, and deleted when we exit.

    Args:
        location: The store whose registry is asked.
        reference: NAME, NAME@alias, NAME/version, or any MLflow model URI.
    """
    uri, store = reference, location.mlflow
    if ":/" not in reference or reference.startswith(("models:", "runs:")):
        client = connect(location)
        store = client.tracking_uri
        index_models(client, location)
    if ":/" not in reference:
        version = find_version(client, reference)
        folder = _local_folder(client, version)
        if folder:
            return folder
        uri = f"models:/{label(version)}"
    download = mkdtemp(prefix="harness-model-")
    atexit.register(shutil.rmtree, download, ignore_errors=True)
    try:
        with _as_default(store):
            return Path(mlflow.artifacts.download_artifacts(uri, dst_path=download))
    except (MlflowException, OSError) as error:
        raise InputError(f"Cannot load the model '{reference}': {error}") from error


def index_models(client: MlflowClient, location: Location) -> None:
    """Note where the registered models of a local store are. Call this after the last write."""

    def list_folders() -> dict[str, str]:
        versions = every_page(client.search_model_versions)
        folders = {label(version): _local_folder(client, version) for version in versions}
        for model in every_page(client.search_registered_models):
            for alias, number in model.aliases.items():
                folders[f"{model.name}@{alias}"] = folders.get(f"{model.name}/{number}")
            folders[model.name] = folders.get(f"{model.name}@{CHAMPION}")
        return {reference: str(folder) for reference, folder in folders.items() if folder}

    write_index(location, list_folders)


def _local_folder(client: MlflowClient, version: ModelVersion) -> Path | None:
    return local_folder(client.get_model_version_download_uri(version.name, version.version))


@contextmanager
def _as_default(uri: str) -> Iterator[None]:
    """Make `uri` MLflow's default store, where it looks up `models:/` whichever client asks."""
    variables = ("MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI")
    before = {name: os.environ[name] for name in variables if name in os.environ}
    mlflow.set_tracking_uri(uri)
    mlflow.set_registry_uri(uri)
    try:
        yield
    finally:
        mlflow.set_tracking_uri(None)  # type: ignore[arg-type]
        mlflow.set_registry_uri(None)  # type: ignore[arg-type]
        for name in variables:
            os.environ.pop(name, None)
        os.environ.update(before)
