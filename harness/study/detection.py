"""Finding the column that a table's splits should follow, when the user names none."""

from dataclasses import replace
from itertools import product

import numpy as np

from harness.data.dataset import Dataset
from harness.data.entities import entity_candidates, names_subjects
from harness.data.ordering import moments, time_candidate
from harness.data.splits import group_codes, split_holdout
from harness.data.target import target_values
from harness.errors import DataError
from harness.evaluation.problem import Problem
from harness.io.table import Table
from harness.settings.experiment import Experiment
from harness.stats.probe import Probe, probe_groups, probe_time
from harness.stats.verdict import MetricDisplay
from harness.study.encoding import with_vectors
from harness.study.preflight import check_folds

SCORED_ON = {"time": "later rows", "group": "new groups"}
MOST_FEWER_FOLDS = 4


def pose(table: Table, experiment: Experiment) -> tuple[Problem, Experiment]:
    """Encode and split a table, by time or by groups if shuffling would flatter it.

    Args:
        table: The table, as read.
        experiment: The settings. Nothing is looked for if they name a column or a kind of folds.

    Returns:
        The problem, and the settings with the column that was found written into them.
    """
    table = with_vectors(table, experiment)
    problem, data = Problem.of(table, experiment), experiment.data
    if data.time or data.group or experiment.cv.kind != "auto" or not data.detect:
        return problem, experiment
    found = _flattered_by(table, problem, experiment)
    if found is None:
        return problem, experiment
    role, name, probe = found
    metric = MetricDisplay(problem.metric.name)
    strict = metric.text(probe.strict)
    if probe.strict >= probe.shuffled:  # it moves from period to period, either way
        strict = f"moves, as far as {metric.text(probe.worst)},"
    note = (
        f"Splits follow '{name}': a quick model's {metric.name} is {metric.text(probe.shuffled)} "
        f"on shuffled rows but {strict} on {SCORED_ON[role]}. data.{role}=none turns this off."
    )
    experiment = experiment.model_copy(update={"data": data.model_copy(update={role: name})})
    try:
        problem, experiment = _with_folds_that_score(
            table, experiment, problem.target.task == "binary"
        )
    except DataError as error:
        raise DataError(f"{error}\n{note}") from error
    split_columns = problem.split_columns._replace(evidence=note)
    return replace(problem, split_columns=split_columns, notes=(*problem.notes, note)), experiment


def _flattered_by(
    table: Table, problem: Problem, experiment: Experiment
) -> tuple[str, str, Probe] | None:
    """Return the role, the name and the probe of the column that shuffling gives away."""
    data = experiment.data
    sources = target_values(table.frame, table.target or data.target)[1]
    unusable = [name for name in (*sources, *table.schema.files, table.weight) if name]
    frame = table.frame.drop(columns=unusable).loc[problem.X.index]

    def rows_outside_holdouts(**by: np.ndarray) -> np.ndarray:
        """Return the rows in neither holdout, so that the chosen one has had no say."""
        rows = Dataset(None, problem.y, **by)  # type: ignore[arg-type]
        train = split_holdout(rows, problem.target, data, problem.seed).train
        return np.intersect1d(problem.train, train)

    by_time, clock = None, time_candidate(frame)
    when = moments(frame, clock) if clock else None
    if clock and when is not None and "time" in data.detect:
        early = np.flatnonzero(when <= np.quantile(when, 1 - data.holdout, method="lower"))
        probe = probe_time(problem, np.intersect1d(problem.train, early), when)
        by_time = ("time", clock, probe) if probe else None
    found = [by_time] if by_time else []
    for name in entity_candidates(frame, when) if "group" in data.detect else ():
        # Later rows mix old and new customers as the future will. A study's subjects never return.
        if not by_time or names_subjects(name):
            groups = group_codes(frame[name])
            probe = probe_groups(problem, rows_outside_holdouts(groups=groups), groups, name)
            found += [("group", name, probe)] if probe else []
    return max(found, key=lambda one: one[2].excess, default=None)


def _with_folds_that_score(
    table: Table, experiment: Experiment, is_binary: bool
) -> tuple[Problem, Experiment]:
    """Make fewer folds, or score by log loss, if few moments or groups leave AUC undefined."""
    folds = range(experiment.cv.folds, max(1, experiment.cv.folds - MOST_FEWER_FOLDS), -1)
    metrics = [None, "neg_log_loss"] if is_binary and not experiment.metric else [experiment.metric]
    errors = []
    for metric, count in product(metrics, folds):
        cv = experiment.cv.model_copy(update={"folds": count})
        tried = experiment.model_copy(update={"cv": cv, "metric": metric})
        try:
            problem = Problem.of(table, tried)
            check_folds(problem)
        except DataError as error:
            errors.append(error)
        else:
            return problem, tried
    raise errors[0]
