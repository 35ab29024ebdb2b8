"""The rows that were predicted worst: often wrong labels, or a sign of a missing feature."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from harness.model.predictors import opinion
from harness.report.blocks import Panel, table
from harness.report.sampling import relevance
from harness.report.subject import Subject
from harness.report.text import cut

ROWS = 10
MOST_COLUMNS = 12


def panels(subject: Subject) -> Iterator[Panel]:
    problem, worst = subject.problem, worst_predictions(subject)
    if worst.empty:
        return
    X = problem.X.iloc[worst.index]
    if X.shape[1] > MOST_COLUMNS:
        X = X[relevance(problem).index[:MOST_COLUMNS]]
    shown = pd.concat([worst.set_axis(X.index), X], axis="columns")
    shown.insert(0, "row", X.index + 1, allow_duplicates=True)
    note = "Out of fold. Rows are counted from 1, below the table's header."
    note += cut(X.shape[1], problem.X.shape[1], "columns, those most related to the target")
    yield Panel("Worst-predicted rows", table(shown), note, wide=True)


def worst_predictions(subject: Subject) -> pd.DataFrame:
    """Indexed by position in the problem."""
    judged, target = subject.out_of_fold, subject.target
    kept, y, extra = judged.predictions, judged.y, {}
    if not target.classes:
        extra["error"] = kept.values - y
        badness = np.abs(kept.values - y)
    elif kept.probabilities is None and kept.margins is not None and kept.margins.ndim == 1:
        badness = np.abs(kept.margins)
    else:
        on_truth = opinion(kept, target)[np.arange(len(y)), y]
        extra = {} if kept.probabilities is None else {"p(actual)": on_truth}
        badness = 1 - on_truth
    wrong = np.flatnonzero(kept.values != y)
    order = wrong[np.argsort(-badness[wrong], kind="stable")]
    order = order[~pd.Index(judged.rows[order]).duplicated()][:ROWS]  # repeated folds repeat rows
    labels = {"actual": target.decode(y[order]), "predicted": target.decode(kept.values[order])}
    return pd.DataFrame(labels | {name: v[order] for name, v in extra.items()}, judged.rows[order])
