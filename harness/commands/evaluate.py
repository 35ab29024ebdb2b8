"""Scoring a stored model on new rows, and measuring how those rows have drifted."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from harness.commands.new_rows import answered, input_batches, schema_for
from harness.data.copies import originals
from harness.data.dataset import Dataset
from harness.data.fingerprint import fingerprint
from harness.data.ordering import can_order, moments
from harness.data.splits import group_codes
from harness.data.target import columns_in, target_values
from harness.data.weights import row_weights
from harness.errors import ConfigError, DataError, counted, suggest
from harness.evaluation.metric import Metric
from harness.evaluation.problem import Problem
from harness.features.columns.names import clean_names, find_names
from harness.features.columns.notes import Notes
from harness.features.labels import coded_labels
from harness.io.roles import weight_column
from harness.io.sources.folder import LABEL, is_folder
from harness.io.sources.location import describe_source
from harness.io.table import read_table
from harness.model.model import Model
from harness.model.predictions import Predictions
from harness.report.evaluation import evaluation_page
from harness.report.saving import page_path, save_page
from harness.settings.data import DataSettings
from harness.settings.location import Location
from harness.settings.prediction import EvaluateSettings
from harness.stats.drift import measure_drift
from harness.stats.evaluation import Evaluation, promise_holds
from harness.stats.segments import score_segments, segment, try_score
from harness.stats.unseen import hash_rows, mark_learnt
from harness.stats.verdict import Interval
from harness.tracking.background import log_evaluation
from harness.tracking.loading import load_model


def evaluate(
    settings: EvaluateSettings,
    frame: pd.DataFrame | None = None,
    log: Callable[..., str] = log_evaluation,
) -> Evaluation:
    """Evaluate a model, write the page, and log the result as a run that is tied to the version.

    Args:
        settings: The command's keys.
        frame: Rows to use in place of `settings.input`.
        log: Logs the run, and returns its id.
    """
    location = Location.of(settings)
    if settings.output and Path(settings.output).suffix.lower() not in (".html", ".htm"):
        raise ConfigError(f"output: the page is HTML, so '{settings.output}' should end in .html.")
    model = load_model(location, settings.model)
    if not model.record:
        from harness.study.record import with_record  # slow to import

        model = with_record(model, location, settings.model)
    found = evaluate_model(model, settings, frame)
    name, key = model.require_record("evaluate").settings["name"], fingerprint(repr(found))
    path = Path(settings.output or page_path(location, f"{name}-evaluation-{key[:8]}"))
    path = save_page(evaluation_page(found).html(), path)
    run_id = log(location, name, json.dumps(asdict(found), default=np.generic.item), path)
    return replace(found, report=str(path), run_id=run_id)


def evaluate_model(
    model: Model, settings: EvaluateSettings, frame: pd.DataFrame | None = None
) -> Evaluation:
    """Evaluate a loaded `model` on the input that `settings` name, or on `frame`. Write nothing."""
    record, notes = model.require_record("evaluate"), Notes()
    rows = _read(model, settings, frame, notes)
    groups = None if rows.group is None else group_codes(rows.group)
    found = Evaluation(
        model=settings.model,
        input=describe_source(settings.input) if frame is None else "a DataFrame",
        metric=record.metric,
        rows=len(rows.X),
        score=None,
        promised=Interval(*record.promised),
        holds=None,
        segments=(),
        drift=(),
        notes=(),
    )
    if rows.target is None:
        if settings.by:
            notes.add("Without labels, there are no scores by segment", "by")
        return replace(found, drift=measure_drift(model, rows.X, groups), notes=notes.lines())

    new = ~mark_learnt(record.rows, rows.hashes)
    if not new.all():
        notes.add(
            f"Left out, as the model learnt from them: {counted((~new).sum(), 'row')}", "input"
        )
    scored = np.flatnonzero(new & rows.target.notna().to_numpy())
    if not len(scored):
        raise DataError(
            f"input: the model learnt from every labelled row of {found.input}, so a score on them "
            "would flatter it. Give rows that have come since it was trained."
        )
    if len(scored) < new.sum():
        unlabelled = counted(new.sum() - len(scored), "row")
        notes.add(f"Not scored, for lack of a label: {unlabelled}", "data.target")
    when = None if rows.time is None else moments(rows.time.iloc[scored].to_frame(), rows.time.name)
    if when is not None:
        scored, when = scored[np.argsort(when, kind="stable")], np.sort(when)
    elif record.settings["data"]["time"]:
        when = np.arange(len(scored))  # the file's order is the best guess

    problem = _problem(model, rows, scored, groups, when)
    everything, predictions = problem.holdout, rows.predictions.take(scored)
    score, _ = try_score(problem, everything, predictions)
    if score is None:
        notes.add(f"{record.metric} is undefined on these rows, which may lack a class", "input")
    by = {name: segment(values.iloc[scored]) for name, values in rows.by.items()}
    return replace(
        found,
        rows=len(scored),
        score=score,
        holds=promise_holds(score, found.promised),
        segments=score_segments(problem, everything, predictions, by),
        drift=measure_drift(model, rows.X[new], None if groups is None else groups[new]),
        notes=notes.lines(),
    )


@dataclass(frozen=True)
class _Rows:
    """The input's typed columns, by their roles, and the model's predictions."""

    X: pd.DataFrame
    predictions: Predictions
    hashes: np.ndarray
    target: pd.Series | None
    weight: pd.Series | None
    group: pd.Series | None
    time: pd.Series | None
    by: dict[str, pd.Series]


def _read(
    model: Model, settings: EvaluateSettings, frame: pd.DataFrame | None, notes: Notes
) -> _Rows:
    record, given = model.require_record("evaluate"), settings.data
    trained, schema = record.settings["data"], schema_for(model.schema, settings)
    target = given.target or (LABEL if is_folder(settings.input) else model.target.name)
    weight = None if given.weight == "none" else given.weight or trained.get("weight")
    wanted = [name for name in (target, weight, trained["group"], trained["time"]) if name]
    wanted += settings.by

    def answer(X: pd.DataFrame) -> tuple[Predictions, np.ndarray]:
        return model.predictions(X), hash_rows(record.rows, X)

    written = [
        name for name in (*settings.by, trained["group"]) if name and name not in schema.features
    ]
    written += [target] if model.target.classes else []
    batches = input_batches(schema, settings, frame, notes, others=written)
    parts = []
    for batch, X, (predictions, hashes) in answered(schema, batches, answer):
        batch = batch.set_axis(clean_names(batch.columns), axis="columns")
        names = find_names(wanted, batch.columns)
        for name in settings.by:
            if name not in names:
                raise ConfigError(
                    f"by: there is no column '{name}'. {suggest(name, batch.columns)}"
                )
        sources = [names[target]] if target in names else columns_in(target, batch.columns)
        parts.append(
            (X, batch[list(dict.fromkeys([*sources, *names.values()]))], predictions, hashes)
        )
    features, others, answers, hashed = zip(*parts, strict=True)
    X, raw = pd.concat(features), pd.concat(others)

    # The model has typed its features. The other columns are read as a training table's are.
    own = {name: X[found] for name, found in find_names(names.values(), X.columns).items()}
    needed = [name for name in raw if name not in own or name in sources]
    reading = DataSettings(
        **given.model_dump(include={"decimal", "thousands", "dayfirst"}),
        missing=(*trained["missing"], *given.missing),
        keep=(*trained["keep"], *given.keep),
        exact=[
            name for name in needed if name in find_names(trained["exact"], raw.columns).values()
        ],
        target=names.get(target, target) if sources else None,
        drop=[name for name in needed if name != names.get(target)],
    )
    typed = read_table(reading, raw[needed], fill=False).frame if needed else raw[[]]
    columns = dict(typed.items()) | own
    values = _labels(typed, reading.target, given.target)
    if values is None:
        notes.add(f"The input has no labels in '{target}', so nothing is scored", "data.target")
    elif weight:
        names[weight] = weight_column(weight, raw.columns)
    weights, group, time = (
        columns.get(names.get(name or "", ""))
        for name in (weight, trained["group"], trained["time"])
    )
    return _Rows(
        X,
        Predictions.join(answers),
        np.concatenate(hashed),
        values,
        weights,
        group,
        time if time is not None and can_order(time) else None,
        {names[name]: columns[names[name]] for name in settings.by},
    )


def _labels(typed: pd.DataFrame, target: str | None, given: str | None) -> pd.Series | None:
    """Return each row's target, or None if no row has one. Refuse a `given` one that is absent."""
    if target is None and not given:
        return None
    values = target_values(typed, target or given)[0]
    return values if values.count() else None


def _problem(
    model: Model,
    rows: _Rows,
    scored: np.ndarray,
    groups: np.ndarray | None,
    when: np.ndarray | None,
) -> Problem:
    """Pose the `scored` rows as a problem that is all holdout."""
    assert rows.target is not None and model.record
    X = rows.X if np.array_equal(scored, np.arange(len(rows.X))) else rows.X.iloc[scored]
    y, schema = coded_labels(rows.target.iloc[scored], model.target), model.schema
    hashes = rows.hashes[scored, 0] * np.uint64(31) + pd.util.hash_array(y)
    may_repeat = groups is None and when is None and not pd.Index(hashes).is_unique
    data = Dataset(
        X,
        y,
        weights=None if rows.weight is None else row_weights(rows.weight.iloc[scored]),
        groups=None if groups is None else groups[scored],
        copies=originals(X, y, hashes, schema.texts, schema.files) if may_repeat else None,
        time=when,
    )
    everything, metrics = np.arange(len(y)), (Metric.named(model.record.metric, model.target),)
    return Problem(data, schema, model.target, None, everything, everything, [], metrics, 0, hashes)
