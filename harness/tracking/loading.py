"""Loading a stored model from a folder or a registry."""

import sys
from pathlib import Path, PureWindowsPath
from traceback import extract_tb

import yaml

from harness.errors import InputError, StoreError
from harness.loader import LOADER
from harness.model.adapters import LIBRARIES, why_unusable
from harness.model.model import DamagedModelError, Model, unpack
from harness.settings.location import Location
from harness.storage.model_index import indexed_folder

# What a missing or cut-off pickle, MLmodel or module of the user's leads to.
DAMAGE = (
    DamagedModelError,
    OSError,
    yaml.YAMLError,
    LookupError,
    TypeError,
    AttributeError,
    SyntaxError,
)
MEND = "Repeat the command of the study that made it, which writes it again."


def load_model(location: Location, reference: str) -> Model:
    """Load a model that harness made.

    Args:
        location: The store whose registry is asked.
        reference: NAME, NAME@alias, NAME/version, a model's folder, or any MLflow model URI.
    """
    folder, paths = _find_folder(location, reference), list(sys.path)
    try:
        described = yaml.safe_load((folder / "MLmodel").read_bytes())
        flavor = described["flavors"].get("python_function")
        if "model_uuid" in described and (not flavor or flavor["loader_module"] != LOADER):
            raise InputError(f"'{reference}' was not made by harness. Use `mlflow models predict`.")
        sys.path.insert(0, str(folder / flavor["code"]))  # the user's modules, as in training
        data = PureWindowsPath(flavor["data"]).as_posix()  # 0.1.0 on Windows wrote a backslash
        return _unpack((folder / data).read_bytes(), reference)
    except ImportError as error:
        raise StoreError(
            f"Cannot load the model '{reference}': {error}. Install what its requirements.txt "
            f"lists. If that is a module of your own, the model's copy of it is lost. {MEND}"
        ) from error
    except DAMAGE as error:
        cause = str(error).strip().partition("\n")[0]
        raise StoreError(
            f"The model '{reference}' is damaged or incomplete in {folder}: {cause}\n{MEND}"
        ) from error
    finally:  # first on the path, its partial copy of harness is what new workers would find
        sys.path[:] = paths + [path for path in sys.path if path not in paths]


def _unpack(content: bytes, reference: str) -> Model:
    """Unpack a model, and tell a library that does not load from a damaged file."""
    try:
        return unpack(content)
    except Exception as error:
        files = [frame.filename for frame in extract_tb(error.__traceback__)]
        for library in LIBRARIES & {part for file in files for part in Path(file).parts}:
            if why_unusable(library):
                raise StoreError(
                    f"Cannot load the model '{reference}': {why_unusable(library)}"
                ) from error
        raise


def _find_folder(location: Location, reference: str) -> Path:
    if Path(reference, "MLmodel").exists():
        return Path(reference).resolve()
    folder = indexed_folder(location, reference)
    if folder:
        return folder
    from harness.tracking.registry import model_folder  # MLflow takes a second to import

    return model_folder(location, reference)
