"""Logging a model so that it loads anywhere: with a signature, its requirements and its code."""

import shutil
from collections.abc import Iterable
from functools import cache
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory

import mlflow.pyfunc
from mlflow.entities import LoggedModelOutput
from mlflow.models import Model as MlflowModel
from mlflow.models import ModelSignature
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository
from mlflow.types.schema import AnyType, ColSpec, Schema

import harness
from harness.engine.own_code import own_sources
from harness.evaluation.trial import Trial
from harness.pipeline import serving
from harness.pipeline.serving import MODEL_FORMAT, Packed
from harness.tracking.runs import StudyRuns

SHIPPED = ("errors", "data/*", "data/columns/*", "pipeline/**/*", "settings/*")
ALWAYS_NEEDED = (
    "cloudpickle",
    "mlflow",
    "numpy",
    "pandas",
    "pyarrow",
    "pydantic",
    "scipy",
    "sklearn",
)
OUTPUT_TYPES = {"b": "boolean", "i": "long", "f": "double"}


def logged_model(runs: StudyRuns, trial: Trial) -> tuple[str, int]:
    """The key and size of the model that the trial's run has; "" and 0 if it has none."""
    tags = runs.child(trial).tags
    return tags.get("harness.model_key", ""), int(tags.get("harness.model_bytes", 0))


def log_model(runs: StudyRuns, trial: Trial, key: str, packed: Packed) -> str:
    """The model's URI. `key` stands for its content, so that it is logged once."""
    child, client, links = runs.child(trial), runs.client, runs.links
    if logged_model(runs, trial)[0] == key:
        return child.tags["harness.model_uri"]
    tags = {"harness.model_key": key, "harness.model_bytes": str(len(packed.content))}
    entity = client.create_logged_model(links.experiment_id, "model", child.run_id, tags)
    model_id, kinds = entity.model_id, runs.study.problem.context.kinds
    description = MlflowModel(
        entity.artifact_location,
        child.run_id,
        signature=_signature(kinds, packed),
        model_id=model_id,
    )
    with TemporaryDirectory() as scratch:
        (data := Path(scratch, "model.pkl")).write_bytes(packed.content)
        mlflow.pyfunc.save_model(
            folder := str(Path(scratch, "model")),
            loader_module=serving.__name__,
            data_path=str(data),
            code_paths=[_shipped_code().name + "/harness", *map(str, own_sources(packed.modules))],
            pip_requirements=_requirements(packed.modules),
            mlflow_model=description,
            metadata={"harness.format": MODEL_FORMAT, "harness.columns": kinds},
        )
        client.log_model_artifacts(model_id, folder)
    client.finalize_logged_model(model_id, "READY")
    client.log_outputs(child.run_id, [LoggedModelOutput(model_id, 0)])
    uri = f"models:/{model_id}"
    runs.write(child, tags | {"harness.model_uri": uri})
    return uri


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
    client.delete_logged_model(model.model_id)
    get_artifact_repository(model.artifact_location, client.tracking_uri).delete_artifacts()


def _signature(columns: Iterable[str], packed: Packed) -> ModelSignature:
    """MLflow's own types would refuse 1 for 1.0, or a blank; the model's schema does the checks."""
    inputs = [ColSpec(AnyType(), name, required=False) for name in columns]
    outputs = [
        ColSpec(OUTPUT_TYPES.get(kind, "string"), name) for name, kind in packed.outputs.items()
    ]
    return ModelSignature(Schema(inputs), Schema(outputs))  # type: ignore[arg-type]


@cache
def _shipped_code() -> TemporaryDirectory[str]:
    """The part of harness that predicting needs, so that serving does not need it installed."""
    folder, package = TemporaryDirectory(), Path(harness.__file__).parent
    for file in (file for part in SHIPPED for file in package.glob(f"{part}.py")):
        target = Path(folder.name, "harness", file.relative_to(package))
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, target)
    shutil.copyfile(package / "tracking/shipped_init.py", Path(folder.name, "harness/__init__.py"))
    return folder


@cache
def _requirements(modules: tuple[str, ...]) -> list[str]:
    names = {name for module in (*ALWAYS_NEEDED, *modules) for name in _distributions(module)}
    return sorted(f"{name}=={metadata.version(name)}" for name in names - {"harness"})


def _distributions(module: str) -> list[str]:
    if module == "mlflow":  # three distributions share this module, and the full one serves
        return ["mlflow"]
    return _providers().get(module, [])


_providers = cache(metadata.packages_distributions)
