"""Registered models: adding a version, finding one, and fetching its files."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import mlflow
from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from harness.errors import InputError, suggest
from harness.loader import LOADER
from harness.settings.location import Location
from harness.tracking.connection import connect

if TYPE_CHECKING:
    from harness.tracking.runs import StudyRuns

CHAMPION, CHALLENGER = "champion", "challenger"
MODEL_KEY, STUDY = "harness.model_key", "harness.study"
FIRST_ALIAS = "harness.first_alias"  # once a version has this tag, only people move its aliases


def register(runs: "StudyRuns", location: Location, key: str) -> None:
    """Make the study's winner a version, once, and note which in the study's links."""
    client, study, links = runs.client, runs.study, runs.links
    run_id = runs.child(study.winner).run_id
    with registry_lock(location):
        tags = {MODEL_KEY: key, STUDY: study.id}
        version = add_version(client, study.name, links.model_uri, run_id, tags)
        links.version = str(version.version)
        if FIRST_ALIAS not in version.tags:
            champion = aliases_of(client, study.name).get(CHAMPION, links.version)
            alias = CHAMPION if champion == links.version else CHALLENGER
            client.set_registered_model_alias(study.name, alias, links.version)
            client.set_model_version_tag(study.name, links.version, FIRST_ALIAS, alias)
        aliases = aliases_of(client, study.name)
    held = (alias for alias in (CHAMPION, CHALLENGER) if aliases.get(alias) == links.version)
    links.alias = next(held, "")


def registry_lock(location: Location) -> FileLock:
    return FileLock(location.private / "registry.lock")


def add_version(
    client: MlflowClient, name: str, source: str, run_id: str, tags: dict[str, str]
) -> ModelVersion:
    """The version of `name` that holds this run's model, made now if there is none."""
    try:
        client.create_registered_model(name)
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
    for version in client.search_model_versions(f"run_id = '{run_id}'"):
        if version.name == name and version.tags.get(MODEL_KEY) == tags.get(MODEL_KEY):
            return version
    model_id = source.removeprefix("models:/") if source.startswith("models:/m-") else None
    with _as_default(client.tracking_uri):
        return client.create_model_version(name, source, run_id, tags, model_id=model_id)


def aliases_of(client: MlflowClient, name: str) -> dict[str, str]:
    """The registered model's version numbers by alias."""
    try:
        aliases = client.get_registered_model(name).aliases
    except MlflowException as error:
        if error.error_code not in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
            raise
        names = [model.name for model in client.search_registered_models(max_results=1000)]
        raise InputError(f"There is no registered model '{name}'. {suggest(name, names)}") from None
    return {alias: str(number) for alias, number in aliases.items()}


def find_version(client: MlflowClient, reference: str) -> ModelVersion:
    """`reference` is NAME@alias, NAME/version, or NAME alone for its champion."""
    name, _, alias = reference.partition("@")
    name, _, number = name.partition("/")
    aliases = aliases_of(client, name)
    if not number and (alias := alias or CHAMPION) not in aliases:
        raise InputError(f"'{name}' has no alias '{alias}'. {suggest(alias, aliases)}")
    try:
        return client.get_model_version(name, number or aliases[alias])
    except MlflowException as error:
        raise InputError(
            f"'{name}' has no version '{number}'. `python -m harness list` shows its versions."
        ) from error


def label(version: ModelVersion) -> str:
    return f"{version.name}/{version.version}"


def model_files(location: Location, reference: str) -> tuple[Path, Path]:
    """A model's packed content and its folder of code, downloaded if they are on a server."""
    uri = reference
    if ":/" not in reference and not Path(reference, "MLmodel").exists():
        uri = f"models:/{label(find_version(connect(location), reference))}"
    elif uri.startswith(("models:", "runs:")):
        connect(location)
    try:
        with _as_default(location.mlflow):
            folder = Path(mlflow.artifacts.download_artifacts(uri)).resolve()
        flavor = mlflow.models.Model.load(folder).flavors.get("python_function", {})
    except (MlflowException, OSError) as error:
        raise InputError(f"Cannot load the model '{reference}': {error}") from error
    if flavor.get("loader_module") != LOADER:
        raise InputError(f"'{reference}' was not made by harness. Use `mlflow models predict`.")
    return folder / flavor["data"], folder / flavor["code"]


@contextmanager
def _as_default(uri: str) -> Iterator[None]:
    """MLflow looks `models:/` up in its default store, whichever client is asking."""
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
