"""A Problem: the rows, their split into holdout and folds, and the metric."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from harness.data.copies import labelled_hashes, originals
from harness.data.dataset import Dataset, Split
from harness.data.fingerprint import fingerprint, label_hashes
from harness.data.ordering import can_order, moments
from harness.data.splits import group_codes, split_folds, split_holdout
from harness.data.target import Target, infer_target, target_values
from harness.data.users_folds import follows_row_order
from harness.data.weights import row_weights
from harness.errors import DataError
from harness.evaluation.learner import Learner
from harness.evaluation.metric import DEFAULTS, Metric, with_task_of
from harness.features.schema import Schema
from harness.io.table import Table
from harness.model.predictions import Predictions
from harness.settings.data import DataSettings
from harness.settings.experiment import Experiment
from harness.settings.objects import StoredObject
from harness.space.recipe import Context


class SplitColumns(NamedTuple):
    """The columns that the holdout and the folds follow."""

    time: str | None = None
    group: str | None = None
    evidence: str = ""  # why, if harness chose the column


@dataclass(frozen=True, eq=False)
class Problem:
    data: Dataset  # every row with a target, which is coded by `target`
    schema: Schema
    target: Target
    id_column: str | None

    train: np.ndarray  # these, like the folds, are positions in `data`
    holdout: np.ndarray
    folds: list[Split]

    metrics: tuple[Metric, ...]  # the first decides
    seed: int
    hashes: np.ndarray  # of each row's features and target
    notes: tuple[str, ...] = ()
    split_columns: SplitColumns = SplitColumns()  # noqa: RUF009
    row_labels: pd.DataFrame | None = None  # lines and ids, by position in the user's table
    objects: tuple[StoredObject, ...] = ()  # that the settings name; workers get them from here

    @classmethod
    def of(cls, table: Table, experiment: Experiment) -> "Problem":
        """Pose the problem of a table: find its task, and split its rows.

        Args:
            table: The table, as read.
            experiment: The settings.
        """
        settings = experiment.data
        by = SplitColumns(settings.time, settings.group)
        values, sources = target_values(table.frame, table.target or settings.target)
        unused = [name for name in (*sources, by.group) if name not in (None, values.name)]
        schema = table.schema.ignoring(unused)
        if not schema.features:
            raise DataError("No column is left to predict from. " + " ".join(table.notes))
        # Rows are ordered in UTC, while the features keep local times.
        timed, notes = _usable_rows(table.frame.assign(**table.instants), values, by.time)
        frame = timed.assign(**{name: table.frame[name] for name in table.instants})
        values = values[frame.index]
        named = [name for name in (experiment.metric, *experiment.metrics) if name]
        target = infer_target(values, with_task_of(named, values, settings))
        data = Dataset(
            X=frame[schema.features],
            y=target.encode(values),
            weights=row_weights(frame[table.weight]) if table.weight else None,
            groups=group_codes(frame[by.group]) if by.group else None,
            group_hashes=label_hashes(frame[by.group]) if by.group else None,
            time=moments(timed, by.time) if by.time else None,
            ids=frame.index.to_numpy(),
        )
        if not by.time and follows_row_order(experiment.cv):
            data = replace(data, time=np.arange(len(data)))
        hashes = labelled_hashes(data.X, data.y)
        data = _with_copies(data, hashes, schema, settings)
        names = dict.fromkeys([experiment.metric or DEFAULTS[target.task], *experiment.metrics])
        split = split_holdout(data, target, settings, experiment.seed)
        unfolded = cls(
            data=data,
            schema=schema,
            target=target,
            id_column=table.id_column,
            train=split.train,
            holdout=split.validation,
            folds=[],
            metrics=tuple(Metric.chosen(name, target) for name in names),
            seed=experiment.seed,
            hashes=hashes,
            notes=(*table.notes, *notes, target.describe()),
            split_columns=by,
            row_labels=table.row_labels(),
        )
        return unfolded.with_holdout(split, experiment)

    def with_holdout(self, split: Split, experiment: Experiment) -> "Problem":
        """Return the problem with other training rows and holdout, and new folds of the former.

        Args:
            split: The training rows and the holdout.
            experiment: The settings, for `cv` and `data.copies`.
        """
        train = np.sort(split.train) if self.ordered else split.train
        data = self.data
        if len(split.validation):
            data = _with_copies(data.take(train), self.hashes[train], self.schema, experiment.data)
        inner = split_folds(data, self.target, experiment.cv, self.seed)
        folds = [Split(train[fold.train], train[fold.validation]) for fold in inner]
        return replace(self, train=train, holdout=split.validation, folds=folds)

    @property
    def X(self) -> pd.DataFrame:
        """Return the features, indexed by each row's position in the user's table."""
        return self.data.X

    @property
    def y(self) -> np.ndarray:
        return self.data.y

    @property
    def groups(self) -> np.ndarray | None:
        """Return codes that are equal for the rows of one group, or for the copies of one row."""
        return self.data.blocks

    @property
    def ordered(self) -> bool:
        """Tell whether the rows are sorted by time."""
        return self.data.time is not None

    def learner(self) -> Learner:
        """Return what fits this problem's candidates."""
        return Learner(self)

    @property
    def metric(self) -> Metric:
        return self.metrics[0]

    def score(
        self, rows: np.ndarray, predictions: Predictions, metric: Metric | None = None
    ) -> float:
        """Score predictions, weighing the rows if they have weights.

        Args:
            rows: The positions that were predicted.
            predictions: One for each of `rows`.
            metric: The metric; by default the deciding one.
        """
        metric = metric or self.metric
        X = self.X.iloc[rows] if metric.custom else None
        return metric.score(self.y[rows], predictions, X, self.data.weights_at(rows))

    def scores(self, rows: np.ndarray, predictions: Predictions) -> dict[str, float]:
        return {metric.name: self.score(rows, predictions, metric) for metric in self.metrics}

    @cached_property
    def scored_rows(self) -> np.ndarray:
        """Return the row behind each out-of-fold prediction, fold after fold. Rows may repeat."""
        return np.concatenate([fold.validation for fold in self.folds])

    @cached_property
    def context(self) -> Context:
        kinds = {name: str(self.schema.kinds[name]) for name in self.schema.features}
        task, classes = self.target.task, self.target.classes
        return Context(task, classes, kinds, self.seed, self.ordered, self.schema.encoders)

    @cached_property
    def data_fingerprint(self) -> str:
        weights = () if self.data.weights is None else (self.data.weights,)
        target = self.target
        return fingerprint(self.hashes, self.context.kinds, target.name, target.classes, *weights)

    @cached_property
    def fingerprint(self) -> str:
        """Return a name that is equal for problems whose scores can be compared."""
        splits = [self.holdout, *(side for fold in self.folds for side in fold)]
        return fingerprint(self.data_fingerprint, splits, self.groups, self.metric.name)


def _usable_rows(
    frame: pd.DataFrame, values: pd.Series, time: str | None
) -> tuple[pd.DataFrame, list[str]]:
    """Return the rows that have a target, in time order, and a note of any left out."""
    notes = []
    blanks = int(values.isna().sum())
    if blanks:
        notes.append(f"Rows without a target are left out: {blanks:,}.")
        frame = frame[values.notna()]
    if time:
        if not can_order(frame[time]):
            raise DataError(
                f"data.time: '{time}' must hold a date or a number in nine rows of ten, "
                "or the rows cannot be put in order."
            )
        if frame[time].hasnans:
            notes.append(f"Rows without a '{time}' count as the earliest, and are only trained on.")
        frame = frame.iloc[np.argsort(moments(frame, time), kind="stable")]
    return frame, notes


def _with_copies(
    data: Dataset, hashes: np.ndarray, schema: Schema, settings: DataSettings
) -> Dataset:
    """Mark the copies that could inflate a score. Beside groups or time, only files can."""
    is_governed = data.groups is not None or data.time is not None
    if settings.copies != "together" or (is_governed and not schema.files):
        return data
    return replace(data, copies=originals(data.X, data.y, hashes, schema.texts, schema.files))
