"""Registered models: adding a version, and loading one."""

from pathlib import Path

import mlflow
from filelock import FileLock
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from harness.errors import InputError, suggest
from harness.pipeline.model import Model
from harness.pipeline.serving import Served
from harness.settings.location import Location
from harness.tracking.connection import connect
from harness.tracking.runs import StudyRuns

CHAMPION, CHALLENGER = "champion", "challenger"


def register(runs: StudyRuns, location: Location, key: str) -> None:
    """Make the study's winner a version, once, and note which in the study's links."""
    client, study, links = runs.client, runs.study, runs.links
    run_id = runs.child(study.winner).run_id
    with FileLock(location.private / "registry.lock"):
        aliases = _create_or_get(client, study.name)
        versions = client.search_model_versions(f"run_id = '{run_id}'")
        version = next(
            (
                v
                for v in versions
                if v.name == study.name and v.tags.get("harness.model_key") == key
            ),
            None,
        )
        if version is None:
            tags = {"harness.model_key": key, "harness.study": study.id}
            model_id = links.model_uri.removeprefix("models:/")
            mlflow.set_tracking_uri(location.mlflow)  # the SQL registry looks the model up there
            version = client.create_model_version(
                study.name, links.model_uri, run_id, tags, model_id=model_id
            )
        links.version = str(version.version)
        held = [alias for alias, number in aliases.items() if str(number) == links.version]
        links.alias = CHAMPION if CHAMPION in held or CHAMPION not in aliases else CHALLENGER
        if links.alias not in held:
            client.set_registered_model_alias(study.name, links.alias, links.version)


def load_model(location: Location, reference: str) -> Model:
    """`reference` is NAME@alias, NAME/version, NAME alone for its champion, or any model URI."""
    mlflow.set_tracking_uri(location.mlflow)
    mlflow.set_registry_uri(location.mlflow)
    if Path(reference, "MLmodel").exists():
        uri = reference
    else:
        uri = reference if ":/" in reference else _registered_uri(connect(location), reference)
    try:
        if uri.startswith(("models:", "runs:")):
            connect(location)
        loaded = mlflow.pyfunc.load_model(uri, suppress_warnings=True)
    except (MlflowException, OSError) as error:
        raise InputError(f"Cannot load the model '{reference}': {error}") from error
    if loaded.loader_module != Served.__module__:
        raise InputError(f"'{reference}' was not made by harness. Use `mlflow models predict`.")
    return loaded.get_raw_model()


def _registered_uri(client: MlflowClient, reference: str) -> str:
    name, _, alias = reference.partition("@")
    name, _, version = name.partition("/")
    models = {model.name: model for model in client.search_registered_models(max_results=1000)}
    if name not in models:
        raise InputError(f"There is no registered model '{name}'. {suggest(name, models)}")
    if version:
        return f"models:/{name}/{version}"
    aliases = client.get_registered_model(name).aliases
    if (alias := alias or CHAMPION) not in aliases:
        raise InputError(f"'{name}' has no alias '{alias}'. {suggest(alias, aliases)}")
    return f"models:/{name}@{alias}"


def _create_or_get(client: MlflowClient, name: str) -> dict[str, str]:
    """The registered model's versions by alias."""
    try:
        client.create_registered_model(name)
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
    return dict(client.get_registered_model(name).aliases)
