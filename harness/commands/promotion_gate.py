"""Gathering what a promotion is decided on: the two models, and rows that are new to both."""

from dataclasses import replace

import numpy as np
import pandas as pd
from mlflow import MlflowClient
from mlflow.entities.model_registry import ModelVersion

from harness.commands.fetching import load_model
from harness.data.copies import labelled_hashes, originals
from harness.data.dataset import Dataset
from harness.data.target import target_values
from harness.errors import ConfigError, DataError
from harness.evaluation.metric import Metric
from harness.evaluation.problem import Problem
from harness.features.labels import position_of
from harness.io.table import read_table
from harness.model.model import Model
from harness.settings.data import DataSettings
from harness.settings.location import Location
from harness.settings.promotion import PromoteSettings
from harness.stats.gate import GIVE_ROWS, Ruling, rule, signature_mismatch
from harness.stats.unseen import Learnt, unseen_rows
from harness.storage.archive import load_study
from harness.storage.ledger import Ledger
from harness.tracking.inventory import study_run
from harness.tracking.registry import STUDY, label


def hear(
    client: MlflowClient,
    location: Location,
    challenger: ModelVersion,
    champion: ModelVersion,
    settings: PromoteSettings,
) -> Ruling:
    versions = challenger, champion
    new, old = (load_model(location, label(version)) for version in versions)
    if why := signature_mismatch(new, old):
        return Ruling(False, f"{why}.")
    params = study_run(client, str(champion.run_id)).data.params
    metric = Metric.named(settings.metric or params.get("metric"), old.target)
    ledger = Ledger(location.private)  # not existing_ledger: a teammate may have run both studies
    found = {label(version): _learnt(ledger, version) for version in versions}
    learnt = [one for one in found.values() if one]
    if source := settings.data.path or settings.data.loader:
        table = _fresh_table(settings.data, old, params)
        rows = _unseen(table, [one for one in learnt if not one.is_coarse])
    elif absent := [name for name, one in found.items() if not one]:
        return Ruling(False, f"this store lacks the rows that {absent[0]} trained on. {GIVE_ROWS}")
    else:
        usable = (one.problem for one in learnt if set(old.schema.features) <= set(one.problem.X))
        unseen = {table: _unseen(table, learnt) for table in usable}
        table = max(unseen, key=lambda table: (table.groups is not None, len(unseen[table])))
        rows = unseen[table]
    ruling = rule(new, old, replace(table, metrics=(metric,)), rows, settings.margin)
    return replace(ruling, evidence=ruling.evidence | {"data": source or "holdout"})


def _unseen(table: Problem, learnt: list[Learnt]) -> np.ndarray:
    """A row whose blank became a label in one model's training is still the same row."""
    labels = dict(pair for one in learnt for pair in one.problem.schema.blank_labels.items())
    schema = table.schema.with_blank_labels(labels | table.schema.blank_labels)
    return unseen_rows(replace(table, schema=schema), learnt)


def _learnt(ledger: Ledger, version: ModelVersion) -> Learnt | None:
    study_id = version.tags.get(STUDY, "")
    if not ledger.fact(study_id, "summary"):
        return None
    study = load_study(ledger, study_id)
    problem, refit = study.problem, study.experiment.refit
    return Learnt(problem, np.arange(len(problem.y)) if refit == "all" else problem.train)


def _fresh_table(given: DataSettings, champion: Model, params: dict[str, str]) -> Problem:
    """The user's table as a problem that is all holdout, with the champion's columns and roles."""
    schema, target = champion.schema, champion.target
    roles = {
        key: getattr(given, key) or params.get(f"config.data.{key}") for key in ("group", "time")
    }
    types = {name: schema.kinds[name] for name in schema.features}
    data = given.model_copy(update=roles | {"target": given.target or target.name, "types": types})
    try:
        table = read_table(data, fill=False)
    except ConfigError as error:
        cause = str(error).removeprefix("data.types: ")
        raise DataError(
            f"The fresh table needs the champion's columns and target: {cause}"
        ) from error
    values, _ = target_values(table.frame, table.target or data.target)
    frame = table.frame[values.notna()]
    frame = frame.sort_values(data.time, kind="stable") if data.time else frame
    X = schema.with_blank_labels({}).conform(frame)  # each model reads blanks in its own way
    y = _coded(values[frame.index], champion)
    hashes, everything = labelled_hashes(X, y), np.arange(len(y))
    groups = pd.factorize(frame[data.group])[0] + 1 if data.group else None
    copies = originals(X, y, hashes, schema.texts) if groups is None else None
    time = pd.factorize(frame[data.time])[0] if data.time else None
    return Problem(
        data=Dataset(X, y, groups=groups, copies=copies, time=time, ids=X.index.to_numpy()),
        schema=schema,
        target=target,
        id_column=None,
        train=everything[:0],
        holdout=everything,
        folds=[],
        metrics=(),
        seed=0,
        hashes=hashes,
    )


def _coded(values: pd.Series, model: Model) -> np.ndarray:
    target = model.target
    if not target.classes:
        if not pd.api.types.is_numeric_dtype(values):
            raise DataError(f"'{values.name}' should hold numbers, as it did in training.")
        return target.encode(values)
    codes, labels = pd.factorize(values)
    places = [position_of(found, target.classes) for found in labels]
    if None in places:
        raise DataError(
            f"'{values.name}' holds '{labels[places.index(None)]}', but the models know only "
            f"{list(target.classes)}. Correct or remove those rows."
        )
    return np.array(places, dtype=int)[codes]
