"""A model's stored form: a pickle that refers to harness's classes by their stored names."""

import dis
import io
import pickle
from dataclasses import dataclass
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from harness import stored_names
from harness.errors import StoreError
from harness.model.model import Model

MODEL_FORMAT = 2


class DamagedModelError(StoreError):
    """A stored model cannot be read to its end."""


@dataclass(frozen=True)
class Packed:
    content: bytes
    modules: tuple[str, ...]  # the top-level modules that loading will import
    outputs: dict[str, str]  # the dtype kind of each column that the model answers with


class _Pickler(cloudpickle.Pickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.modules: set[str] = set()

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, type | FunctionType | ModuleType):
            module = obj.__name__ if isinstance(obj, ModuleType) else str(obj.__module__)
            self.modules.add(module.partition(".")[0])
            name = stored_names.NAMES.get(f"{module}:{obj.__name__}")
            if name:
                return stored_names.find, (name,)
        elif isinstance(obj, CodeType):  # of a notebook's function, which may import as it runs
            steps = dis.get_instructions(obj)
            self.modules |= {s.argval.partition(".")[0] for s in steps if s.opname == "IMPORT_NAME"}
        return super().reducer_override(obj)


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module.startswith("harness.") and name in stored_names.PATHS:  # as format 1 has them
            return stored_names.find(name)
        return super().find_class(module, name)


def pickled(value: Any, header: bytes = b"") -> tuple[bytes, tuple[str, ...]]:
    """Return the value's pickle, and the top-level modules that loading it will import."""
    file = io.BytesIO()
    file.write(header)
    pickler = _Pickler(file)
    pickler.dump(value)
    return file.getvalue(), tuple(sorted(pickler.modules))


def unpickled(content: bytes) -> Any:
    """Load what `pickled` wrote, in this release or an earlier one."""
    return _Unpickler(io.BytesIO(content)).load()


def pack(model: Model, has_probabilities: bool) -> Packed:
    """Write a `model` in its stored form; `has_probabilities` says whether it answers with any."""
    target = model.target
    outputs: dict[str, str] = {target.name: model.classes_.dtype.kind if target.classes else "f"}
    if has_probabilities:
        outputs |= {f"p_{label}": "f" for label in model.classes_}
    return Packed(*pickled(model, header=pickle.dumps(MODEL_FORMAT)), outputs)


def unpack(content: bytes) -> Model:
    """Load a model from the `content` that `pack` wrote, in this release or an earlier one."""
    file = io.BytesIO(content)
    try:
        version = pickle.load(file)
        if version > MODEL_FORMAT:
            raise StoreError(
                f"This model has format {version}, from a newer harness. Upgrade harness."
            )
        return _Unpickler(file).load()
    except (pickle.UnpicklingError, EOFError) as error:
        raise DamagedModelError(f"The model's file is damaged or cut off ({error}).") from error
