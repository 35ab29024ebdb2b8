"""A finished study as plain data, and as a few lines for a person."""

import re
from dataclasses import asdict
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from harness.errors import counted
from harness.evaluation.trial import Trial, family_bests, ranked
from harness.report.wording import aligned, cost_detail, trial_states
from harness.search.study import Study
from harness.settings.location import Location
from harness.settings.shell import command_line, mlflow_app_options
from harness.stats.advice import read_curve
from harness.stats.verdict import MetricDisplay, number

LEADERBOARD_ROWS = 5


def as_data(study: Study) -> dict[str, Any]:
    """Return what `--json` prints of a finished `study`."""
    problem, winner, verdict = study.problem, study.winner, study.verdict
    return {
        "name": study.name,
        "seed": problem.seed,
        "model": study.experiment.models,
        "retrained_from": study.experiment.recipe and study.experiment.recipe.origin,
        "run_id": study.links.run_id,
        "study": study.optuna_name,
        "storage": Location.of(study.experiment).optuna,
        "metric": problem.metric.name,
        "task": problem.target.task,
        "report": study.report,
        "rows": len(problem.y),
        "columns": dict(problem.schema.kinds),
        "split": {"time": problem.split_columns.time, "group": problem.split_columns.group},
        "trials": [_trial_data(study, trial) for trial in (*study.trials, *study.ensembles)],
        "best": {
            "number": winner.number,
            "model": winner.family,
            "params": winner.candidate.params,
            "score": winner.score,
            "model_uri": study.links.model_uri,
            "version": study.links.version,
            "alias": study.links.alias,
            "threshold": study.model and study.model.cutoff,
        },
        "pareto": [trial.number for trial in study.pareto_front()],
        "baselines": {"dummy": None, "untuned": None} | study.baseline_scores,
        **{key: value for key, value in asdict(verdict).items() if key != "remarks"},
        "notes": [*study.notes, *_remarks(study)],
        "fits": study.fits,
    }


def as_text(study: Study) -> str:
    """Return what the terminal shows of a finished `study`."""
    trials = f"{counted(len(study.trials), 'trial')} ({trial_states(study)})"
    if study.experiment.recipe:
        trials = f"the recipe of {study.experiment.recipe.origin}, fitted again"
    sections = [
        [f"{study.name}: {trials}, by {_display(study)}"],
        _leaderboard(study),
        aligned(_scores(study)),
        [f"  - {remark}" for remark in _remarks(study)],
        aligned(_next_steps(study)),
    ]
    return "\n" + "\n\n".join("\n".join(lines) for lines in sections if lines)


def cv_score_label(study: Study) -> str:
    """Name the CV score of a `study`'s winner, which need not be the best one."""
    return "Ensemble's CV score" if _ensemble_trails(study) else "Best CV score"


def holdout_uses(study: Study) -> str:
    """Say how often a `study`'s holdout has been looked at."""
    uses = study.verdict.holdout_uses
    return f"holdout consulted {'once' if uses == 1 else f'{uses} times'}"


def ensemble_remarks(study: Study) -> list[str]:
    """Explain why a `study`'s ensemble is served, if a single trial is ahead of it."""
    if study.experiment.recipe or not _ensemble_trails(study):
        return []
    return [
        f"The ensemble is served although trial {study.best_trial.number} scores better, which "
        "may be the luck of being picked. ensemble=none would serve that trial."
    ]


def mlflow_link(server: str, path: str = "", **query: str) -> str:
    """Link to `path` below the list of experiments in the MLflow UI at `server`, with a `query`."""
    server = re.sub(r"(?<=://).*@|\?.*", "", server).rstrip("/")  # the browser asks for a password
    # Without this the UI opens in its mode for language models, which hides the runs.
    query = {"workflowType": "machine_learning"} | query
    return f"{server}/#/experiments{path}?{urlencode(query, quote_via=quote)}"


def _display(study: Study) -> MetricDisplay:
    return MetricDisplay(study.problem.metric.name)


def _remarks(study: Study) -> list[str]:
    curves = [] if _display(study).is_perfect(study.winner.score) else study.curves
    metric, spread = study.problem.metric.name, study.best_trial.spread
    advice = [read_curve(curve, metric, spread) for curve in curves if curve.kind == "learning"]
    return [*study.verdict.remarks, *advice, *ensemble_remarks(study), *study.remarks]


def _ensemble_trails(study: Study) -> bool:
    return study.winner.score < study.best_trial.score


def _trial_data(study: Study, trial: Trial) -> dict[str, Any]:
    return {
        "number": trial.number,
        "run_id": study.links.trial_runs.get(trial.number),
        "state": trial.state,
        "model": trial.family,
        "params": trial.candidate.params,
        "folds": trial.folds,
        "score": trial.score,
        "reason": trial.reason or None,
    }


def _leaderboard(study: Study) -> list[str]:
    """Tabulate the best few trials or, with several families, the best of each."""
    bests = family_bests(study.trials)
    shown = bests if len(bests) > 1 else ranked(study.trials)[:LEADERBOARD_ROWS]
    text = _display(study).text
    rows = [("trial", "model", "CV", "spread", "train", "fit s", "parameters")]
    for trial in (*ranked(study.ensembles), *(study.pareto_front() or shown)):
        scores = text(trial.score), number(trial.spread, like=trial.score), text(trial.train_score)
        described = f"{trial.fit_time:.2f}", trial.candidate.describe()
        rows.append((str(trial.number), trial.family, *scores, *described))
    objective = study.experiment.search.objective
    return [f"  Pareto front against {objective}:", *aligned(rows)] if objective else aligned(rows)


def _scores(study: Study) -> list[tuple[str, ...]]:
    verdict, cutoff = study.verdict, study.model and study.model.cutoff
    text = _display(study).text
    rows: list[tuple[str, ...]] = [(cv_score_label(study), text(study.winner.score))]
    if verdict.estimate:
        rows.append(("Corrected estimate", text(verdict.estimate)))
    if verdict.holdout:
        rows.append(("Holdout score", f"{text(verdict.holdout)}; {holdout_uses(study)}"))
    if cutoff is not None:
        rows.append(("Cutoff", f"{cutoff:.4g}"))
    if verdict.cost:
        rows.append(("Cost per row", f"{number(verdict.cost.cv)} {cost_detail(verdict.cost)}"))
    baselines = (f"{label} {text(score)}" for label, score in study.baseline_scores.items())
    rows.append(("Baselines", ", ".join(baselines)))
    if verdict.gain:
        rows.append(("Gain over untuned", verdict.gain.describe(signed=True)))
    return rows


def _next_steps(study: Study) -> list[tuple[str, ...]]:
    experiment, links, location = study.experiment, study.links, Location.of(study.experiment)
    where = [f"store={location.folder}"] if location.folder != Path.cwd() else []
    if experiment.tracking.uri:
        where.append(f"tracking.uri={experiment.tracking.uri}")
    optuna = [f"tracking.optuna={experiment.tracking.optuna}"] if experiment.tracking.optuna else []
    model = f"{study.name}@{links.alias}" if links.alias else f"{study.name}/{links.version}"
    registered = [("Registered", f"{model} (version {links.version})")]
    if not links.version:  # as after a smaller budget than the study has already had
        model, registered = links.model_uri, []
    files = ["input=new.csv", "output=predictions.csv"]
    if experiment.data.path == "harness:titanic":
        files = ["input=harness:titanic_test", "output=submission.csv"]
    elif Path(experiment.data.path or "-").is_dir():
        files[0] = "input=new_files/"
    backend = "--backend-store-uri", location.mlflow
    mlflow_ui = command_line("mlflow", "ui", *mlflow_app_options(), *backend)

    served = location.mlflow.startswith("http")
    server = location.mlflow if served else "http://127.0.0.1:5000"

    def command(*words: str) -> str:
        return command_line("python", "-m", "harness", *words, *where)

    return [
        *registered,
        *([("Report", study.report)] if study.report else []),
        ("Predict", command("predict", f"model={model}", *files)),
        *([("Promote", command("promote", study.name))] if links.alias == "challenger" else []),
        ("Both UIs", command("ui", study.optuna_name, *optuna)),
        *([] if served else [("MLflow", mlflow_ui)]),
        (
            "MLflow" if served else "  then open",
            mlflow_link(server, f"/{links.experiment_id}/runs"),
        ),
        ("Optuna", command_line("optuna-dashboard", location.optuna)),
    ]
