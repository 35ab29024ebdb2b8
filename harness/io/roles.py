"""Columns that the user gave a role, and columns that only identify a row."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from harness.data.ordering import is_time_name
from harness.errors import ConfigError, DataError, suggest
from harness.features.columns.cells import holds_numbers, sample
from harness.features.columns.names import find_names, is_unnamed
from harness.settings.data import DataSettings

FEWEST_ROWS_TO_TELL = 20  # below this, distinct values say little
_ID_NAME = re.compile(r"(?i)^id[\W_]|id$")
_ENDS_LIKE_ID = re.compile(r"(?i)(aid|acid|[gb]rid|bid|pid|lid|uid|mid|oid|vid|kid)$")
_ID_WORD = re.compile(r"(?i:(^|[\W_])(id|[ug]?uid|pid)$)|[a-z](Id|ID)$")
_NUMBERING_NAME = re.compile(r"(?i)(^|[\W_])(no|nr|key|code|ref)\.?$|number$|^(row|idx|#)$")
_INDEX_NAMES = ("index", "level_0", "__index_level_0__")


@dataclass(frozen=True)
class Roles:
    """The settings that name columns, in the table's own spelling."""

    target: str | None
    id: str | None
    group: str | None
    time: str | None
    weight: str | None
    drop: list[str]
    exact: list[str]
    types: dict[str, str]

    @classmethod
    def find(cls, settings: DataSettings, columns: list[str]) -> "Roles":
        """Find the columns that `settings` name among `columns`, or raise an error."""

        def every(key: str, names: Iterable[str]) -> list[str]:
            found = find_names(names, columns)
            for name in names:
                if name not in found:
                    hint = suggest(name, columns)
                    raise ConfigError(f"data.{key}: there is no column '{name}'. {hint}")
            return [found[name] for name in names]

        def one(key: str, name: str | None) -> str | None:
            return None if name is None else every(key, [name])[0]

        wanted = settings.target or ""
        by_position = columns[-1] if wanted == "-1" else None
        roles = cls(
            target=find_names([wanted], columns).get(wanted, by_position),
            id=one("id", settings.id),
            group=one("group", settings.group),
            time=one("time", settings.time),
            weight=one("weight", settings.weight),
            drop=every("drop", settings.drop),
            exact=every("exact", settings.exact),
            types=dict(zip(every("types", settings.types), settings.types.values(), strict=True)),
        )
        if roles.target is not None and roles.target in (roles.id, roles.group, *roles.drop):
            raise ConfigError(
                f"data.target: '{roles.target}' cannot also be in data.id, data.group or data.drop."
            )
        return roles


def weight_column(name: str, columns: Iterable[str]) -> str:
    """Find among a new table's `columns` the one called `name`, by which a model weighs rows."""
    found = find_names([name], columns)
    if not found:
        raise DataError(
            f"The model's scores weigh rows by '{name}', which this table lacks. Add it, name "
            "another column with data.weight, or count all rows alike with data.weight=none."
        )
    return found[name]


def is_saved_index(name: str, column: pd.Series, place: int) -> bool:
    """Tell whether the `column` with this `name` and `place` is an index that pandas saved."""
    if not (name in _INDEX_NAMES or (is_unnamed(name) and place < 3)):
        return False
    # An index of joined tables repeats itself, but a column called "index" may be a measure.
    return _are_whole(column) and (is_unnamed(name) or column.is_unique)


def is_id(name: str, column: pd.Series, alone: bool) -> bool:
    """Tell whether a typed column names its rows rather than measuring them.

    A column that is `alone` beside the target is there to be used, even if it counts 1, 2, 3.

    Args:
        name: The column's name.
        column: Its typed values.
        alone: Whether it is the only column beside the target.
    """
    is_called_id = _ID_WORD.search(name) or (
        _ID_NAME.search(name) and not _ENDS_LIKE_ID.search(name)
    )
    if len(column) < (2 if is_called_id else FEWEST_ROWS_TO_TELL):
        return False
    some = sample(column)
    if some.nunique() < 0.9 * len(some):
        return False
    if holds_numbers(column):
        if not _are_whole(column.dropna()):
            return False
        if not is_called_id:
            is_numbering = bool(_NUMBERING_NAME.search(name)) and column.is_unique
            return is_numbering or (_counts_rows(column) and not alone and not is_time_name(name))
    elif column.dtype != "str":
        return False
    elif not (is_called_id or is_unnamed(name)) and some.str.contains(" ").mean() > 0.1:
        return False  # names and sentences are text
    # A few rows may have been entered twice.
    return column.nunique() >= (0.9 if is_called_id else 0.99) * len(column)


def _are_whole(column: pd.Series) -> bool:
    return holds_numbers(column) and all(
        (part.to_numpy() % 1 == 0).all() for part in (column.iloc[:100], column)
    )


def _counts_rows(column: pd.Series) -> bool:
    values = column.to_numpy()
    are_years = values[0] >= 1500 and values[-1] <= 2200
    return bool((np.diff(values) == 1).all() and not are_years)
