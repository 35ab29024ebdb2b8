"""Score against each searched parameter."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from harness.evaluation.candidate import short_key
from harness.evaluation.trial import Trial, ranked
from harness.report.blocks import Panel
from harness.report.canvas import BLUE, GREY, ORANGE, log_x, name_x, new_axes, svg, whole_numbers
from harness.report.plots.progress import focus
from harness.report.subject import Subject
from harness.report.text import cut
from harness.settings.secrets import redact
from harness.space.space import FAMILY

MOST_PARAMETERS = 10
MOST_OPTIONS = 12


def panels(subject: Subject) -> Iterator[Panel]:
    study = subject.study
    scored = [trial for trial in study.trials if trial.state != "failed"]
    # The better trials' parameters come first.
    keys = dict.fromkeys(key for t in (*ranked(scored), *scored) for key in t.candidate.params)
    having = {key: [trial for trial in scored if key in trial.candidate.params] for key in keys}
    varied = [key for key in keys if len({str(t.candidate.params[key]) for t in having[key]}) > 1]
    if len(subject.leaders) > 1:  # two or three points say nothing
        varied = [key for key in varied if key == FAMILY or len(having[key]) > 3]
    for place, key in enumerate(varied[:MOST_PARAMETERS], 1):
        more = cut(MOST_PARAMETERS, len(varied), "parameters") if place == MOST_PARAMETERS else ""
        yield _panel(subject, key, having[key], more)


def _panel(subject: Subject, key: str, trials: list[Trial], more: str) -> Panel:
    values = [trial.candidate.params[key] for trial in trials]
    scores, note = np.array([trial.score for trial in trials]), ""
    axes = new_axes(short_key(key), subject.metric)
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
        note = cut(MOST_OPTIONS, len(best_first), "options, the best ones")
    stopped = np.array([trial.state == "stopped" for trial in trials])
    best = np.array([trial.number for trial in trials]) == subject.study.best_trial.number
    axes.plot(x[stopped], scores[stopped], "x", color=GREY)
    axes.plot(x[~stopped], scores[~stopped], "o", color=BLUE, alpha=0.6)
    axes.plot(x[best], scores[best], "*", color=ORANGE, markersize=11)
    note += focus(axes, scores.tolist())
    title = f"Score by {short_key(key)}"
    if len(subject.leaders) > 1 and key.startswith(f"{FAMILY}."):
        title += f" ({trials[0].family})"
    return Panel(title, svg(axes), note + more)
