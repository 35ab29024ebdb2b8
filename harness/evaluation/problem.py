"""A Problem: the rows, their split into holdout and folds, and the metric."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from harness.data.copies import labelled_hashes, originals
from harness.data.fingerprint import fingerprint
from harness.data.splits import Fold, Rows, split_folds, split_holdout
from harness.data.target import Target, infer_target, target_values
from harness.errors import DataError
from harness.evaluation.metric import Metric
from harness.features.schema import Schema
from harness.io.table import Table
from harness.model.predictions import Predictions
from harness.settings.data import DataSettings
from harness.settings.experiment import Experiment
from harness.space.recipe import Context


@dataclass(frozen=True, eq=False)
class Problem:
    X: pd.DataFrame  # every row with a target; the index is its position in the user's table
    y: np.ndarray  # as coded by `target`
    schema: Schema
    target: Target
    id_column: str | None

    train: np.ndarray  # these, like the folds, are positions in X
    holdout: np.ndarray
    folds: list[Fold]
    groups: np.ndarray | None  # equal for rows of one group, or for copies of one row
    ordered: bool  # rows are sorted by data.time

    metrics: tuple[Metric, ...]  # the first decides
    seed: int
    hashes: np.ndarray  # of each row's features and target
    notes: tuple[str, ...]

    @classmethod
    def of(cls, table: Table, experiment: Experiment) -> "Problem":
        data, seed = experiment.data, experiment.seed
        values, sources = target_values(table.frame, table.target or data.target)
        kinds = table.schema.kinds | {name: "ignored" for name in sources if name != values.name}
        schema = replace(table.schema, kinds=kinds)  # type: ignore[arg-type]
        if not schema.features:
            raise DataError("No column is left to predict from. " + " ".join(table.notes))
        frame, notes = _usable_rows(table.frame, values, data)
        values = values[frame.index]
        target = infer_target(values, data)
        X, y = frame[schema.features], target.encode(values)
        hashes = labelled_hashes(X, y)
        groups = _group_codes(frame[data.group]) if data.group else None
        times = pd.factorize(frame[data.time])[0] if data.time else None
        watch_copies = data.copies == "together" and groups is None and times is None

        def describe(rows: np.ndarray | slice) -> Rows:
            labels = target.decode(y[rows]) if target.classes else None
            copies = None
            if watch_copies:
                copies = originals(X.iloc[rows], y[rows], hashes[rows], schema.texts)
            group, time = (None if role is None else role[rows] for role in (groups, times))
            return Rows(len(y[rows]), labels, group, time, copies)

        everything = describe(slice(None))
        train, holdout = split_holdout(everything, data, seed)
        train = np.sort(train) if data.time else train
        folds = split_folds(describe(train) if len(holdout) else everything, experiment.cv, seed)
        names = dict.fromkeys([Metric.named(experiment.metric, target).name, *experiment.metrics])
        return cls(
            X=X,
            y=y,
            schema=schema,
            target=target,
            id_column=table.id_column,
            train=train,
            holdout=holdout,
            folds=[Fold(train[fold.train], train[fold.validation]) for fold in folds],
            groups=everything.originals if groups is None else groups,
            ordered=data.time is not None,
            metrics=tuple(Metric.named(name, target) for name in names),
            seed=seed,
            hashes=hashes,
            notes=(*table.notes, *notes, target.describe()),
        )

    @property
    def metric(self) -> Metric:
        return self.metrics[0]

    def score(
        self, rows: np.ndarray, predictions: Predictions, metric: Metric | None = None
    ) -> float:
        """The score of `predictions`, which are for the positions `rows`."""
        metric = metric or self.metric
        return metric.score(self.y[rows], predictions, self.X.iloc[rows] if metric.custom else None)

    def scores(self, rows: np.ndarray, predictions: Predictions) -> dict[str, float]:
        return {metric.name: self.score(rows, predictions, metric) for metric in self.metrics}

    @cached_property
    def scored_rows(self) -> np.ndarray:
        """The row behind each out-of-fold prediction, fold after fold. Rows may repeat."""
        return np.concatenate([fold.validation for fold in self.folds])

    @cached_property
    def context(self) -> Context:
        kinds = {name: str(self.schema.kinds[name]) for name in self.schema.features}
        return Context(self.target.task, self.target.classes, kinds, self.seed, self.ordered)

    @cached_property
    def data_fingerprint(self) -> str:
        return fingerprint(self.hashes, self.context.kinds, self.target.name, self.target.classes)

    @cached_property
    def fingerprint(self) -> str:
        """Equal for problems whose scores can be compared."""
        splits = [self.holdout, *(side for fold in self.folds for side in fold)]
        return fingerprint(self.data_fingerprint, splits, self.groups, self.metric.name)


def _usable_rows(
    frame: pd.DataFrame, values: pd.Series, data: DataSettings
) -> tuple[pd.DataFrame, list[str]]:
    notes = []
    if blanks := int(values.isna().sum()):
        notes.append(f"Rows without a target are left out: {blanks:,}.")
        frame = frame[values.notna()]
    if data.time:
        times = frame[data.time]
        if times.isna().any() or times.dtype.kind not in "iufM":
            raise DataError(
                f"data.time: '{data.time}' must hold a date or a number in every row, "
                "or the rows cannot be put in order."
            )
        frame = frame.sort_values(data.time, kind="stable")
    return frame, notes


def _group_codes(column: pd.Series) -> np.ndarray:
    """Rows with a blank group count as one group, the cautious reading."""
    return pd.factorize(column, sort=True, use_na_sentinel=False)[0]
