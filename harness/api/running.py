"""Running a study from Python."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from harness.api.keywords import Source, Words, experiment_from
from harness.api.result import Result
from harness.api.workers import workers_for
from harness.settings.experiment import Experiment
from harness.settings.location import Location
from harness.storage.archive import save_index
from harness.study.progress import Progress
from harness.study.run import run_study


def run(
    experiment: Source = None,
    target: str | None = None,
    *,
    data: Source | Mapping[str, Any] = None,
    model: Any = None,
    space: Mapping[str, Any] | None = None,
    cv: Any = None,
    overrides: Words = (),
    quiet: bool = False,
    **keys: Any,
) -> Result:
    """Run a study, as `python -m harness` would.

    >>> harness.run(frame, target="Churn")
    >>> harness.run(frame, target="Churn", model=SVC(), space={"C": "0.1..100@log"}, trials=20)
    >>> harness.run("titanic_rf", data=frame, cv={"folds": 3})

    Args:
        experiment: A DataFrame, a table's path, or an experiment's name.
        target: The column to predict.
        data: A DataFrame or a path, in place of the experiment's own table; or `data.*` keys.
        model: A name, an estimator or a pipeline, or a list of them; or a dict of them by name.
        space: For each parameter to search, a range such as "3..12", a list or a distribution.
        cv: A number of folds, a kind such as "repeated", a splitter, or `cv.*` keys.
        overrides: Words of the command line, such as "model=xgb".
        quiet: Whether to hide the progress.
        **keys: Any other key, such as `seed=1`, `search={"trials": 20}` or just `trials=20`.
            `metric` is a name, a scorer, or a function of true values and predictions.
    """
    progress = Progress(quiet)
    keys |= {"data": data, "model": model, "space": space, "cv": cv}
    settings, frame = experiment_from(experiment, target, keys, overrides)
    return run_experiment(settings, frame, progress)


def run_experiment(settings: Experiment, frame: pd.DataFrame | None, progress: Progress) -> Result:
    """Run the study of these `settings`, on the `frame` if there is one, and show `progress`."""
    with workers_for(settings) as executor:
        study = run_study(settings, executor, progress, frame)
    if frame is None:
        return Result(study)
    save_index(Location.of(settings), study.id, frame.index)
    return Result(study, frame.index)
