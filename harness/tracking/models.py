"""Logging a model so that it loads anywhere: with a signature, its requirements and its code."""

import shutil
from collections.abc import Callable, Iterable
from functools import cache
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import mlflow.pyfunc
from mlflow import MlflowClient
from mlflow.models import Model as MlflowModel
from mlflow.models import ModelSignature
from mlflow.types.schema import AnyType, ColSpec, Schema

import harness
from harness.evaluation.trial import Trial
from harness.loader import LOADER
from harness.model.packing import MODEL_FORMAT, Packed, pickled
from harness.settings.location import Location
from harness.storage.own_code import own_sources
from harness.storage.versions import requirements
from harness.tracking.connection import connect
from harness.tracking.recovery import discard_model, link_model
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
    """Return the key and size of the model that the `trial`'s run has; "" and 0 for none."""
    tags = runs.child(trial).tags
    return tags.get("harness.model_key", ""), int(tags.get("harness.model_bytes", 0))


def log_model(runs: StudyRuns, trial: Trial, key: str, packed: Packed) -> str:
    """Log a trial's model, and return its URI.

    Args:
        runs: The study's runs.
        trial: The trial whose run gets the model.
        key: Stands for the model's content, so that it is logged once.
        packed: The model.
    """
    child, kinds = runs.child(trial), runs.study.problem.context.kinds
    if logged_model(runs, trial)[0] == key:
        return child.tags["harness.model_uri"]

    def save(folder: Path, description: MlflowModel) -> None:
        data = folder.with_suffix(".pkl")
        data.write_bytes(packed.content)
        description.signature = _signature(runs.study.problem.schema.input_names, packed)
        mlflow.pyfunc.save_model(
            str(folder),
            loader_module=LOADER,
            data_path=str(data),
            code_paths=[_shipped_code().name + "/harness", *map(str, own_sources(packed.modules))],
            pip_requirements=requirements((*ALWAYS_NEEDED.split(), *packed.modules)),
            mlflow_model=description,
            metadata={"harness.format": MODEL_FORMAT, "harness.columns": kinds},
        )

    where = runs.links.experiment_id, child.run_id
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
    if run.data.tags.get("harness.model_key") == key:
        return run.data.tags["harness.model_uri"]

    def save(folder: Path, description: MlflowModel) -> None:
        mlflow.sklearn.save_model(
            estimator,
            str(folder),
            code_paths=list(map(str, own_sources(modules))) or None,
            pip_requirements=requirements(("cloudpickle", "mlflow", *modules)),
            mlflow_model=description,
            serialization_format="cloudpickle",
        )

    tags = _log(client, run.info.experiment_id, run_id, key, len(content), save)
    return tags["harness.model_uri"]


def _log(
    client: MlflowClient,
    experiment_id: str,
    run_id: str,
    key: str,
    size: int,
    save: Callable[[Path, MlflowModel], None],
) -> dict[str, str]:
    """Log the model that `save` writes, and return the tags that link the run to it."""
    tags = {"harness.model_key": key, "harness.model_bytes": str(size)}
    model = client.create_logged_model(experiment_id, "model", run_id, tags)
    with TemporaryDirectory() as scratch:
        description = MlflowModel(model.artifact_location, run_id, model_id=model.model_id)
        save(Path(scratch, "model"), description)
        client.log_model_artifacts(model.model_id, str(Path(scratch, "model")))
    client.finalize_logged_model(model.model_id, "READY")
    return link_model(client, model)


def drop_model(runs: StudyRuns, trial: Trial) -> None:
    """Free the disk that a trial's model takes, unless a registered version needs it."""
    child, client = runs.child(trial), runs.client
    if not logged_model(runs, trial)[0] or client.search_model_versions(
        f"run_id = '{child.run_id}'"
    ):
        return
    model = client.get_logged_model(child.tags["harness.model_uri"].removeprefix("models:/"))
    runs.write(
        child, {"harness.model_key": "", "harness.model_uri": "", "harness.model_bytes": "0"}
    )
    discard_model(client, model)


def _signature(columns: Iterable[str], packed: Packed) -> ModelSignature:
    """Name a model's columns, and leave the checks to its schema.

    MLflow's own types would refuse 1 for 1.0, or a blank. It drops a column that is not named
    here, so a padded name is listed in both spellings.
    """
    inputs = [ColSpec(AnyType(), name, required=False) for name in columns]
    outputs = [
        ColSpec(OUTPUT_TYPES.get(kind, "string"), name) for name, kind in packed.outputs.items()
    ]
    return ModelSignature(Schema(inputs), Schema(outputs))  # type: ignore[arg-type]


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
