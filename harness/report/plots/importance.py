"""What the model uses: its columns' importance, its decision regions, and the top of its tree."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import ListedColormap
from sklearn.compose import TransformedTargetRegressor
from sklearn.decomposition import PCA
from sklearn.tree import BaseDecisionTree

from harness.model.adapters import adapt
from harness.model.predictions import Fitted
from harness.report.blocks import Drawing, Panel, bars, macro
from harness.report.canvas import BLUE, COLOURS, COLOURS_AND_GREY, legend, new_axes, svg
from harness.report.sampling import relevance, sample_rows
from harness.report.subject import Subject, label
from harness.report.text import cell, shorten, shown_note

FEWEST_ROWS, ENOUGH_ROWS, MOST_ROWS = 80, 200, 2000
FEWEST_COLUMNS, MOST_COLUMNS, MOST_BARS = 12, 100, 15
MOST_REPEATS, MOST_SCORES = 5, 60
MOST_CELLS = 20_000_000


MOST_PLANE_COLUMNS = 100
MOST_DOTS = 600
FEWEST_STEPS, MOST_STEPS = 20, 80
CODE_VALUES = 12  # a column with no more values than this may hold codes


MOST_LEVELS = 4


def permutation_importance(view: Subject) -> Iterator[Panel]:
    """Show how much score is lost when each of the user's columns is shuffled."""
    problem, (kind, unseen) = view.problem, view.unseen
    width = problem.X.shape[1]
    affordable = view.affordable_rows(FEWEST_ROWS * (min(width, FEWEST_COLUMNS) + 1))
    count, row_count, repeats = plan(min(affordable, MOST_CELLS // width), width, len(unseen))
    columns = list(problem.X.columns if count == width else relevance(problem).index[:count])
    rows = sample_rows(problem, unseen, row_count)
    lost = losses(view, rows, columns, repeats).mean().sort_values(ascending=False)

    change = "Rise" if view.metric.is_error else "Fall"
    note = f"{change} in {view.metric.name} when a column is shuffled, on {len(rows):,} "
    note += f"of the {len(unseen):,} {kind}" if len(rows) < len(unseen) else kind
    note += f"; mean of {repeats} shuffles." if repeats > 1 else "."
    if kind == "training rows":
        note += " The model has seen these, which flatters columns that it overfits."
    if count < width:
        note += f" Tried: the {count} of {width:,} columns most related to the target."
    note += shown_note(MOST_BARS, count, "columns") + view.members_note
    yield Panel("Permutation importance", bars(lost.head(MOST_BARS)), note)


def plan(affordable: int, width: int, rows: int) -> tuple[int, int, int]:
    """Share `affordable` predictions out among `width` columns, `rows` and repeats.

    Enough rows come first, then columns, then more rows, then repeats.
    """
    columns = max(FEWEST_COLUMNS, affordable // min(rows, ENOUGH_ROWS) - 1)
    columns = min(columns, width, MOST_COLUMNS)
    rows = min(rows, MOST_ROWS, max(FEWEST_ROWS, affordable // (columns + 1)))
    repeats = min((affordable // rows - 1) // columns, MOST_SCORES // columns, MOST_REPEATS)
    return columns, rows, max(1, repeats)


def losses(view: Subject, rows: np.ndarray, columns: list[str], repeats: int) -> pd.DataFrame:
    """Measure the score lost on `rows` when each of `columns` is shuffled, `repeats` times.

    Scikit-learn's function predicts once for each column and repeat. One call for all of them is
    many times cheaper, as a pipeline's cost lies mostly in the call.
    """
    problem, size = view.problem, len(rows)
    generator, copies = np.random.default_rng(problem.seed), 1 + len(columns) * repeats
    X = problem.X.iloc[np.tile(rows, copies)].reset_index(drop=True)  # the first copy stays whole
    for place, name in enumerate(columns):
        order = np.arange(len(X)).reshape(copies, size)
        own = slice(1 + place * repeats, 1 + (place + 1) * repeats)
        order[own] = generator.permuted(order[own], axis=1)
        X[name] = X[name].array.take(order.ravel())
    answers = view.predict(X)
    parts = (answers.take(slice(start, start + size)) for start in range(0, len(X), size))
    whole, *shuffled = (problem.score(rows, part) for part in parts)
    return pd.DataFrame(whole - np.reshape(shuffled, (len(columns), repeats)).T, columns=columns)


def own_importance(view: Subject) -> Iterator[Panel]:
    """Show the importances or coefficients that the model keeps itself."""
    for trial, fitted in view.members:
        found = _importances(fitted.estimator)
        if found:
            values, note = found
            weights = pd.Series(values, fitted.transformer.get_feature_names_out())
            top = weights.sort_values(key=abs, ascending=False).head(MOST_BARS)
            note += shown_note(MOST_BARS, len(weights), "features") + view.members_note
            yield Panel(f"Own importance of {label(trial)}", bars(top), note)
            return


def _importances(estimator: Any) -> tuple[np.ndarray, str] | None:
    adapter = adapt(estimator)
    shares, rows = adapter.importances(), adapter.coefficients()
    if shares is not None:
        return shares, "As the model counts it, on its training rows, by encoded feature."
    if rows is None:
        return None
    if len(rows) == 1:
        return rows[0], "Coefficients of the encoded features; orange ones are negative."
    return np.abs(rows).mean(axis=0), "Mean size of each encoded feature's coefficients."


def decision_regions(view: Subject) -> Iterator[Panel]:
    """Plot the predicted class behind the training rows."""
    problem, classes = view.problem, view.target.classes
    numeric = set(problem.context.kinds.values()) == {"numeric"}
    few = (
        0 < len(classes) <= len(COLOURS_AND_GREY) and 2 <= problem.X.shape[1] <= MOST_PLANE_COLUMNS
    )
    if not (numeric and few):
        return
    steps = min(MOST_STEPS, int((view.affordable_rows(FEWEST_STEPS**2) / 2) ** 0.5))
    rows = sample_rows(problem, problem.train, MOST_DOTS)
    X = problem.X.iloc[rows]
    centre, spread = X.mean().fillna(0), X.std().replace(0, 1).fillna(1)
    plane = PCA(2, svd_solver="full")
    dots = plane.fit_transform(((X - centre) / spread).fillna(0).to_numpy())
    x, y = np.linspace(dots.min(axis=0), dots.max(axis=0), max(steps, FEWEST_STEPS)).T
    points = plane.inverse_transform(np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2))
    grid = pd.DataFrame(points, columns=X.columns) * spread + centre
    regions = view.predict(grid.apply(lambda column: _possible(column, X[column.name]))).values

    shares = plane.explained_variance_ratio_
    axes = new_axes(f"component 1 ({shares[0]:.0%})", f"component 2 ({shares[1]:.0%})")
    axes.imshow(
        regions.reshape(len(y), len(x)),
        ListedColormap(COLOURS_AND_GREY),
        extent=(x[0], x[-1], y[0], y[-1]),
        origin="lower",
        aspect="auto",
        interpolation="none",
        alpha=0.22,
        vmin=-0.5,
        vmax=len(COLOURS_AND_GREY) - 0.5,
    )
    axes.grid(False)
    handles = [
        axes.plot(*dots[problem.y[rows] == position].T, "o", markersize=3, markeredgewidth=0)[0]
        for position in range(len(classes))
    ]
    legend(axes, handles, classes, ncols=1 + len(classes) // 4, loc="upper right", columnspacing=0)
    note = (
        f"Colour behind {len(rows):,} training rows is the predicted class on this plane. Rows lie "
        "off the plane, so a dot on another colour need not be a mistake."
    )
    yield Panel("Decision regions", svg(axes), note + view.members_note)


def _possible(values: pd.Series, seen: pd.Series) -> pd.Series:
    """Move values into the column's range, and onto its codes, as steps may refuse others."""
    known = seen.dropna().unique()
    if not 0 < len(known) <= CODE_VALUES:
        return values.clip(seen.min(), seen.max())
    return pd.Series(known[np.abs(values.to_numpy()[:, None] - known).argmin(axis=1)])


@dataclass(frozen=True)
class Node:
    question: str
    summary: str
    colour: str
    branches: tuple["Node", ...]  # for yes, then for no


def tree(view: Subject) -> Iterator[Panel]:
    """Show the top levels of the best decision tree."""
    found = view.best_model(lambda estimator: isinstance(estimator, BaseDecisionTree))
    if not found or not hasattr(_tree_of(found[1]), "tree_"):
        return
    trial, fitted = found
    note = "Each box gives the prediction for the training rows that reach it."
    note += shown_note(MOST_LEVELS, _tree_of(fitted).get_depth(), "levels") + view.members_note
    root = _node(view, fitted, 0, MOST_LEVELS)
    body = Drawing.of(macro("tree", root), "tree", root)
    yield Panel(f"The tree of {label(trial)}", body, note, wide=True)


def _tree_of(fitted: Fitted) -> Any:
    return getattr(fitted.estimator, "regressor_", fitted.estimator)


def _node(view: Subject, fitted: Fitted, index: int, levels: int) -> Node:
    tree, target = _tree_of(fitted).tree_, view.target
    value, rows = tree.value[index, 0], f"{tree.n_node_samples[index]:,}"
    if target.classes:
        position = int(fitted.estimator.classes_[value.argmax()])
        summary = f"class {shorten(target.classes[position], 24)}: {value.max():.0%} of {rows}"
        colour = COLOURS[position % len(COLOURS)]
    else:
        if isinstance(fitted.estimator, TransformedTargetRegressor):
            value = fitted.estimator.transformer_.inverse_transform([value])[0]
        summary, colour = f"{cell(target.from_fitting(value)[0])} from {rows} rows", BLUE
    sides = tree.children_left[index], tree.children_right[index]
    is_leaf = sides[0] < 0
    if is_leaf or not levels:
        return Node("", summary if is_leaf else f"{summary} …", colour, ())
    name = shorten(fitted.transformer.get_feature_names_out()[tree.feature[index]], 50)
    threshold = tree.threshold[index]
    question = f"{name} is known" if np.isinf(threshold) else f"{name} ≤ {cell(threshold)}"
    branches = tuple(_node(view, fitted, side, levels - 1) for side in sides)
    return Node(question, summary, colour, branches)
