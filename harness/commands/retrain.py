"""Fitting a stored model's own recipe on a new table, as a study with no search."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from harness.config.validate import validate
from harness.data.target import columns_in
from harness.errors import ConfigError, DataError
from harness.features.columns.names import clean_names, find_names, is_unnamed
from harness.features.columns.notes import abridged
from harness.io.request import Request
from harness.io.sources import loader
from harness.io.table import read_batches
from harness.model.model import Model
from harness.settings.data import DataSettings
from harness.settings.experiment import Experiment
from harness.settings.location import Location
from harness.settings.retraining import RetrainSettings
from harness.study.record import with_record
from harness.tracking.loading import load_model


def retraining(
    reference: str, settings: RetrainSettings, frame: pd.DataFrame | None = None
) -> Experiment:
    """Return the settings of the study that fits a model's recipe on a new table.

    Args:
        reference: NAME for its champion, NAME@alias, NAME/version, or any MLflow model URI.
        settings: The new table, and whatever else is to differ from the model's own study.
        frame: The new table, in place of `data.path`.
    """
    from harness.tracking.versions import registered_version  # MLflow takes a second to import

    if frame is None and not (settings.data.path or settings.data.loader):
        raise ConfigError("Name the new table: python -m harness retrain NAME data.path=FILE")
    location = Location.of(settings)
    version = registered_version(location, reference)
    origin = version.label if version else reference
    model = with_record(load_model(location, origin), location, origin)

    given = settings.model_dump(exclude_unset=True)
    changes: dict[str, Any] = {
        "recipe": {"origin": origin},
        "search": {"method": "defaults"},
        "log": {"trials": "best"},
        "data": {"task": "classification" if model.target.classes else "regression"},
    }
    if version:
        changes["name"] = origin.partition("/")[0]
    if "threshold" in given:
        changes["recipe"]["cutoff"] = None
    own = model.require_record("retrain").settings
    experiment = validate(Experiment, _merged(_merged(own, changes), given))
    columns = _columns(model, experiment.data, frame)
    data = _with_the_models_features(model, experiment.data, settings.data, columns)
    return experiment.model_copy(update={"data": data})


def _columns(model: Model, data: DataSettings, frame: pd.DataFrame | None) -> list[str]:
    if frame is None and data.path:
        request = Request(data, [*model.schema.features, model.target.name], streaming=True)
        frame = next(read_batches(data.path, "data.path", request))
    elif frame is None:
        frame = loader.load(str(data.loader), data.options)
    levels = [name for name in frame.index.names if name is not None and name not in frame]
    return clean_names([*levels, *frame.columns])


def _with_the_models_features(
    model: Model, data: DataSettings, given: DataSettings, columns: list[str]
) -> DataSettings:
    """Leave out the new table's other columns: the model's callers could not supply them."""

    def present(names: Sequence[str | None]) -> dict[str, str]:
        return find_names([name for name in names if name], columns)

    kinds, features = model.schema.kinds, present(model.schema.features)
    absent = [f"'{name}'" for name in model.schema.features if name not in features]
    if absent:
        raise DataError(f"The new table lacks {abridged(absent)}, which the model's recipe uses.")
    target = model.target.name if data.target == "-1" and not given.target else data.target
    roles = present([target, model.target.name, data.id, data.group, data.weight, model.id_column])
    used = {*features.values(), *roles.values(), *columns_in(target or "", columns)}
    unused = [name for name in columns if name not in used and not is_unnamed(name)]
    # In another table, the same labels could be taken for numbers, for ids or for free text.
    types = {
        features[name]: kinds[name] for name in features if kinds[name] in ("category", "text")
    }
    types |= {found: data.types[name] for name, found in present(list(data.types)).items()}
    return data.model_copy(
        update={
            "target": target,
            "id": given.id or next(iter(present([data.id])), None),
            "drop": (*given.drop, *unused),
            "types": types | given.types,
            "exact": tuple(present(data.exact)),
        }
    )


def _merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        are_mappings = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = _merged(base[key], value) if are_mappings else value
    return merged
