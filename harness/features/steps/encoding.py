"""Steps that encode the named columns in a chosen way."""

from copy import deepcopy
from typing import Any

import pandas as pd

from harness.data.dataset import Dataset
from harness.errors import ConfigError
from harness.features.matrix import Matrix, side_by_side
from harness.features.steps.base import TableStep, require_choice
from harness.features.steps.encoders import OneHot, TargetMeans, Words, fit_encoders
from harness.space.recipe import Context


def replace_columns(
    table: pd.DataFrame, old: list[str], values: Matrix, names: list[str]
) -> pd.DataFrame:
    """Return `table` without the columns `old`, and with `values` as the columns `names`."""
    new = pd.DataFrame(values, index=table.index, columns=names)
    return pd.concat([table.drop(columns=[*old, *names], errors="ignore"), new], axis=1)


class Encode(TableStep):
    """Replaces each of its columns by what an encoder of its own makes of it."""

    default_kinds = ("category",)

    def new_encoder(self) -> Any:
        raise NotImplementedError

    def fit_transform(self, table: pd.DataFrame, y: Any = None, data: Dataset | None = None) -> Any:
        self.columns_ = self.choose_columns(table)
        self.encoders_ = {name: self.new_encoder() for name in self.columns_}
        blocks = list(fit_encoders(self.encoders_, table, y, data).values())
        self.names_ = [name for encoder in self.encoders_.values() for name in encoder.names_]
        return self.join(table, blocks)

    def transform(self, table: pd.DataFrame) -> Any:
        blocks = [encoder.transform(table[name]) for name, encoder in self.encoders_.items()]
        return self.join(table, blocks)

    def join(self, table: pd.DataFrame, blocks: list[Matrix]) -> Any:
        if not blocks:
            return table
        return replace_columns(table, self.columns_, side_by_side(blocks), self.names_)


class OneHotEncode(Encode):
    def __init__(self, columns: list[str] | None = None, drop: str | None = None) -> None:
        self.columns = columns
        self.drop = drop

    def new_encoder(self) -> OneHot:
        if self.drop is not None:
            require_choice("drop", self.drop, ("first", "if_binary"))
        return OneHot(self.drop)

    def indicators(self) -> dict[str, str]:
        return {out: name for name, encoder in self.encoders_.items() for out in encoder.names_}


class TargetEncode(Encode):
    context: Context

    def __init__(
        self, columns: list[str] | None = None, smooth: float | str = "auto", folds: int = 5
    ) -> None:
        self.columns = columns
        self.smooth = smooth
        self.folds = folds

    def new_encoder(self) -> TargetMeans:
        return TargetMeans(self.context, self.smooth, self.folds)


class Vectorize(Encode):
    """Gives a sparse matrix, which waits beside the table until that becomes a matrix too."""

    def __init__(self, vectorizer: Any, columns: list[str] | None) -> None:
        self.vectorizer = vectorizer
        self.columns = columns

    def choose_columns(self, table: pd.DataFrame) -> list[str]:
        if not self.columns:
            raise ConfigError("no column was read as text; name one, as in `columns: [review]`.")
        return super().choose_columns(table)

    def new_encoder(self) -> Words:
        return Words(deepcopy(self.vectorizer))

    def join(self, table: pd.DataFrame, blocks: list[Matrix]) -> Matrix:
        return side_by_side(blocks)
