"""The promotion gate: two registered models, scored on rows that are new to both."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from harness.data.copies import labelled_hashes, originals
from harness.data.dataset import Dataset
from harness.data.fingerprint import label_hashes
from harness.data.ordering import can_order, moments
from harness.data.splits import group_codes
from harness.data.target import target_values
from harness.data.weights import row_weights
from harness.errors import ConfigError, DataError, InputError, StoreError, counted
from harness.evaluation.contributions import FEWEST_ROWS
from harness.evaluation.metric import Metric
from harness.evaluation.problem import Problem
from harness.features.columns.names import find_names
from harness.features.labels import coded_labels
from harness.io.roles import weight_column
from harness.io.table import read_table
from harness.model.model import DamagedModelError, Model, unpack
from harness.search.study import Study
from harness.settings.data import DataSettings, Role
from harness.settings.location import Location
from harness.settings.prediction import PromoteSettings
from harness.stats.gate import GIVE_ROWS, GateResult, rule, signature_mismatch
from harness.storage.archive import model_file
from harness.storage.bundles import VersionRecord
from harness.storage.problems import has_features, same_rows
from harness.study.loading import add_features, open_study
from harness.tracking.loading import load_model
from harness.tracking.promotion import Version


@dataclass
class Contender:
    """A version, with whatever is known of its training."""

    location: Location
    version: Version
    model: Model

    @cached_property
    def study(self) -> Study | None:
        with suppress(InputError, StoreError):
            return open_study(self.location, self.version.study) if self.version.study else None
        return None

    @cached_property
    def record(self) -> VersionRecord | None:
        """Return the logged record or, as for a format 1 version, make one from its study."""
        study = None if self.version.record else self.study
        if not study or not has_features(study.problem):
            return self.version.record
        if study.links.trial_runs.get(study.winner.number) == self.version.run_id:
            with suppress(OSError):
                return VersionRecord.of(
                    study, model_file(study.store.ledger, study.id).read_bytes()
                )
        return replace(VersionRecord.of(study, b""), holdout_predictions=None)

    def as_scored(self) -> tuple[Model, np.ndarray]:
        """Return the model before it saw the holdout, if that is kept, and the rows it learnt."""
        assert self.record and self.study
        with suppress(DamagedModelError):
            return unpack(self.record.scored_model), self.study.problem.train
        return self.model, np.flatnonzero(self.record.learnt)


def promotion_gate(
    settings: PromoteSettings,
    challenger: Version,
    champion: Version,
    frame: pd.DataFrame | None = None,
) -> GateResult:
    """Rule whether the challenger is better than the champion on rows that neither trained on.

    Args:
        settings: Where the store is, the margin, the metric, and any fresh rows.
        challenger: The version that would be promoted.
        champion: The version that it would replace.
        frame: Fresh rows, in place of `data.path`.
    """
    location = Location.of(settings)
    new = Contender(location, challenger, load_model(location, challenger.label))
    try:
        old = Contender(location, champion, load_model(location, champion.label))
    except StoreError as error:
        if not settings.force:
            raise
        return GateResult(False, f"the champion could not be judged. {error}")
    why = signature_mismatch(new.model, old.model)
    if why:
        return GateResult(False, f"{why}.")
    metric = Metric.named(champion.params.get("metric"), old.model.target)
    if settings.metric:
        metric = Metric.chosen(settings.metric, old.model.target)
    source = settings.data.path or settings.data.loader if frame is None else "a DataFrame"
    try:
        if source:
            result = _on_fresh_rows(new, old, metric, settings, frame)
        else:
            result = _as_scored(new, old, metric, settings)
    except _UnlikeInputs as error:
        result = GateResult(False, f"the two do not accept the same rows: {error}")
    return replace(result, evidence=result.evidence | {"data": source or "holdout"})


class _UnlikeInputs(Exception):
    """One of the models cannot read the rows."""


def _as_scored(
    new: Contender, old: Contender, metric: Metric, settings: PromoteSettings
) -> GateResult:
    """Judge the two winners as their studies scored them, on rows that both had held out."""
    for one in (new, old):
        if not (one.study and one.record):
            label = one.version.label
            return GateResult(
                False, f"this store lacks the rows that {label} trained on. {GIVE_ROWS}"
            )
    assert new.study and old.study and new.record and old.record
    ours, theirs = new.record.holdout_predictions, old.record.holdout_predictions
    table, other = old.study.problem, new.study.problem
    if ours and theirs and np.array_equal(table.holdout, other.holdout) and same_rows(table, other):
        return rule(replace(table, metrics=(metric,)), table.holdout, ours, theirs, settings.margin)

    tables = [
        study.problem
        for study in (new.study, old.study)
        if set(old.model.schema.features) <= set(study.problem.schema.features)
        and add_features(new.location, study)
    ]
    if not tables:
        why = "their holdouts differ, and this store lacks the table to score them on again."
        return GateResult(False, f"{why} {GIVE_ROWS}")
    scored = [(one, *one.as_scored()) for one in (new, old)]
    unseen = {}
    for table in tables:
        seen = [_seen_in_study(table, one, rows, settings) for one, _, rows in scored]
        unseen[table] = _unseen(table, seen)
    table = max(unseen, key=lambda table: (table.groups is not None, len(unseen[table])))
    models = [model for _, model, _ in scored]
    rows, table = unseen[table], replace(table, metrics=(metric,))
    return _judge(table, table.X, rows, models, settings, GIVE_ROWS)


def _on_fresh_rows(
    new: Contender,
    old: Contender,
    metric: Metric,
    settings: PromoteSettings,
    given: pd.DataFrame | None,
) -> GateResult:
    """Judge the two versions on the user's table, less what either learnt from."""
    for one in (new, old):
        if not (one.record or settings.fresh):
            return GateResult(
                False,
                f"the rows that {one.version.label} trained on are not known here. Set store= to "
                "where its study ran or, if no row of data.path is among them, add fresh=true.",
            )
    table, frame = _fresh_table(settings.data, old, new, given)
    seen, advice = [], "The other rows of data.path were trained on, so give newer ones."
    for one in (new, old):
        if one.record:
            learnt, X = one.record.rows.take(one.record.learnt), _inputs(one.model, frame, settings)
            if not learnt.is_coarse:
                seen.append(learnt.equal_rows(X))
            elif not settings.fresh:
                seen.append(learnt.counted_rows(X, table.y))
                advice += " If they are new, and equal old ones by chance, add fresh=true."
            column = _column(frame, settings.data, "group", one.record.group_column)
            if column and learnt.groups is not None:
                seen.append(np.isin(label_hashes(frame[column]), learnt.groups))
                advice = f"To count new rows of a known '{column}', add data.group=none."
    table = replace(table, metrics=(metric,))
    return _judge(table, frame, _unseen(table, seen), [new.model, old.model], settings, advice)


def _judge(
    table: Problem,
    frame: pd.DataFrame,
    rows: np.ndarray,
    models: list[Model],
    settings: PromoteSettings,
    advice: str,
) -> GateResult:
    if len(rows) < FEWEST_ROWS:
        few = f"{counted(len(rows), 'row')} {'is' if len(rows) == 1 else 'are'}"
        return GateResult(False, f"only {few} new to both models. {advice}")
    ours, theirs = (
        model.predictions(_inputs(model, frame, settings).iloc[rows]) for model in models
    )
    return rule(table, rows, ours, theirs, settings.margin)


def _inputs(model: Model, frame: pd.DataFrame, settings: PromoteSettings) -> pd.DataFrame:
    try:
        return replace(model.schema, given_dayfirst=settings.data.dayfirst).conform(frame)
    except DataError as error:
        raise _UnlikeInputs(error) from error


def _seen_in_study(
    table: Problem, one: Contender, rows: np.ndarray, settings: PromoteSettings
) -> np.ndarray:
    """Mark the rows of a study's table that are among these `rows` of the contender's own."""
    assert one.record and one.study
    if table.data_fingerprint == one.study.problem.data_fingerprint:
        seen = np.isin(np.arange(len(table.y)), rows)
    else:
        seen = one.record.rows.take(rows).equal_rows(_inputs(one.model, table.X, settings))
    groups, theirs = one.record.rows.groups, table.data.group_hashes
    same_column = one.record.group_column == table.split_columns.group
    if same_column and groups is not None and theirs is not None:
        seen |= np.isin(theirs, groups[rows])
    return seen


def _unseen(table: Problem, seen: list[np.ndarray]) -> np.ndarray:
    """Return the positions that no mask marks, and that share no group with one that is marked."""
    marked = np.any([np.zeros(len(table.y), bool), *seen], axis=0)
    if table.groups is not None:
        marked = np.isin(table.groups, table.groups[marked])
    return np.flatnonzero(~marked)


def _column(frame: pd.DataFrame, given: DataSettings, role: Role, usual: str | None) -> str | None:
    """Name the table's time or group column: the one that is given, else the `usual` one."""
    if getattr(given, role) or role not in given.detect or not usual:
        return getattr(given, role)
    return find_names([usual], frame.columns).get(usual)


def _fresh_table(
    given: DataSettings, champion: Contender, challenger: Contender, rows: pd.DataFrame | None
) -> tuple[Problem, pd.DataFrame]:
    """Read the user's table as a problem that is all holdout. Return all its columns too."""
    schema, target = champion.model.schema, champion.model.target
    # Dates stay as they are written, since each model has its own way with time zones.
    types = {name: schema.kinds[name].replace("date", "text") for name in schema.features}
    data = given.model_copy(update={"target": given.target or target.name, "types": types})
    try:
        table = read_table(data, rows, fill=False)
    except ConfigError as error:
        cause = str(error).removeprefix("data.types: ")
        raise DataError(
            f"The fresh table needs the champion's columns and target: {cause}"
        ) from error
    values, _ = target_values(table.frame, table.target or data.target)
    frame, params = table.frame[values.notna()], challenger.version.params | champion.version.params
    time = _column(frame, given, "time", params.get("config.data.time"))
    group = _column(frame, given, "group", params.get("config.data.group"))
    reading = replace(schema.with_blank_labels({}), given_dayfirst=given.dayfirst)
    typed = frame.assign(**reading.conform(frame))
    when = moments(typed, time) if time and can_order(typed[time]) else None
    if when is not None:
        order = np.argsort(when, kind="stable")
        frame, typed, when = frame.iloc[order], typed.iloc[order], when[order]
    X, y = typed[schema.features], coded_labels(values[frame.index], target)
    hashes, everything = labelled_hashes(X, y), np.arange(len(y))
    rows = Dataset(
        X,
        y,
        weights=_weights(frame, given, champion.version),
        groups=group_codes(frame[group]) if group else None,
        copies=None if group else originals(X, y, hashes, schema.texts, schema.files),
        time=when,
        ids=X.index.to_numpy(),
    )
    return Problem(rows, schema, target, None, everything[:0], everything, [], (), 0, hashes), frame


def _weights(frame: pd.DataFrame, given: DataSettings, champion: Version) -> np.ndarray | None:
    """Return the weights in the column that is given, or else in the champion's, if it has one."""
    usual = champion.params.get("config.data.weight", "None")
    name = given.weight if "weight" in given.model_fields_set or usual == "None" else usual
    return row_weights(frame[weight_column(name, frame.columns)]) if name else None
