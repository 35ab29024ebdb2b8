"""The target: its class balance, or its distribution."""

from collections.abc import Iterator

import seaborn as sns

from harness.report.blocks import Panel, bars
from harness.report.canvas import new_axes, svg
from harness.report.explore.view import View
from harness.report.text import cell, cut

MOST_CLASSES = 30


def panels(view: View) -> Iterator[Panel]:
    values = view.target(view.problem.train)
    if view.problem.target.classes:
        counts = values.value_counts()
        shown = counts.head(MOST_CLASSES)
        labels = [f"{count:,} ({count / len(values):.1%})" for count in shown]
        note = cut(len(shown), len(counts), "classes, the commonest")
        yield Panel(f"Class balance of {values.name}", bars(shown, labels), note)
    else:
        axes = new_axes(str(values.name), "rows")
        sns.histplot(x=values.to_numpy(), bins=40, ax=axes, linewidth=0)
        figures = values.agg(["min", "median", "mean", "max", "skew"])
        note = ", ".join(f"{name} {cell(value)}" for name, value in figures.items())
        yield Panel(f"Distribution of {values.name}", svg(axes), note)
