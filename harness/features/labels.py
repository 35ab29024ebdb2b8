"""Matching what a config says to what a table holds."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from harness.data.target import Target
from harness.errors import ConfigError, DataError, suggest
from harness.space.recipe import Context

# YAML reads a bare yes or no as a boolean, whatever the table calls it.
TRUTH = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}


def _loosely(value: Any) -> Any:
    text = str(value).casefold()
    try:
        return TRUTH[text] if text in TRUTH else float(text)
    except ValueError:
        return text


def position_of(value: Any, options: Iterable[Any]) -> int | None:
    """Find `value` among `options`. Failing an exact match, 1, 1.0, "1" and true are alike."""
    options = list(options)
    for spell in (str, _loosely):
        spellings = [spell(option) for option in options]
        if spell(value) in spellings:
            return spellings.index(spell(value))
    return None


def coded_labels(values: pd.Series, target: Target) -> np.ndarray:
    """Code a new table's target `values`, none of them blank, as a trained `target` is coded."""
    if not target.classes:
        if not pd.api.types.is_numeric_dtype(values) or np.isinf(target.encode(values)).any():
            raise DataError(f"'{values.name}' should hold finite numbers, as it did in training.")
        return target.encode(values)
    codes, labels = pd.factorize(values)
    places = [position_of(found, target.classes) for found in labels]
    if None in places:
        raise DataError(
            f"'{values.name}' holds '{labels[places.index(None)]}', but training had only "
            f"{list(target.classes)}. Correct or remove those rows."
        )
    return np.array(places, dtype=int)[codes]


def class_position(label: Any, context: Context, key: str) -> int:
    """Return the number by which estimators know one of the user's labels.

    Args:
        label: The label, as a config spells it.
        context: The task, the kind of each column, and the seed.
        key: The setting, for the error message.
    """
    position = position_of(label, context.classes)
    if position is None:
        raise ConfigError(
            f"{key}: the target has no class '{label}'. {suggest(label, context.classes)}"
        )
    return position
