"""Using a trained model from Python: `predict`, `evaluate` and `retrain`."""

import warnings
from os import PathLike, fspath
from typing import Any, TypeAlias

import pandas as pd

from harness.api.keywords import Words, settings_from
from harness.api.result import Result
from harness.api.running import run_experiment
from harness.commands import evaluate as evaluating
from harness.commands import predict as predicting
from harness.commands.output import Output
from harness.commands.retrain import retraining
from harness.errors import InputError
from harness.features.columns.notes import Notes
from harness.model.model import Model
from harness.report.evaluation import evaluation_text
from harness.settings.prediction import EvaluateSettings, PredictSettings
from harness.settings.retraining import RetrainSettings
from harness.study.progress import Progress

Rows: TypeAlias = pd.DataFrame | str | PathLike[str]


def predict(model: Any, input: Rows, *, overrides: Words = (), **keys: Any) -> pd.DataFrame:
    """Return a model's predictions for a table, as `python -m harness predict` writes them.

    >>> harness.predict("sales@champion", frame, interval=0.9, explain=3)

    Args:
        model: NAME@alias, NAME/version, NAME for its champion, a model URI, or a loaded model.
        input: A DataFrame, whose index the result keeps, or a table's path.
        overrides: Words of the command line.
        **keys: The command's keys, such as `interval`, `explain`, `probabilities` and `store`.
    """
    loaded, frame, named = _sources(model, input)
    if "output" in keys:
        raise InputError("predict returns a DataFrame. Write it with its own to_csv or to_parquet.")
    settings, notes = settings_from(PredictSettings, keys | named, overrides), Notes()
    batches = predicting.answers(loaded or predicting.load_for(settings), settings, frame, notes)
    table = pd.concat(batches)
    for note in notes.lines():
        if note.startswith(predicting.UNLIKE):
            warnings.warn(note, stacklevel=2)
    return table if frame is None else table.set_axis(frame.index)


def evaluate(model: Any, input: Rows, *, overrides: Words = (), **keys: Any) -> Output:
    """Score a model on new rows, beside what its study promised, and rank the drifted columns.

    >>> harness.evaluate("churn@champion", march, by="region").holds

    Args:
        model: As for `predict`. A loaded model belongs to no version, so nothing is logged for it.
        input: A DataFrame or a table's path. Without labels, only drift is measured.
        overrides: Words of the command line.
        **keys: The command's keys, such as `by` and `store`.

    Returns:
        A result that displays itself, with the keys of `--json` as attributes.
    """
    loaded, frame, named = _sources(model, input)
    settings = settings_from(EvaluateSettings, keys | named, overrides)
    if loaded:
        found = evaluating.evaluate_model(loaded, settings, frame)
    else:
        found = evaluating.evaluate(settings, frame)
    return Output(found, evaluation_text(found), found.report)


def retrain(
    model: str, data: Rows | None = None, *, overrides: Words = (), quiet: bool = False, **keys: Any
) -> Result:
    """Fit a model's own recipe on a new table, with no search, and register it as the challenger.

    >>> harness.retrain("churn", all_rows)

    Args:
        model: NAME for its champion, NAME@alias, NAME/version, or a model URI.
        data: The new table: a DataFrame or a path.
        overrides: Words of the command line.
        quiet: Whether to hide the progress.
        **keys: What is to differ from the model's own study, such as `seed` or `weight`.
    """
    if not isinstance(model, str):
        raise InputError("Name the model to retrain, as in harness.retrain('churn', frame).")
    frame = data if isinstance(data, pd.DataFrame) else None
    keys |= {"data": data} if frame is None else {}
    experiment = retraining(model, settings_from(RetrainSettings, keys, overrides), frame)
    return run_experiment(experiment, frame, Progress(quiet))


def _sources(model: Any, rows: Rows) -> tuple[Model | None, pd.DataFrame | None, dict[str, str]]:
    """Return the model and the table where they are objects, and the keys that name the two."""
    model = model.best_model if isinstance(model, Result) else model
    loaded = model if isinstance(model, Model) else getattr(model, "model", None)
    if not (isinstance(model, str | PathLike) or isinstance(loaded, Model)):
        raise InputError("Give a model's name, such as 'churn@champion', or a result's best_model.")
    if not isinstance(rows, pd.DataFrame | str | PathLike):
        raise InputError(f"Give the rows as a DataFrame or a path, not as a {type(rows).__name__}.")
    frame = rows if isinstance(rows, pd.DataFrame) else None
    named = {"model": "The model" if loaded else fspath(model)}
    return loaded, frame, named | {"input": fspath(rows) if frame is None else "a DataFrame"}
