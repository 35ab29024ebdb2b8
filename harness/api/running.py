"""Running a study from Python."""

from collections.abc import Sequence
from os import PathLike, fspath

import pandas as pd

from harness.api.result import Result
from harness.config.compose import compose_experiment
from harness.errors import InputError
from harness.executors.start import start_executor
from harness.study.progress import Progress
from harness.study.run import run_study


def run(
    experiment: str | pd.DataFrame | None = None,
    target: str | None = None,
    *,
    data: pd.DataFrame | str | PathLike[str] | None = None,
    overrides: Sequence[str] = (),
    quiet: bool = False,
) -> Result:
    """Run a study, as `python -m harness` would.

    >>> harness.run("iris_svm", overrides=["cv.folds=3"])
    >>> harness.run(frame, target="Churn", overrides=["model=xgb"])
    >>> harness.run("titanic_rf", data=frame)

    Args:
        experiment: An experiment's name, or a DataFrame to use as `data`.
        target: The column to predict.
        data: A DataFrame or a path, in place of the experiment's own table.
        overrides: Words of the command line, such as "model=xgb".
        quiet: Whether to hide the progress.
    """
    progress = Progress(quiet)
    if isinstance(experiment, pd.DataFrame):
        experiment, data = None, experiment
    if not isinstance(experiment, str | None) or not isinstance(
        data, pd.DataFrame | str | PathLike | None
    ):
        raise InputError("Give an experiment's name or a DataFrame, and name the target column.")
    if not isinstance(target, str | int | None):
        raise InputError("`target` is a column's name. Put the values in the DataFrame.")
    words = [f"experiment={experiment}"] if experiment else []
    words += [] if target is None else [f"data.target={target}"]
    if data is not None:
        path = "null" if isinstance(data, pd.DataFrame) else fspath(data)
        words += [f"data.path={path}", "data.loader=null"]
    settings = compose_experiment(
        [*words, *([overrides] if isinstance(overrides, str) else overrides)]
    )
    with start_executor(settings) as executor:
        frame = data if isinstance(data, pd.DataFrame) else None
        return Result(run_study(settings, executor, progress, frame))
