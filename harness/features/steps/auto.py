"""The step that turns a table into the numeric matrix that suits what comes after it."""

from collections.abc import Collection, Mapping
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from harness.data.dataset import Dataset
from harness.errors import ConfigError
from harness.features.columns import KINDS
from harness.features.matrix import Matrix, fill_blanks, medians, numbers, side_by_side
from harness.features.steps.base import kind_of, require_choice
from harness.features.steps.encoders import OneHot, Words, fit_encoders
from harness.features.steps.splines import Splines
from harness.features.steps.vectors import WEIGHT, Vectors
from harness.space.recipe import Context

MOSTLY_LEVELS = 0.6  # of the columns
EMBEDDING = ("with", "only", "without")


def squash(standardised: np.ndarray) -> np.ndarray:
    """Pull in outliers: leave values near the mean alone, and grow logarithmically far out."""
    return 2 * np.arcsinh(standardised / 2)


class Auto:
    """Encodes what is not a number, then fills and scales as `needs` asks.

    Its columns are the numbers, the other columns' encodings, was-blank flags, splines, vectors,
    and sparse words.

    Args:
        max_levels: The most levels that a category may have to be encoded one-hot.
        flag_blanks: Whether a column that is filled in gets a flag.
        embedding: Whether a column that has a pretrained encoder gives its words or classical
            features `with` the embedding, the embedding `only`, or those `without` it.
    """

    vectors_: Mapping[str, Vectors] = MappingProxyType({})  # format 1 has none
    splines_: Splines | None = None

    def __init__(
        self, max_levels: int | None = None, flag_blanks: bool = True, embedding: str = "with"
    ) -> None:
        self.embedding = embedding
        self.max_levels = max_levels
        self.flag_blanks = flag_blanks

    def set_problem(self, context: Context, needs: Collection[str]) -> None:
        self.context = context
        self.needs = frozenset(needs)

    def fit_transform(
        self,
        table: pd.DataFrame,
        y: Any,
        text: Collection[str],
        words: list[Matrix],
        data: Dataset | None = None,
    ) -> Matrix:
        """Learn each column's encoding, fills and scale, and return the matrix.

        Args:
            table: The training rows.
            y: Their coded target.
            text: The names of the columns of free text, pictures or recordings.
            words: Sparse matrices from earlier steps, which are put at the end.
            data: The same rows, with the groups and time that target encoding respects.
        """
        kinds = {name: self._kind(column, name in text) for name, column in table.items()}
        self.numeric_ = [name for name, kind in kinds.items() if kind == "numeric"]
        others = table.columns.difference(self.numeric_, sort=False)
        varied = [name for name in others if table[name].nunique(dropna=False) > 1]
        self.vectors_ = self._choose_vectors([name for name in varied if name in text])
        self.encoders_ = {
            name: KINDS[kinds[name]].encoder(table[name], self)
            for name in varied
            if name not in self.vectors_ or (kinds[name] == "text" and self.embedding == "with")
        }
        for name, encoder in self.encoders_.items():
            if isinstance(encoder, Words) and name in self.context.encoders:
                encoder.length = WEIGHT**0.5  # or the embedding would drown the words
        vectors = [step.fit_transform(table[name]) for name, step in self.vectors_.items()]
        blocks = fit_encoders(self.encoders_, table, y, data)
        values, own_words = self._gather(table, blocks)
        if not (values.shape[1] or vectors or own_words or words):
            raise ConfigError("no feature column is left to learn from.")
        self._learn(values, is_sparse=bool(own_words or words))
        return self._finish(values, vectors + own_words + words)

    def transform(self, table: pd.DataFrame, words: list[Matrix]) -> Matrix:
        blocks = {name: encoder.transform(table[name]) for name, encoder in self.encoders_.items()}
        values, own_words = self._gather(table, blocks)
        vectors = [step.transform(table[name]) for name, step in self.vectors_.items()]
        return self._finish(values, vectors + own_words + words)

    def _choose_vectors(self, names: list[str]) -> dict[str, Vectors]:
        require_choice("embedding", self.embedding, EMBEDDING)
        steps = {}
        for name in names:
            encoders = self.context.encoders.get(name, ())
            classical = [encoder for encoder in encoders if not encoder.model]
            pretrained = [encoder for encoder in encoders if encoder.model]
            options = {"with": encoders, "only": pretrained or classical, "without": classical}
            if options[self.embedding]:
                steps[name] = Vectors(options[self.embedding], self.needs, self.context.seed)
        return steps

    def _kind(self, column: pd.Series, is_text: bool) -> str:
        """Tell a column's kind now, which earlier steps may have changed."""
        if column.dtype.kind in "fiub":
            return "time" if self.context.kinds.get(column.name) == "time" else "numeric"
        if not is_text:
            return kind_of(column)
        kind = self.context.kinds.get(column.name)
        return kind if kind in ("image", "audio") else "text"

    def _gather(
        self, table: pd.DataFrame, blocks: dict[str, Matrix]
    ) -> tuple[np.ndarray, list[Matrix]]:
        encoded = [block for block in blocks.values() if not sparse.issparse(block)]
        words = [block for block in blocks.values() if sparse.issparse(block)]
        return side_by_side([numbers(table[self.numeric_]), *encoded]), words

    def _learn(self, values: np.ndarray, is_sparse: bool) -> None:
        names = list(self.numeric_)
        word_names: list[str] = []
        self.indicators_: dict[str, str] = {}
        for name, encoder in self.encoders_.items():
            (word_names if isinstance(encoder, Words) else names).extend(encoder.names_)
            if isinstance(encoder, OneHot):
                self.indicators_ |= dict.fromkeys(encoder.names_, name)

        # Hardly any estimator takes blanks in a sparse matrix.
        self.fills_ = medians(values) if "no_blanks" in self.needs or is_sparse else None
        flagged = self.flag_blanks and self.fills_ is not None and "unflagged" not in self.needs
        self.flagged_ = np.flatnonzero(np.isnan(values).any(axis=0) & flagged)
        flags = [f"{names[i]}_missing" for i in self.flagged_]
        self.indicators_ |= {flag: flag for flag in flags}
        vector_names = [name for step in self.vectors_.values() for name in step.names_]
        self.splines_ = Splines(values, names) if "splines" in self.needs else None
        ramps = self.splines_.names_ if self.splines_ else []
        self.names_ = names + flags + ramps + vector_names + word_names

        if "scaled" in self.needs:
            self._learn_scale(values, names)
        if "blank_zeros" in self.needs:
            levels = np.array([name in self.indicators_ for name in names], dtype=bool)
            # Skipping blanks has a cost of its own, which only many zeros repay.
            is_mostly_levels = levels.sum() > MOSTLY_LEVELS * len(names)
            self.thinned_ = levels & (self.fills_ is None and is_mostly_levels)

    def _learn_scale(self, values: np.ndarray, names: list[str]) -> None:
        filled = values
        if np.isnan(values).any():
            fills = medians(values) if self.fills_ is None else self.fills_
            filled = fill_blanks(values.copy(), fills)
        centre, spread = filled.mean(axis=0), filled.std(axis=0)
        scalable = np.array([name not in self.indicators_ for name in names], dtype=bool)
        varies = np.ptp(filled, axis=0) > 0
        self.scaled_ = np.flatnonzero(scalable)
        self.centre_ = np.where(scalable & ("non_negative" not in self.needs), centre, 0.0)
        self.spread_ = np.where(scalable & varies, spread, 1.0)

    def _finish(self, values: np.ndarray, finished: list[Matrix]) -> Matrix:
        flags = [np.isnan(values[:, self.flagged_]).astype(float)] if len(self.flagged_) else []
        if self.fills_ is not None:
            fill_blanks(values, self.fills_)
        ramps = [self.splines_.transform(values)] if self.splines_ else []
        if "scaled" in self.needs:
            values -= self.centre_
            values /= self.spread_
            if "squashed" in self.needs:
                values[:, self.scaled_] = squash(values[:, self.scaled_])
        if "blank_zeros" in self.needs and self.thinned_.any():
            values[(values == 0) & self.thinned_] = np.nan
        return side_by_side([values, *flags, *ramps, *finished])
