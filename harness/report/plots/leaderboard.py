"""The best trials, and how they go together."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from harness.evaluation.trial import ENSEMBLE, Trial, ranked
from harness.model.predictions import opinion
from harness.report.blocks import Panel, bars, correlation_map, is_wide, table
from harness.report.canvas import BLUE, GREY, log_x, new_axes, svg
from harness.report.subject import Subject, label
from harness.report.text import shown_note
from harness.settings.secrets import redact
from harness.stats.verdict import MetricDisplay, number

ROWS = 10
MOST_MODELS = 24
MOST_VALUES = 50_000


def leaderboard(view: Subject) -> Iterator[Panel]:
    """Tabulate the best trials, with the best of every family among them, and the baselines."""
    study, complete = view.study, ranked(view.study.trials)
    others = [trial for trial in complete if trial not in view.family_bests]
    singles = [*view.family_bests, *others[: max(0, ROWS - len(view.family_bests))]]
    shown = ranked([*study.ensembles, *singles])
    rows = [_row(label(trial), trial, view.metric) for trial in shown]
    for name, trial in reversed(study.baselines.items()):
        rows.append(_row(f"{name} baseline", trial, view.metric))
    note = (
        "Means over the folds; spread is the standard deviation of the validation scores. "
        "The marked row is the registered model."
        + shown_note(len(singles), len(complete), "complete trials")
    )
    body = table(pd.DataFrame(rows).fillna(""), marked=shown.index(study.winner))
    yield Panel("Best trials", body, note, wide=True)


def _row(name: str, trial: Trial, metric: MetricDisplay) -> dict[str, str]:
    by_fold = pd.DataFrame([result.validation for result in trial.results])
    others = [(MetricDisplay(str(key)), mean) for key, mean in by_fold.mean().iloc[1:].items()]
    described = trial.candidate.params["ensemble"] if trial.family == ENSEMBLE else ""
    return {
        "trial": name,
        "validation": metric.text(trial.score),
        "spread": number(trial.spread, like=trial.score),
        "train": metric.text(trial.train_score),
        **{other.name: other.text(score) for other, score in others},
        "fit (s)": f"{trial.fit_time:.3f}",
        "parameters": redact(described or trial.candidate.describe()),
    }


def ensemble_weights(view: Subject) -> Iterator[Panel]:
    """Show the weight of each member of each ensemble."""
    study = view.study
    for trial in study.ensembles:
        entry, names = trial.candidate.recipe.model, [label(t) for t in study.members(trial)]
        if entry["weights"]:
            weights = np.divide(entry["weights"], sum(entry["weights"]))
            note = "Shares of the vote."
        elif trial == study.winner:
            stacker = view.model.predictor.combiner.estimator  # type: ignore[union-attr]
            weights, note = _by_member(stacker.coef_, len(names))
        else:
            continue
        ordered = pd.Series(weights, names).sort_values(ascending=False)
        yield Panel(f"Ensemble weights: {entry['method']}", bars(ordered), note)


def _by_member(coefficients: np.ndarray, members: int) -> tuple[np.ndarray, str]:
    if coefficients.size == members:
        return coefficients.ravel(), "Coefficients of the stacking model."
    sizes = np.abs(coefficients).reshape(len(coefficients), members, -1).mean(axis=(0, 2))
    return sizes, "Mean size of each member's coefficients in the stacking model."


def prediction_correlations(view: Subject) -> Iterator[Panel]:
    """Show how alike the models' out-of-fold predictions are."""
    study = view.study
    trials = view.family_bests if len(view.family_bests) > 1 else study.members(study.winner)
    if len(trials) < 2:
        return
    opinions = pd.DataFrame({label(t): _out_of_fold_values(view, t) for t in trials[:MOST_MODELS]})
    matrix = opinions.corr()
    lowest = matrix.min().min()
    note = "Correlation of out-of-fold predictions: models that differ gain most from an ensemble."
    if len(opinions) == MOST_VALUES:
        note += f" From the first {MOST_VALUES:,} values."
    note += shown_note(len(matrix), len(trials), "models")
    body = correlation_map(matrix, 0.1 + 0.8 * (matrix - lowest) / (1 - lowest + 1e-9))
    yield Panel("How alike the models are", body, note, is_wide(matrix))


def _out_of_fold_values(view: Subject, trial: Trial) -> np.ndarray:
    parts: list[np.ndarray] = []
    for fold in range(len(trial.results)):
        predictions = view.study.store.predictions(trial.candidate, fold).take(slice(MOST_VALUES))
        values = opinion(predictions, view.target)
        parts.append(values[:, 1] if view.target.task == "binary" else values.ravel())
        if sum(map(len, parts)) >= MOST_VALUES:
            break
    return np.concatenate(parts)[:MOST_VALUES]


def pareto_front(view: Subject) -> Iterator[Panel]:
    """Plot score against the second objective, if there is one."""
    study = view.study
    objective = study.experiment.search.objective
    if not objective:
        return

    def points(trials: list[Trial]) -> tuple[list[float], list[float]]:
        return [getattr(t, objective) for t in trials], [view.metric.value(t.score) for t in trials]

    front, (seconds, scores) = study.pareto_front(), points(ranked(study.trials))
    axes = new_axes(f"{objective}, seconds", view.metric.name)
    axes.plot(seconds, scores, "o", color=GREY, alpha=0.6)
    axes.plot(*points(front), "o-", color=BLUE, drawstyle="steps-pre")
    if max(seconds) > 10 * min(seconds) > 0:
        log_x(axes, min(seconds), max(seconds))
    names = ", ".join(map(label, reversed(front)))
    yield Panel("Pareto front", svg(axes), f"No trial beats these on both, fastest first: {names}.")
