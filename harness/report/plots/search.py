"""How the search went, and which parameters mattered."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from harness.errors import counted
from harness.evaluation.trial import Trial, ranked, short_key
from harness.report.blocks import Panel, bars
from harness.report.canvas import BLUE, GREY, ORANGE, log_x, name_x, new_axes, svg, whole_numbers
from harness.report.subject import Subject
from harness.report.text import shown_note
from harness.settings.secrets import redact
from harness.space.space import FAMILY
from harness.stats.verdict import MetricDisplay

FEWEST_TRIALS = 6
MOST_TRIALS = 1000
MOST_PARAMETERS = 10
MOST_OPTIONS = 12


def search_progress(view: Subject) -> Iterator[Panel]:
    """Plot each trial's score in the order tried, and the best so far."""
    trials = view.study.trials
    if len(trials) < 2:
        return
    axes = new_axes("trial", view.metric.name)
    for state, marker, colour in (("stopped", "x", GREY), ("complete", "o", BLUE)):
        points = [(t.number, view.metric.value(t.score)) for t in trials if t.state == state]
        if points:
            axes.plot(*zip(*points, strict=True), marker, color=colour, alpha=0.75, label=state)
    best = np.fmax.accumulate([t.score if t.state == "complete" else np.nan for t in trials])
    numbers = [trial.number for trial in trials]
    axes.step(numbers, view.metric.value(best), where="post", color=ORANGE, label="best so far")
    whole_numbers(axes.xaxis)
    axes.legend()
    any_stopped = any(trial.state == "stopped" for trial in trials)
    note = "A stopped trial is shown at its mean over the folds it ran." if any_stopped else ""
    note += _hide_outliers(axes, [t.score for t in trials if t.is_scored], view.metric)
    yield Panel("Search progress", svg(axes), note)


def _hide_outliers(axes: Axes, scores: Sequence[float], metric: MetricDisplay) -> str:
    """Keep a few terrible scores from flattening the rest, and say so."""
    low, best = np.quantile(scores, [0.25, 1])
    floor = low - 4 * (best - low)
    hidden = sum(score < floor for score in scores)
    if low == best or not hidden:
        return ""
    lowest = min(score for score in scores if score >= floor)
    ends = np.array([lowest - (best - lowest) / 20, best + (best - lowest) / 20])
    axes.set_ylim(*sorted(metric.value(ends)))
    return f" Off the chart: {counted(hidden, 'far worse score')}."


def parameter_importance(view: Subject) -> Iterator[Panel]:
    """Show which parameters set the best trials apart, as the Optuna dashboard does."""
    family = view.study.best_trial.family
    trials = [t for t in view.study.trials if t.family == family and t.is_scored]
    trials = trials[-MOST_TRIALS:]
    if len(trials) < FEWEST_TRIALS or len({trial.score for trial in trials}) < 2:
        return
    picks = pd.DataFrame([trial.candidate.picks for trial in trials]).dropna(axis="columns")
    names = [name for name in picks if picks[name].nunique() > 1]
    if len(names) < 2:
        return
    shares = view.parameter_importances(trials, names)
    note = (
        f"How far each parameter sets the best of {len(trials)} {family} trials apart from the "
        "rest (Optuna's PED-ANOVA). With few trials this is rough."
    )
    body = bars(pd.Series(shares).rename(short_key), [f"{s:.0%}" for s in shares.values()])
    yield Panel("Parameter importance", body, note)


def parameter_scores(view: Subject) -> Iterator[Panel]:
    """Plot score against each searched parameter."""
    study = view.study
    scored = [trial for trial in study.trials if trial.is_scored]
    # The better trials' parameters come first.
    keys = dict.fromkeys(key for t in (*ranked(scored), *scored) for key in t.candidate.params)
    having = {key: [trial for trial in scored if key in trial.candidate.params] for key in keys}
    varied = [key for key in keys if len({str(t.candidate.params[key]) for t in having[key]}) > 1]
    if len(view.family_bests) > 1:  # two or three points say nothing
        varied = [key for key in varied if key == FAMILY or len(having[key]) > 3]
    more = shown_note(MOST_PARAMETERS, len(varied), "parameters")
    for place, key in enumerate(varied[:MOST_PARAMETERS], 1):
        yield _panel(view, key, having[key], more if place == MOST_PARAMETERS else "")


def _panel(view: Subject, key: str, trials: list[Trial], more: str) -> Panel:
    values = [trial.candidate.params[key] for trial in trials]
    scores, note = np.array([trial.score for trial in trials]), ""
    axes = new_axes(short_key(key), view.metric.name)
    if all(type(value) in (int, float) for value in values):
        x = np.array(values)
        if x.max() > 30 * x.min() > 0:
            log_x(axes, x.min(), x.max())
        elif x.dtype.kind == "i":
            whole_numbers(axes.xaxis)
    else:
        names = pd.Series([redact(str(value)) for value in values])
        best_first = pd.Series(scores).groupby(names).max().sort_values(ascending=False).index
        x = best_first[:MOST_OPTIONS].get_indexer(names).astype(float)
        x[x < 0] = np.nan
        name_x(axes, best_first[:MOST_OPTIONS])
        note = shown_note(MOST_OPTIONS, len(best_first), "options, the best ones")
    stopped = np.array([trial.state == "stopped" for trial in trials])
    best = np.array([trial.number for trial in trials]) == view.study.best_trial.number
    y = view.metric.value(scores)
    axes.plot(x[stopped], y[stopped], "x", color=GREY)
    axes.plot(x[~stopped], y[~stopped], "o", color=BLUE, alpha=0.6)
    axes.plot(x[best], y[best], "*", color=ORANGE, markersize=11)
    note += _hide_outliers(axes, scores.tolist(), view.metric)
    title = f"Score by {short_key(key)}"
    if len(view.family_bests) > 1 and key.startswith(f"{FAMILY}."):
        title += f" ({trials[0].family})"
    return Panel(title, svg(axes), note + more)
