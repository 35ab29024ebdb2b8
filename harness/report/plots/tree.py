"""The top of the best decision tree, from left to right so that long names fit."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.tree import BaseDecisionTree

from harness.model.predictors import Fitted
from harness.report.blocks import Panel, macro
from harness.report.canvas import BLUE, COLOURS
from harness.report.subject import Subject, label
from harness.report.text import cell, shorten, shown_note

MOST_LEVELS = 4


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
    body = macro("tree", _node(view, fitted, 0, MOST_LEVELS))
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
