"""The model that users load, and its stored form: a compressed pickle that uses stored names."""

import dis
import io
import pickle
from dataclasses import dataclass
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd
import pyarrow as pa

from harness import stored_names
from harness.data.target import Target
from harness.errors import ConfigError, InputError, StoreError
from harness.features.schema import Schema
from harness.model.adapters import adapt
from harness.model.predictions import Blend, Fitted, Predictions
from harness.model.profile import Profile
from harness.model.record import TrainingRecord
from harness.model.shapley import shapley_values

MODEL_FORMAT = 3
CODEC = "zstd"  # from format 3 on; trees shrink to a quarter or less


@dataclass(frozen=True, repr=False)
class Model:
    schema: Schema
    target: Target
    predictor: Fitted | Blend
    id_column: str | None = None
    cutoff: float | None = None
    profile: Profile | None = None  # a study's final models have one, from format 2 on
    record: TrainingRecord | None = None  # and its registered winner has this too

    @property
    def classes_(self) -> np.ndarray:
        """Return the labels. Those that are text are spelt as in the training file."""
        labels = [self.schema.spelt(c) if isinstance(c, str) else c for c in self.target.classes]
        return pd.Index(labels).to_numpy()

    def predict(self, rows: pd.DataFrame) -> np.ndarray:
        """Return a label or a number for each of the raw `rows`."""
        return self._decode(self.predictions(self.schema.conform(rows)))

    def predict_proba(self, rows: pd.DataFrame) -> np.ndarray:
        """Return the probabilities for raw `rows`, with a column for each label in `classes_`."""
        probabilities = self.predictions(self.schema.conform(rows)).probabilities
        if probabilities is None:
            raise InputError("This model gives no probabilities. Use predict, or calibrate it.")
        return probabilities

    def answer(
        self, rows: pd.DataFrame, interval: float | None = None, explain: int = 0
    ) -> pd.DataFrame:
        """Return a table of the target, any probabilities as `p_<label>`, and what else is asked.

        Args:
            rows: The raw rows.
            interval: A level such as 0.9. It adds `low` and `high`, or for classes `set`.
            explain: How many columns to name as `reason_1`, ..., each with its `effect_1`, ...
        """
        return self.answer_conformed(self.schema.conform(rows), interval, explain)

    def answer_conformed(
        self, X: pd.DataFrame, interval: float | None = None, explain: int = 0
    ) -> pd.DataFrame:
        """Do as `answer` does, for rows that already conform to the schema."""
        predictions = self.predictions(X)
        columns = self.as_columns(predictions)
        more = self._limits(X, predictions, interval) if interval else {}
        more |= self._reasons(X, explain) if explain else {}
        columns |= {name + "_" * (name in columns): values for name, values in more.items()}
        return pd.DataFrame(columns, index=X.index)

    def require_record(self, purpose: str) -> TrainingRecord:
        """Return the training record, or raise an error that says that `purpose` needs one."""
        if self.record is None:
            raise InputError(
                f"{purpose} needs a study's registered winner, and this model carries no record "
                "of its study. If it is from harness 0.1, name it as NAME@alias or NAME/version in "
                "the store where it was trained, or repeat the study's command."
            )
        return self.record

    def _limits(self, X: pd.DataFrame, predictions: Predictions, level: float) -> dict[str, Any]:
        conformal = self.require_record("interval").conformal
        if self.target.classes:
            return {"set": conformal.sets(predictions, self.classes_, level)}
        low, high = conformal.ranges(X, predictions, self.target, level)
        return {"low": low, "high": high}

    def _reasons(self, X: pd.DataFrame, count: int) -> dict[str, Any]:
        if count < 0 or self.profile is None:
            raise ConfigError("explain needs a count of columns, and a study's final model.")
        base, effects = shapley_values(self.predictions, X, self.profile, len(self.target.classes))
        largest = np.argsort(-np.abs(effects), axis=1, kind="stable")[:, :count]
        columns: dict[str, Any] = {}
        for rank, column in enumerate(largest.T, 1):
            columns[f"reason_{rank}"] = X.columns.to_numpy()[column]
            columns[f"effect_{rank}"] = effects[np.arange(len(X)), column]
        return columns | {"base": base}

    def as_columns(self, predictions: Predictions) -> dict[str, Any]:
        """Return `predictions` in the user's labels, with any probabilities as `p_<label>`."""
        columns: dict[str, Any] = {self.target.name: self._decode(predictions)}
        if predictions.probabilities is not None:
            names = (f"p_{label}" for label in self.classes_)
            columns |= zip(names, predictions.probabilities.T.astype(float), strict=True)
        return columns

    def predictions(self, X: pd.DataFrame) -> Predictions:
        """Predict rows that already conform to the schema."""
        return self.predictor.predictions(X, self.target).cut_at(self.cutoff)

    def _decode(self, predictions: Predictions) -> np.ndarray:
        return self.classes_[predictions.values] if self.target.classes else predictions.values

    def __repr__(self) -> str:
        predictor = self.predictor
        inner = (
            adapt(predictor.estimator).unwrapped() if isinstance(predictor, Fitted) else predictor
        )
        kind = type(inner).__name__
        return f"<Model: {kind} for '{self.target.name}' from {len(self.schema.features)} columns>"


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


def pickled(value: Any) -> tuple[bytes, tuple[str, ...]]:
    """Return the value's pickle, and the top-level modules that loading it will import."""
    file = io.BytesIO()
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
    content, modules = pickled(model)
    file = pa.BufferOutputStream()
    file.write(pickle.dumps(MODEL_FORMAT))
    with pa.CompressedOutputStream(file, CODEC) as compressed:
        compressed.write(content)
    return Packed(file.getvalue().to_pybytes(), modules, outputs)


def unpack(content: bytes) -> Model:
    """Load a model from the `content` that `pack` wrote, in this release or an earlier one."""
    file = io.BytesIO(content)
    try:
        version = pickle.load(file)
        if version > MODEL_FORMAT:
            raise StoreError(
                f"This model has format {version}, from a newer harness. Upgrade harness."
            )
        return unpickled(_decompressed(file.read()) if version > 2 else file.read())
    except (pickle.UnpicklingError, EOFError) as error:
        raise DamagedModelError(f"The model's file is damaged or cut off ({error}).") from error


def _decompressed(content: bytes) -> bytes:
    try:
        return pa.CompressedInputStream(pa.BufferReader(content), CODEC).read()
    except OSError as error:
        raise pickle.UnpicklingError(error) from error
