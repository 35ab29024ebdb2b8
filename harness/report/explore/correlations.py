"""Rank correlations among the numeric features and the target."""

from collections.abc import Iterator

from harness.report.blocks import Panel, correlation_map, is_wide
from harness.report.explore.view import View

MOST_COLUMNS = 24


def panels(view: View) -> Iterator[Panel]:
    rows, target = view.rows(), view.problem.target
    X = view.numbers(rows, MOST_COLUMNS)
    note = "Spearman's rank correlation." + view.chosen(X.shape[1]) + view.sampled(rows)
    if target.task != "multiclass":
        name = f"{target.name} = {target.classes[1]}" if target.classes else target.name
        X.insert(0, name, view.problem.y[rows], allow_duplicates=True)
    if X.shape[1] > 1:
        matrix = X.corr("spearman")
        yield Panel("Correlations", correlation_map(matrix), note, is_wide(matrix))
