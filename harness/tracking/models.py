"""Logging a model so that it loads anywhere: with a signature, its requirements and its code."""

import re
import shutil
from collections.abc import Callable
from functools import cache
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import mlflow.pyfunc
from mlflow import MlflowClient
from mlflow.entities import LoggedModel
from mlflow.exceptions import MlflowException
from mlflow.models import Model as MlflowModel
from mlflow.models import ModelSignature
from mlflow.types.schema import AnyType, ColSpec, ParamSchema, ParamSpec, Schema

import harness
from harness.evaluation.trial import Trial
from harness.features.schema import Schema as TableSchema
from harness.loader import LOADER
from harness.model.model import MODEL_FORMAT, Packed, pickled
from harness.settings.location import Location
from harness.storage.own_code import own_sources, with_own_imports
from harness.storage.versions import requirements
from harness.tracking.connection import connect
from harness.tracking.recovery import (
    FOLDER_BYTES,
    discard_model,
    folder_bytes,
    is_added_later,
    link_model,
    upload_model,
)
from harness.tracking.registry import MODEL_KEY
from harness.tracking.runs import StudyRuns

SHIPPED = (
    "errors",
    "loader",
    "stored_names",
    "data/*",
    "features/**/*",
    "model/**/*",
    "settings/*",
    "space/*",
)
# What that code imports.
ALWAYS_NEEDED = "cachetools cloudpickle mlflow numpy pandas pyarrow pydantic scipy sklearn"
OUTPUT_TYPES = {"b": "boolean", "i": "long", "f": "double"}


def logged_model(runs: StudyRuns, trial: Trial) -> tuple[str, int]:
    """Return the key and size of the model that the `trial`'s run has whole; "" and 0 for none."""
    tags = runs.child(trial).tags
    model, size = _linked_model(runs.client, tags), int(tags.get("harness.model_bytes", 0))
    if model and folder_bytes(runs.client, model.artifact_location, "data") == size:
        return tags[MODEL_KEY], size
    return "", 0


def log_model(runs: StudyRuns, trial: Trial, key: str, packed: Packed) -> str:
    """Log a trial's model, or mend the copy that is logged, and return its URI.

    Args:
        runs: The study's runs.
        trial: The trial whose run gets the model.
        key: Stands for the model's content, so that it is logged once.
        packed: The model.
    """
    child, kinds = runs.child(trial), runs.study.problem.context.kinds

    def save(folder: Path, description: MlflowModel) -> None:
        encoding = runs.study.problem.schema.libraries
        data = folder.with_suffix(".pkl")
        data.write_bytes(packed.content)
        description.signature = _signature(runs.study.problem.schema, packed)
        mlflow.pyfunc.save_model(
            str(folder),
            loader_module=LOADER,
            data_path=str(data),
            code_paths=[_shipped_code().name + "/harness", *map(str, own_sources(packed.modules))],
            pip_requirements=requirements(
                (*ALWAYS_NEEDED.split(), *with_own_imports(packed.modules), *encoding)
            ),
            mlflow_model=description,
            metadata={"harness.format": MODEL_FORMAT, "harness.columns": kinds},
        )
        # On Windows, MLflow writes this path with a backslash, which no other system can follow.
        flavor = description.flavors[mlflow.pyfunc.FLAVOR_NAME]
        flavor["data"] = flavor["data"].replace("\\", "/")
        description.save(str(folder / "MLmodel"))

    where = runs.links.experiment_id, child.run_id, child.tags
    child.tags |= _log(runs.client, *where, key, len(packed.content), save)
    return child.tags["harness.model_uri"]


def log_estimator(location: Location, run_id: str, estimator: Any) -> str:
    """Log a user's own estimator in MLflow's scikit-learn flavor, and return its URI.

    Args:
        location: The store.
        run_id: The run that gets the model.
        estimator: The fitted estimator.
    """
    client, (content, modules) = connect(location), pickled(estimator)
    run, key = client.get_run(run_id), sha256(content).hexdigest()[:16]

    def save(folder: Path, description: MlflowModel) -> None:
        mlflow.sklearn.save_model(
            estimator,
            str(folder),
            code_paths=list(map(str, own_sources(modules))) or None,
            pip_requirements=requirements(("cloudpickle", "mlflow", *with_own_imports(modules))),
            mlflow_model=description,
            serialization_format="cloudpickle",
        )

    tags = _log(client, run.info.experiment_id, run_id, run.data.tags, key, len(content), save)
    return (run.data.tags | tags)["harness.model_uri"]


def _log(
    client: MlflowClient,
    experiment_id: str,
    run_id: str,
    run_tags: dict[str, str],
    key: str,
    size: int,
    save: Callable[[Path, MlflowModel], None],
) -> dict[str, str]:
    """Log the model that `save` writes, unless the run has it whole. Return the run's new tags."""
    model = _linked_model(client, run_tags) if run_tags.get(MODEL_KEY) == key else None
    # A version keeps its own address for the files, which outlives a model deleted in the UI.
    versions = client.search_model_versions(f"run_id = '{run_id}'") if MODEL_KEY in run_tags else []
    places = {
        client.get_model_version_download_uri(version.name, version.version)
        for version in versions
        if version.tags.get(MODEL_KEY) == key
    } | ({model.artifact_location} if model else set())
    damaged = [
        uri for uri in places if str(folder_bytes(client, uri)) != run_tags.get(FOLDER_BYTES)
    ]
    if model and not damaged:
        return {}

    is_new, tags = model is None, {MODEL_KEY: key, "harness.model_bytes": str(size)}
    model = model or client.create_logged_model(experiment_id, _name(client, run_id), run_id, tags)
    with TemporaryDirectory() as scratch:
        folder = Path(scratch, "model")
        save(folder, MlflowModel(model.artifact_location, run_id, model_id=model.model_id))
        client.log_model_artifacts(model.model_id, str(folder))
        for uri in set(damaged) - {model.artifact_location}:
            upload_model(client, uri, folder)
        total = sum(file.stat().st_size for file in folder.rglob("*") if _counts(file))
    if is_new:
        client.finalize_logged_model(model.model_id, "READY")
    return link_model(client, model, not is_new, tags | {FOLDER_BYTES: str(total)})


def _name(client: MlflowClient, run_id: str) -> str:
    """Name a model after its run, less the characters that MLflow refuses there."""
    return re.sub(r"[^\w-]", "_", client.get_run(run_id).info.run_name or run_id)


def _counts(file: Path) -> bool:
    return file.is_file() and not is_added_later(file.as_posix())


def _linked_model(client: MlflowClient, run_tags: dict[str, str]) -> LoggedModel | None:
    """Return the model that a run's tags name, unless it has been deleted."""
    model_id = run_tags.get("harness.model_uri", "").removeprefix("models:/")
    try:
        return client.get_logged_model(model_id) if model_id else None
    except MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise
        return None


def drop_model(runs: StudyRuns, trial: Trial) -> None:
    """Free the disk that a trial's model takes, unless a registered version needs it."""
    child, client = runs.child(trial), runs.client
    model = _linked_model(client, child.tags)
    if model and not client.search_model_versions(f"run_id = '{child.run_id}'"):
        runs.write(child, {MODEL_KEY: "", "harness.model_uri": "", "harness.model_bytes": "0"})
        discard_model(client, model)


def _signature(schema: TableSchema, packed: Packed) -> ModelSignature:
    """Name a model's columns, and leave the checks of their cells to its schema.

    MLflow enforces any other type than `any`: `double` refuses 1 and "$1,200", and `string` a
    column of blanks. It drops a column that is not named here, so a padded name is listed in
    both spellings, of which neither is required.
    """
    respelt = {*schema.written_names, *schema.written_names.values()}
    inputs = [ColSpec(AnyType(), name, name not in respelt) for name in schema.input_names]
    outputs = [
        ColSpec(OUTPUT_TYPES.get(kind, "string"), name) for name, kind in packed.outputs.items()
    ]
    params = [ParamSpec("interval", "double", 0.0), ParamSpec("explain", "long", 0)]  # 0 is off
    return ModelSignature(Schema(inputs), Schema(outputs), ParamSchema(params))  # type: ignore[arg-type]


@cache
def _shipped_code() -> TemporaryDirectory[str]:
    """Copy the part of harness that predicting needs, so that serving works without it."""
    folder, package = TemporaryDirectory(), Path(harness.__file__).parent
    for file in (file for part in SHIPPED for file in package.glob(f"{part}.py")):
        target = Path(folder.name, "harness", file.relative_to(package))
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, target)
    shutil.copyfile(package / "tracking/shipped_init.py", Path(folder.name, "harness/__init__.py"))
    return folder
