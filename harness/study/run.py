"""A recorded study's story: load, split, optimize, and the callbacks that write it all down."""

from dataclasses import replace

import pandas as pd

from harness.evaluation.problem import Problem
from harness.io.table import read_table
from harness.search.scheduler import Executor
from harness.search.study import Study
from harness.settings.experiment import Experiment
from harness.settings.location import Location
from harness.storage.ledger import Ledger
from harness.study.artifacts import Archive, Registry, Sharing, TrialArtifacts
from harness.study.detection import pose
from harness.study.optimize import optimize
from harness.study.preflight import prepare, unusable_families, unweighted_families
from harness.study.progress import Progress
from harness.study.recorder import OptunaRecorder, Recorder
from harness.study.report import Report
from harness.study.session import Callback


def run_study(
    experiment: Experiment,
    executor: Executor,
    progress: Progress,
    frame: pd.DataFrame | None = None,
) -> Study:
    """Run the experiment's study, and record it in its store.

    Args:
        experiment: The settings.
        executor: The workers that fit.
        progress: Tells the user how the study is going.
        frame: A table to use in place of the one that the settings name.
    """
    problem, experiment = load_problem(experiment, frame)
    ledger = Ledger(Location.of(experiment).private)
    callbacks = recording(progress)
    return optimize(problem, experiment, ledger, executor, callbacks, started=progress.started)


def load_problem(
    experiment: Experiment, frame: pd.DataFrame | None = None
) -> tuple[Problem, Experiment]:
    """Read and split the table. Return the problem, and the settings adapted to it."""
    problem, experiment = pose(read_table(experiment.data, frame), experiment)
    unable = unweighted_families(experiment, problem) if experiment.portfolio else []
    if unable:
        note = f"Left out, as it cannot weigh rows (data.weight): {', '.join(unable)}."
        problem = replace(problem, notes=(*problem.notes, note))
    for family, why in unusable_families(experiment, problem).items():
        problem = replace(problem, notes=(*problem.notes, f"Left out {family}: {why}"))
    return problem, prepare(problem, experiment)


def recording(progress: Progress) -> list[Callback]:
    """Return the callbacks that record a study in full, in the order in which they finish."""
    mlflow = Recorder()
    return [
        progress,
        Registry(mlflow),
        TrialArtifacts(mlflow, progress),
        mlflow,
        OptunaRecorder(mlflow),
        Sharing(mlflow),
        Report(mlflow),
        Archive(),
    ]
