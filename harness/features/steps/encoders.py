"""Turning one column that is not a number into several that are.

Each encoder has `fit_transform(column, y)`, `transform(column)` and `names_`.
"""

from math import inf
from threading import Lock
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from cachetools import LRUCache, cached
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import KFold
from sklearn.preprocessing import TargetEncoder

from harness.data.dataset import Dataset
from harness.data.splits import cross_fitting_folds
from harness.errors import ConfigError
from harness.features.matrix import Matrix
from harness.features.steps.levels import level_codes, level_name, levels_of
from harness.space.recipe import Context

MAX_ONE_HOT_LEVELS = 2000
TEXT_COMPONENTS = 30
MAX_WORDS = 20_000
SENTENCE_LENGTH = 50  # shorter text is names and titles, where parts of words say more than words


def fit_encoders(
    encoders: dict[str, Any], table: pd.DataFrame, y: Any, data: Dataset | None
) -> dict[str, Matrix]:
    """Fit each column's encoder and return its output. `data` has the rows' groups and time.

    Args:
        encoders: An unfitted encoder for each column, by name.
        table: The training rows.
        y: The coded target.
        data: The same rows, with their groups and time.
    """
    blocks = {}
    for name, encoder in encoders.items():
        extra = {"data": data} if isinstance(encoder, TargetMeans) else {}
        blocks[name] = encoder.fit_transform(table[name], y, **extra)
    return blocks


class OneHot:
    """A 0/1 column for each level and for blanks; an unseen level is 0 in all of them.

    It compares integer codes, where scikit-learn's encoder would compare Python strings.
    """

    def __init__(self, drop: str | None = "if_binary") -> None:
        self.drop = drop

    def fit_transform(self, column: pd.Series, y: Any) -> np.ndarray:
        self.levels_ = levels_of(column)
        if len(self.levels_) > MAX_ONE_HOT_LEVELS:
            raise ConfigError(
                f"'{column.name}' has {len(self.levels_):,} levels, past the limit of "
                f"{MAX_ONE_HOT_LEVELS:,} for one-hot. Put a rare step first, or use target_encode."
            )
        labels = dict(enumerate(map(level_name, self.levels_)))
        if column.hasnans:
            labels[-2] = "(blank)"
        if self.drop == "first" or (self.drop == "if_binary" and len(labels) == 2):
            del labels[next(iter(labels))]
        self.codes_ = np.array(list(labels))
        self.names_ = [f"{column.name}={label}" for label in labels.values()]
        return self.transform(column)

    def transform(self, column: pd.Series) -> np.ndarray:
        return (level_codes(column, self.levels_)[:, None] == self.codes_).astype(np.float64)


class TargetMeans:
    """Each level's shrunk mean target. A training row gets the mean of other rows, not its own."""

    def __init__(self, context: Context, smooth: float | str = "auto", folds: int = 5) -> None:
        self.context = context
        self.smooth = smooth
        self.folds = folds

    def fit_transform(self, column: pd.Series, y: Any, data: Dataset | None = None) -> np.ndarray:
        seed = self.context.seed
        shuffled = KFold(min(self.folds, len(column)), shuffle=True, random_state=seed)
        apart = data and cross_fitting_folds(data, self.folds, seed)
        self.levels_ = levels_of(column)
        multiclass = self.context.task == "multiclass" and len(np.unique(y)) > 2
        self.encoder_ = TargetEncoder(
            target_type="multiclass" if multiclass else "continuous",
            smooth=self.smooth,
            cv=apart or shuffled,
        )
        means = self.encoder_.fit_transform(level_codes(column, self.levels_)[:, None], y)
        self.encoder_.set_params(cv=shuffled)  # lists of rows have no place in a stored model
        labels = [self.context.classes[i] for i in np.unique(y)] if multiclass else ["target"]
        self.names_ = [f"{column.name} (mean {label})" for label in labels]
        return means

    def transform(self, column: pd.Series) -> np.ndarray:
        return self.encoder_.transform(level_codes(column, self.levels_)[:, None])


class DateParts:
    """Year, month, day, weekday, hour and elapsed time; cycles become sines if `circular`."""

    def __init__(self, circular: bool) -> None:
        self.circular = circular

    def fit_transform(self, column: pd.Series, y: Any) -> np.ndarray:
        from skrub import DatetimeEncoder

        cycles = "circular" if self.circular else None
        self.encoder_ = DatetimeEncoder(add_weekday=True, periodic_encoding=cycles)
        parts = self.encoder_.fit_transform(column)
        self.names_ = list(parts.columns)
        return parts.to_numpy(dtype=np.float64)

    # An ensemble's fold models all ask for the same parts, which take most of a request's time.
    @cached(
        LRUCache(2**23, getsizeof=lambda parts: parts.nbytes + 1024),
        key=lambda self, column: (
            *self.encoder_.all_outputs_,
            str(column.dtype),
            column.array.asi8.tobytes(),
        ),
        lock=Lock(),
    )
    def transform(self, column: pd.Series) -> np.ndarray:
        return self.encoder_.transform(column).to_numpy(dtype=np.float64)


class ForecastDateParts(DateParts):
    """A date's parts for rows in time order, where every new date lies past the training ones.

    A year, or a month that has not come round yet, would be new to the model, so only whole
    cycles are kept. Elapsed time stops at the last training date, which holds the latest level.
    """

    CYCLE_DAYS: ClassVar = {"hour": 1, "weekday": 7, "day": 31, "month": 365, "total": 0}

    def fit_transform(self, column: pd.Series, y: Any) -> np.ndarray:
        parts = super().fit_transform(column, y)
        days = (column.max() - column.min()) / pd.Timedelta(days=1)
        kinds = [name.removeprefix(f"{column.name}_").partition("_")[0] for name in self.names_]
        self.kept_ = [
            i for i, kind in enumerate(kinds) if self.CYCLE_DAYS.get(kind, inf) <= days + 1
        ]
        self.names_ = [self.names_[i] for i in self.kept_]
        self.highest_ = np.array(
            [np.nanmax(parts[:, i]) if kinds[i] == "total" else inf for i in self.kept_]
        )
        return parts[:, self.kept_]

    def transform(self, column: pd.Series) -> np.ndarray:
        return np.minimum(super().transform(column)[:, self.kept_], self.highest_)


class TimeParts:
    """Seconds since midnight, and if `circular`, waves that put 23:59 next to 00:00."""

    def __init__(self, circular: bool) -> None:
        self.circular = circular

    def fit_transform(self, column: pd.Series, y: Any) -> np.ndarray:
        self.periods_ = [24, 12, 8] if self.circular else []  # in hours
        waves = [f"{column.name} ({wave} {n} h)" for wave in ("sin", "cos") for n in self.periods_]
        self.names_ = [str(column.name), *waves]
        return self.transform(column)

    def transform(self, column: pd.Series) -> np.ndarray:
        seconds = column.to_numpy(np.float64)[:, None]
        angles = 2 * np.pi * seconds / 3600 / np.array(self.periods_)
        return np.hstack([seconds, np.sin(angles), np.cos(angles)])


class TextTopics:
    """Text as a few dense components of its TF-IDF matrix."""

    def __init__(self, seed: int) -> None:
        self.seed = seed

    def fit_transform(self, column: pd.Series, y: Any) -> np.ndarray:
        from skrub import StringEncoder

        by_words = column.str.len().mean() > SENTENCE_LENGTH and column.str.contains(" ").any()
        self.encoder_ = StringEncoder(
            n_components=max(1, min(TEXT_COMPONENTS, column.nunique() - 1)),
            analyzer="word" if by_words else "char_wb",
            ngram_range=(1, 1) if by_words else (3, 3),
            random_state=self.seed,
        )
        topics = self.encoder_.fit_transform(column)
        self.names_ = [f"{column.name} (topic {i})" for i in range(topics.shape[1])]
        return topics.to_numpy(dtype=np.float64)

    def transform(self, column: pd.Series) -> np.ndarray:
        return self.encoder_.transform(column).to_numpy(dtype=np.float64)


class Words:
    """Text as a sparse matrix with a column for each word."""

    length = 1.0  # what each row is multiplied by

    def __init__(self, vectorizer: Any = None) -> None:
        self.vectorizer = vectorizer or TfidfVectorizer(
            token_pattern=r"\w+|[^\w\s]", sublinear_tf=True, max_features=MAX_WORDS
        )

    def fit_transform(self, column: pd.Series, y: Any) -> Matrix:
        counts = self.vectorizer.fit_transform(column.astype("str").fillna("").tolist())
        named = hasattr(self.vectorizer, "get_feature_names_out")
        words = self.vectorizer.get_feature_names_out() if named else range(counts.shape[1])
        self.names_ = [f"{column.name}: {word}" for word in words]
        return counts.astype(np.float64) * self.length

    def transform(self, column: pd.Series) -> Matrix:
        texts = column.astype("str").fillna("").tolist()
        return self.vectorizer.transform(texts).astype(np.float64) * self.length
