"""Loading a stored model from a folder or a registry."""

import sys
from pathlib import Path

import yaml

from harness.errors import InputError
from harness.loader import LOADER
from harness.model.model import Model
from harness.model.packing import unpack
from harness.settings.location import Location
from harness.storage.model_index import indexed_folder


def load_model(location: Location, reference: str) -> Model:
    """Load a model that harness made.

    Args:
        location: The store whose registry is asked.
        reference: NAME, NAME@alias, NAME/version, a model's folder, or any MLflow model URI.
    """
    paths = list(sys.path)
    try:
        folder = _find_folder(location, reference)
        flavor = yaml.safe_load((folder / "MLmodel").read_bytes())["flavors"].get("python_function")
        if not flavor or flavor["loader_module"] != LOADER:
            raise InputError(f"'{reference}' was not made by harness. Use `mlflow models predict`.")
        sys.path.insert(0, str(folder / flavor["code"]))  # the user's modules, as in training
        return unpack((folder / flavor["data"]).read_bytes())
    except OSError as error:
        raise InputError(f"Cannot load the model '{reference}': {error}") from error
    finally:  # first on the path, its partial copy of harness is what new workers would find
        sys.path.sort(key=lambda path: path not in paths)


def _find_folder(location: Location, reference: str) -> Path:
    if Path(reference, "MLmodel").exists():
        return Path(reference).resolve()
    folder = indexed_folder(location, reference)
    if folder:
        return folder
    from harness.tracking.registry import model_folder  # MLflow takes a second to import

    return model_folder(location, reference)
