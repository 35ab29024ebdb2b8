"""Nested cross-validation: the whole study again inside each fold, scored on rows it never met."""

import math
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np
import pandas as pd

from harness.data.dataset import Split
from harness.data.fingerprint import fingerprint
from harness.errors import ConfigError
from harness.evaluation.contributions import Error, contributions, standard_error
from harness.evaluation.problem import Problem
from harness.io.table import read_table
from harness.model.predictions import Predictions
from harness.report.wording import aligned
from harness.search.scheduler import Executor
from harness.search.study import Study
from harness.settings.experiment import Experiment
from harness.settings.location import Location
from harness.stats.intervals import around_score, row_overlap_factor
from harness.stats.verdict import Interval, MetricDisplay
from harness.storage.ledger import Ledger
from harness.study.encoding import with_vectors
from harness.study.optimize import optimize
from harness.study.preflight import prepare
from harness.study.progress import Progress

MOST_FOLDS = 25


@dataclass(frozen=True)
class OuterFold:
    """The study inside one outer fold."""

    model: str
    best: float
    estimate: float
    outer: float


@dataclass(frozen=True)
class Audit:
    metric: str
    nested: Interval
    rounds: list[OuterFold]
    run_id: str = ""

    def means(self) -> dict[str, float]:
        inside = ("best", "estimate")
        return {key: fmean(getattr(one, key) for one in self.rounds) for key in inside}

    def as_text(self) -> str:
        metric = MetricDisplay(self.metric)
        rows = [("fold", "best CV", "corrected", "outer score", "winner")] + [
            (str(fold), *map(metric.text, (one.best, one.estimate, one.outer)), one.model)
            for fold, one in enumerate(self.rounds)
        ]
        best, estimate = map(metric.text, self.means().values())
        closing = (
            f"Nested {metric.name}: {metric.text(self.nested)}. Inside the folds, the best CV "
            f"score promised {best} and the corrected estimate {estimate}."
        )
        return "\n".join(["", *aligned(rows), "", closing])


def run_audit(
    experiment: Experiment,
    executor: Executor,
    progress: Progress,
    frame: pd.DataFrame | None = None,
) -> Audit:
    """Run the study inside each of its own folds. The holdout is not consulted.

    Args:
        experiment: The study's settings.
        executor: The workers that fit.
        progress: Tells the user which fold is running.
        frame: A table to use in place of the one that the settings name.
    """
    table = with_vectors(read_table(experiment.data, frame), experiment)
    problem, studies = Problem.of(table, experiment), list[Study]()
    if len(problem.folds) > MOST_FOLDS:
        raise ConfigError(
            f"An audit runs a study for each fold, and there are {len(problem.folds):,}; the "
            f"limit is {MOST_FOLDS}. Use cv=auto, or lower cv.folds."
        )
    ledger = Ledger(Location.of(experiment).private)
    # Only the model that is scored on the outer fold is needed, and no time for the others' curves.
    refit = "folds" if experiment.refit == "folds" else "train"
    log = experiment.log.model_copy(update={"trials": "best"})
    settings = experiment.model_copy(update={"log": log, "refit": refit})
    for fold in problem.folds:
        progress.on_message(f"Outer fold {len(studies) + 1} of {len(problem.folds)}")
        inner = problem.with_holdout(Split(np.sort(fold.train), fold.validation), experiment)
        studies.append(optimize(inner, prepare(inner, settings), ledger, executor))
    rounds = [_outer_fold(study) for study in studies]
    answers = Predictions.join([s.holdout_predictions for s in studies if s.holdout_predictions])
    size, blocks = standard_error(contributions(problem, problem.scored_rows, answers))
    error = Error(size * math.sqrt(row_overlap_factor(problem)), blocks)
    nested = around_score(problem, problem.scored_rows, fmean(r.outer for r in rounds), error)
    audit = Audit(problem.metric.name, nested, rounds)
    key = fingerprint([(study.id, len(study.trials)) for study in studies])
    return replace(audit, run_id=_record(audit, experiment, key))


def _outer_fold(study: Study) -> OuterFold:
    winner, verdict = study.winner, study.verdict
    assert verdict.estimate and verdict.holdout
    model = winner.describe()
    return OuterFold(model, winner.score, verdict.estimate.score, verdict.holdout.score)


def _record(audit: Audit, experiment: Experiment, key: str) -> str:
    from harness.tracking.auxiliary_runs import Entry, log_auxiliary_run

    name, nested = f"nested_{audit.metric}", audit.nested
    metrics = {name: nested.score, f"{name}_low": nested.low, f"{name}_high": nested.high}
    metrics |= {f"inner_{label}_{audit.metric}": mean for label, mean in audit.means().items()}
    by_fold = {f"fold_{name}": list(enumerate(one.outer for one in audit.rounds))}
    entry = Entry(f"audit-{key[:8]}", {"metric": audit.metric}, metrics, by_fold)
    return log_auxiliary_run(Location.of(experiment), experiment.title, key, entry)
