"""How each feature goes with the target, and how the numeric ones go together."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from markupsafe import Markup
from scipy import stats

from harness.report.blocks import Panel, correlation_map, is_wide, macro
from harness.report.canvas import COLOURS_AND_GREY, legend, name_x, new_axes, round_ticks, svg
from harness.report.explore.view import View, grouped
from harness.report.sampling import FEWEST_ROWS
from harness.report.text import shorten, shown_note
from harness.stats.intervals import wilson

MOST_FEATURES, MOST_SPLIT = 24, 6
RANGES, LEVELS, SPLIT_LEVELS, CLASSES = 6, 10, 3, 4
Z = 1.96


MOST_COLUMNS = 24
PAIR_COLUMNS = 5
PAIR_ROWS = 1000


def relations(view: View) -> Iterator[Panel]:
    """Plot the target's mean by each feature, then again split by a second feature."""
    rows, names = view.rows(), view.features("numeric", "category", "date", "time", "text")
    outcomes, y_label = _outcomes(view, rows)

    def feature(name: str) -> pd.Series:
        column = view.problem.X[name].iloc[rows].reset_index(drop=True)
        if view.problem.schema.kinds[name] == "text":
            return column.str.len().astype(float).rename(f"length of {name}")
        return column

    def levels(name: str) -> pd.Series:
        column = feature(name)
        few = column.dtype.kind not in "fiuM" or column.nunique() <= LEVELS
        return grouped(column, LEVELS if few else RANGES)

    names.sort(key=lambda name: view.problem.schema.kinds[name] == "text")  # only its length shows
    note = "Bars are 95% intervals that take rows as independent. Strongest features first."
    note += shown_note(MOST_FEATURES, len(names), "features") + view.sampled(rows)
    note += shown_note(CLASSES, len(view.problem.target.classes), "classes, the commonest")
    for place, name in enumerate(names[:MOST_FEATURES]):
        x = levels(name)
        lines = {label: means(values, x) for label, values in outcomes.items()}
        yield _panel(str(x.name), x, y_label, lines, note if place == 0 else "")

    by = view.by or _splitter(view, rows)
    if by:
        label, values = next(iter(outcomes.items()))
        sides = grouped(feature(by), LEVELS // 2 if feature(by).nunique() <= 5 else SPLIT_LEVELS)
        for name in [name for name in names if name != by][:MOST_SPLIT]:
            x, only = levels(name), y_label if len(outcomes) == 1 else f"share of {label}"
            lines = {side: means(values[sides == side], x) for side in sides.cat.categories}
            yield _panel(f"{x.name}, split by {by}", x, only, lines)


def means(values: pd.Series, groups: pd.Series) -> pd.DataFrame:
    """Average `values` by `groups`, with 95% limits: Wilson's for a share, else Student's."""
    table = values.groupby(groups, observed=False).agg(["mean", "sem", "count"])
    mean, count = table["mean"], table["count"]
    half = table["sem"] * stats.t.ppf(0.975, count - 1)
    low, high = wilson(mean, Z**2 / count) if values.dtype == bool else (mean - half, mean + half)
    return table[["mean", "count"]].assign(low=low, high=high)


def _outcomes(view: View, rows: np.ndarray) -> tuple[dict[str, pd.Series], str]:
    """Return what is averaged for each line, and the axis's label."""
    target, values = view.problem.target, view.target(rows)
    if not target.classes:
        return {"": values}, f"mean {target.name}"
    if target.task == "binary":
        return {"": values == target.classes[1]}, f"share with {target.name} = {target.classes[1]}"
    common = values.value_counts().index[:CLASSES]
    return {str(label): values == label for label in common}, "share of each class"


def _splitter(view: View, rows: np.ndarray) -> str | None:
    """Choose the strongest feature that has few values, or else the strongest."""
    names = view.features("numeric", "category", "date", "time")[:MOST_FEATURES]
    few = (name for name in names if 2 <= view.problem.X[name].iloc[rows].nunique() <= SPLIT_LEVELS)
    return next(few, names[0] if names else None)


def _panel(
    title: str, x: pd.Series, y_label: str, lines: dict[str, pd.DataFrame], note: str = ""
) -> Panel:
    axes, handles = new_axes(str(x.name), y_label, height=3.3), []
    shifts = (np.arange(len(lines)) - (len(lines) - 1) / 2) * 0.1
    for shift, line in zip(shifts, lines.values(), strict=True):
        reach = (line[["low", "high"]].sub(line["mean"], axis=0)).abs().T
        handles.append(axes.errorbar(np.arange(len(line)) + shift, line["mean"], reach, fmt="o"))
    every = pd.concat(lines.values())
    sure = every[every["count"] >= FEWEST_ROWS]  # a tiny group's interval would flatten the rest
    low, high = pd.concat([every["mean"], sure["low"], sure["high"]]).agg(["min", "max"])
    if low < high:
        axes.set_ylim(low - (high - low) / 15, high + (high - low) / 15)
    name_x(axes, list(x.cat.categories))
    if len(lines) > 1:
        legend(axes, handles, list(lines))
    return Panel(shorten(title, 100), svg(axes), note)


def correlations(view: View) -> Iterator[Panel]:
    """Show the rank correlations among the numeric features and the target."""
    rows, target = view.rows(), view.problem.target
    X = view.numbers(rows, MOST_COLUMNS)
    note = "Spearman's rank correlation." + view.chosen(X.shape[1]) + view.sampled(rows)
    if target.task != "multiclass":
        name = f"{target.name} = {target.classes[1]}" if target.classes else target.name
        X.insert(0, name, view.problem.y[rows], allow_duplicates=True)
    if X.shape[1] > 1:
        matrix = X.corr("spearman")
        yield Panel("Correlations", correlation_map(matrix), note, is_wide(matrix))


def pair_plot(view: View) -> Iterator[Panel]:
    """Plot the strongest numeric features in pairs, as separate pictures that a page can wrap."""
    rows = view.rows(PAIR_ROWS)
    X, groups = view.numbers(rows, PAIR_COLUMNS), view.groups(rows)
    if X.shape[1] < 2:
        return
    grid = [[_pair(X[x], X[y], groups) for x in X.columns[: row + 1]] for row, y in enumerate(X)]
    body = macro("pair_grid", zip(groups.cat.categories, COLOURS_AND_GREY, strict=False), grid)
    note = f"Coloured by {groups.name}." + view.chosen(X.shape[1]) + view.sampled(rows)
    yield Panel("Pair plot", body, note, wide=True)


def _pair(x: pd.Series, y: pd.Series, groups: pd.Series) -> Markup:
    """Plot `y` against `x`, or a column's histogram if they are the same."""
    same = x.name == y.name
    axes = new_axes(shorten(x.name, 20), "rows" if same else shorten(y.name, 20), 2.4, 2)
    round_ticks(axes, 3)
    if same:
        parts = [x[groups == name].dropna() for name in groups.cat.categories]
        axes.hist(parts, 20, stacked=True, histtype="stepfilled")
    else:
        colours = [COLOURS_AND_GREY[code] for code in groups.cat.codes]
        axes.scatter(x, y, 7, colours, linewidths=0, alpha=0.6, rasterized=True)
    return svg(axes)
