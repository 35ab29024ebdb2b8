"""A Model's stored form, and the entry point through which MLflow loads it."""

import io
import pickle
from dataclasses import dataclass
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle
import pandas as pd

from harness.errors import DataError, StoreError
from harness.pipeline.model import Model

MODEL_FORMAT = 1


@dataclass(frozen=True)
class Packed:
    content: bytes
    modules: tuple[str, ...]  # the top-level modules that loading will import
    outputs: dict[str, str]  # the dtype kind of each column that the model answers with


class _ModuleNoter(cloudpickle.Pickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.modules: set[str] = set()

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, type | FunctionType | ModuleType):
            module = obj.__name__ if isinstance(obj, ModuleType) else obj.__module__
            self.modules.add(str(module).partition(".")[0])
        return super().reducer_override(obj)


def pickled(value: Any, header: bytes = b"") -> tuple[bytes, tuple[str, ...]]:
    """Its pickle, and the top-level modules that loading it will import."""
    file = io.BytesIO()
    file.write(header)
    pickler = _ModuleNoter(file)
    pickler.dump(value)
    return file.getvalue(), tuple(sorted(pickler.modules))


def pack(model: Model, has_probabilities: bool) -> Packed:
    target = model.target
    outputs: dict[str, str] = {target.name: model.classes_.dtype.kind if target.classes else "f"}
    if has_probabilities:
        outputs |= {f"p_{label}": "f" for label in target.classes}
    return Packed(*pickled(model, header=pickle.dumps(MODEL_FORMAT)), outputs)


def unpack(content: bytes) -> Model:
    file = io.BytesIO(content)
    if (version := pickle.load(file)) > MODEL_FORMAT:
        raise StoreError(f"This model has format {version}, from a newer harness. Upgrade harness.")
    return pickle.load(file)


@dataclass(frozen=True)
class Served:
    model: Model

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        rows = pd.DataFrame(model_input)
        try:
            return self.model.answer(rows)
        except DataError as error:
            # MLflow has dropped the columns that it does not know; here, that was all of them.
            raise _bad_request(str(error) if len(rows.columns) else self._unknown()) from error

    def _unknown(self) -> str:
        features = self.model.schema.features
        named = ", ".join(f"'{name}'" for name in features[:10]) + ", ..." * (len(features) > 10)
        return (
            f"The rows have none of the model's columns ({named}). "
            "Posted CSV must be comma-separated, with a header in its first line."
        )

    def get_raw_model(self) -> Model:
        return self.model


def _bad_request(message: str) -> DataError:
    """MLflow's server hides the message of any error but its own."""
    from mlflow.exceptions import BAD_REQUEST, MlflowException

    class RequestError(MlflowException, DataError):
        pass

    return RequestError(message, BAD_REQUEST)


def _load_pyfunc(path: str) -> Served:
    return Served(unpack(Path(path).read_bytes()))
