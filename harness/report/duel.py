"""A duel as one picture: best score so far by fits and by seconds, then the holdout."""

import io

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from harness.report.canvas import COLOURS, style
from harness.stats.duel import Duel, SearchRun
from harness.stats.verdict import MetricDisplay

POINTS = 300
SETTLED = 0.3  # of the budget; the scores before it would squash the rest


def duel_png(duel: Duel) -> bytes:
    """Render a `duel` as a PNG."""
    file, metric = io.BytesIO(), MetricDisplay(duel.metric)
    with style():
        figure = Figure((11, 3.9), dpi=120)
        figure.subplots_adjust(left=0.07, right=0.99, bottom=0.13, top=0.85, wspace=0.28)
        by_fits, by_seconds, on_holdout = figure.subplots(1, 3, width_ratios=(3, 3, 2))
        names = list(dict.fromkeys(bout.searcher for bout in duel.bouts))
        for place, (name, colour) in enumerate(zip(names, COLOURS, strict=False)):
            bouts = [bout for bout in duel.bouts if bout.searcher == name]
            _band(by_fits, bouts, np.array([bout.fits for bout in bouts]), colour, metric)
            _band(by_seconds, bouts, np.array([bout.seconds for bout in bouts]), colour, metric)
            holdout = next(s.holdout for s in duel.standings if s.searcher == name)
            if holdout:
                spread = place + np.linspace(-0.2, 0.2, len(bouts))
                scores = np.array([bout.holdout for bout in bouts])
                on_holdout.plot(spread, metric.value(scores), "o", color=colour)
                limits = metric.value(np.array([holdout.low, holdout.high], dtype=float))
                on_holdout.plot([place, place], limits, color=colour, linewidth=9, alpha=0.2)
        window = sorted(metric.value(np.array(_window(duel))))
        for axes, cost in ((by_fits, "fits"), (by_seconds, "seconds of fitting and predicting")):
            axes.set(xlabel=cost, ylabel="best CV score so far", ylim=window)
            axes.set_xlim(left=0)
        by_fits.legend(loc="upper right" if metric.is_error else "lower right")
        on_holdout.set_xticks(range(len(names)), names)
        on_holdout.set(xlim=(-0.5, len(names) - 0.5), ylabel="holdout score")
        on_holdout.set_visible(duel.standings[0].holdout is not None)
        figure.suptitle(
            f"{metric.name}: median and range over {len(duel.bouts) // len(names)} seeds.\n"
            "On the holdout, a dot is a seed's winner and a bar is the 95% interval of their mean."
        )
        figure.savefig(file, format="png")
    return file.getvalue()


def _band(
    axes: Axes, bouts: list[SearchRun], costs: np.ndarray, colour: str, metric: MetricDisplay
) -> None:
    x = np.linspace(costs[:, 0].max(), costs[:, -1].max(), POINTS)
    reached = [
        np.array(bout.best)[np.searchsorted(cost, x, "right") - 1]
        for bout, cost in zip(bouts, costs, strict=True)
    ]
    low, middle, high = np.percentile(metric.value(np.array(reached)), [0, 50, 100], axis=0)
    axes.step(x, middle, where="post", color=colour, label=bouts[0].searcher)
    axes.fill_between(x, low, high, step="post", color=colour, alpha=0.15, linewidth=0)


def _window(duel: Duel) -> tuple[float, float]:
    scores = np.array([bout.best for bout in duel.bouts])
    settled = np.nanpercentile(scores[:, int(SETTLED * scores.shape[1])], 20)
    low, high = np.fmin(settled, scores[:, -1].min()), scores[:, -1].max()
    margin = 0.08 * (high - low) or 0.01
    return low - margin, high + margin
