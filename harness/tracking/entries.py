"""The names and values under which studies and trials appear in MLflow."""

import math
import subprocess
from collections.abc import Iterator
from dataclasses import asdict
from statistics import fmean, pstdev
from typing import Any

from mlflow.entities import Metric, Param

from harness.data.fingerprint import fingerprint
from harness.evaluation.trial import Trial, short_key
from harness.search.study import Study
from harness.stats.curves import Curve
from harness.stats.verdict import MetricDisplay
from harness.storage.versions import FITTING_LIBRARIES, versions
from harness.tracking.values import as_metrics, as_params

TRACKING_FORMAT = "1"
MOST_DESCRIBED = 40  # input columns
ALL_PARAMETERS = "candidate"  # the param that describes a trial in one line
# These may differ between the commands that continue a study, and a param cannot change.
CHANGEABLE = ("search.trials", "search.seconds", "search.fit_seconds", "log", "workers", "executor")
UNLOGGED = ("store", "tracking", "portfolio")


def study_params(study: Study) -> list[Param]:
    """Return a `study`'s params. Settings are prefixed, to share no column with a trial's."""
    settings = _flat(study.experiment.public())
    kept = {f"config.{k}": v for k, v in settings if not k.startswith(CHANGEABLE + UNLOGGED)}
    problem = study.problem
    facts = {"seed": problem.seed, "task": problem.target.task, "metric": problem.metric.name}
    return as_params(kept | facts | {"rows": len(problem.y), "folds": len(problem.folds)})


def study_tags(study: Study) -> dict[str, str]:
    """Return a `study`'s ids, its changeable settings and the libraries' versions."""
    libraries = versions((*FITTING_LIBRARIES, "hydra-core", "mlflow", "optuna"))
    settings = _flat(study.experiment.public())
    return {
        "harness.format": TRACKING_FORMAT,
        "harness.study": study.id,
        "harness.optuna_study": study.optuna_name,
        "harness.problem": study.problem.fingerprint,
        "harness.data_fingerprint": study.problem.data_fingerprint,
        **{f"config.{key}": str(value) for key, value in settings if key.startswith(CHANGEABLE)},
        **{f"version.{library}": version for library, version in libraries.items()},
        **_git_tags(),
    }


def study_metrics(study: Study, at: float) -> list[Metric]:
    """Return a finished `study`'s scores, dated `at`."""
    name = study.problem.metric.name
    values = {f"best_val_{name}": study.winner.score, "trials": len(study.trials)}
    values |= {f"{label}_val_{name}": score for label, score in study.baseline_scores.items()}
    for label, interval in asdict(study.verdict).items():
        if isinstance(interval, dict):
            for part, value in interval.items():
                values[f"{label}_{name}" + ("" if part == "score" else f"_{part}")] = value
    return as_metrics([(key, value, 0) for key, value in values.items()], at)


def trial_params(trial: Trial, families: int) -> list[Param]:
    """Return a `trial`'s parameters, the fixed ones included, in a study of so many `families`."""
    recipe = trial.candidate.recipe
    fixed = {f"model.{recipe.family}.params.{name}": v for name, v in recipe.params.items()}
    # MLflow's tables cut a full key short, and compare runs only by the params that all have.
    short = {short_key(key): value for key, value in trial.params.items() if families == 1}
    common = {"model": recipe.family, ALL_PARAMETERS: trial.describe()}
    return as_params(short | common | fixed | trial.params)


def trial_metrics(trial: Trial) -> list[Metric]:
    """Return a `trial`'s scores. Only a complete one gets `val_<metric>`, so sorting is fair."""
    points: list[tuple[str, float | None, int]] = []
    prefix = "" if trial.state == "complete" else "partial_"
    for name in trial.results[0].validation if trial.results else ():
        for side, scores in (
            ("val", [result.validation[name] for result in trial.results]),
            ("train", [result.train.get(name, math.nan) for result in trial.results]),
        ):
            # The mean goes first, because MLflow's compare view opens on the first metric.
            points.append((f"{prefix}{side}_{name}", fmean(scores), 0))
            points += [(f"fold_{side}_{name}", score, fold) for fold, score in enumerate(scores)]
            if side == "val" and all(map(math.isfinite, scores)):
                points.append((f"{prefix}std_val_{name}", pstdev(scores), 0))
    if trial.results:
        points += [("fit_time", trial.fit_time, 0), ("predict_time", trial.predict_time, 0)]
    return as_metrics(points, trial.ended)


def version_description(study: Study) -> str:
    """Describe a `study`'s winner: its score, and its inputs' kinds."""
    problem, promised = study.problem, study.verdict.promised
    metric, kinds = MetricDisplay(problem.metric.name), list(problem.context.kinds.items())
    inputs = [f"{name} ({kind})" for name, kind in kinds[:MOST_DESCRIBED]]
    text = (
        f"Predicts {problem.target.name} by {study.winner.describe()}. "
        f"Expect {metric.name} near {metric.text(promised)}. "
        f"It needs these columns, whose cells may be blank: {', '.join(inputs)}"
    )
    return text[:3000] + (", ..." if len(kinds) > MOST_DESCRIBED else ".")


def search_effort(study: Study) -> dict[str, Any]:
    """Describe a `study`'s search apart from its size, then give its size and its score.

    Halving's first rung and `search.per_family` are budgets too, though each starts a new study.
    """
    settings = study.experiment.model_dump(include={"features", "resample", "model", "ensemble"})
    method = study.experiment.search.model_dump(exclude={"trials", "seconds", "per_family"})
    search = fingerprint(study.problem.fingerprint, settings, method)
    return {"search": search, "trials": len(study.trials), "score": study.winner.score}


def curve_metrics(curve: Curve, at: float) -> list[Metric]:
    """Return a `curve`'s points, dated `at`. A step is a row count, or a value's position."""
    name, points = f"{curve.kind}_curve", []
    for position, x in enumerate(curve.x):
        step = x if curve.kind == "learning" else position
        points.append((f"{name}_train", fmean(curve.train[position]), step))
        points.append((f"{name}_val", fmean(curve.validation[position]), step))
        if curve.kind == "validation" and isinstance(x, int | float):
            points.append((f"{name}_value", x, step))
    return as_metrics(points, at)


def _flat(node: dict[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in node.items():
        if isinstance(value, dict) and "one_of" not in value:
            yield from _flat(value, f"{prefix}{key}.")
        elif value not in (None, []):
            yield f"{prefix}{key}", value


def _git_tags() -> dict[str, str]:
    """Name the commit of the working directory, where the user's experiments and code are."""
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    try:
        described = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return {}
    commit, _, dirty = described.strip().partition("-")
    return {"mlflow.source.git.commit": commit, "harness.git_dirty": str(bool(dirty)).lower()}
