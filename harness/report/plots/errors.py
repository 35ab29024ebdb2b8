"""What the predictions get wrong: which classes, by how much, and on which rows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from harness.features.media.encoder import file_name
from harness.model.predictions import opinion
from harness.report.blocks import Panel, heat_map, is_wide, table
from harness.report.canvas import BLUE, ORANGE, new_axes, svg
from harness.report.gallery import examples, gallery
from harness.report.sampling import relevance
from harness.report.subject import ScoredRows, Subject
from harness.report.text import cell, exact, shown_note

MOST_CLASSES = 30
FEW_CLASSES = 7
CORNER = "actual ↓ predicted →"


MOST_DOTS = 1500
DOTS = {"marker": "o", "linestyle": "", "markersize": 3, "markeredgewidth": 0, "alpha": 0.4}
ROWS = 10
MOST_COLUMNS = 12


def confusion(view: Subject) -> Iterator[Panel]:
    """Show the confusion matrices, and each class's scores."""
    classes = view.target.classes
    if not classes:
        return
    scored, cutoff = view.out_of_fold, view.model.cutoff
    at = "" if cutoff is None else f" At the cutoff {cutoff:.4g}."
    counts = confusion_counts(scored, classes)
    yield _matrix("Confusion matrix: counts", counts, scored.describe() + at)
    yield _matrix("Confusion matrix: shares", counts, "Each row adds up to 100%.", as_shares=True)
    yield _by_class(counts, scored.describe() + at)
    if cutoff is not None:
        plain = replace(scored, predictions=view.study.store.out_of_fold(view.study.winner))
        note = "The same rows, as the model would label them with no threshold set."
        yield _matrix("Confusion matrix: default cutoff", confusion_counts(plain, classes), note)
    if view.holdout and len(classes) <= FEW_CLASSES:
        held = confusion_counts(view.holdout, classes)
        yield _matrix("Confusion matrix: holdout", held, view.holdout.describe() + at)


def confusion_counts(scored: ScoredRows, classes: Sequence[object]) -> pd.DataFrame:
    """Count the `scored` rows by their actual and predicted `classes`."""
    size, names = len(classes), list(map(str, classes))
    pairs = np.bincount(scored.y * size + scored.predictions.values, minlength=size**2)
    return pd.DataFrame(pairs.reshape(size, size), names, names)


def class_scores(counts: pd.DataFrame) -> pd.DataFrame:
    """Score each class from a confusion matrix's `counts`. An undefined score is blank."""
    right, actual, predicted = np.diag(counts), counts.sum(axis=1), counts.sum(axis=0)
    scores = {"precision": right / predicted, "recall": right / actual}
    return pd.DataFrame(scores | {"F1": 2 * right / (actual + predicted), "rows": actual})


def _matrix(title: str, counts: pd.DataFrame, note: str, as_shares: bool = False) -> Panel:
    mistakes = counts.sum(axis=1) - np.diag(counts)
    shown = counts.index[counts.index.isin(mistakes.nlargest(MOST_CLASSES).index)]
    note += shown_note(len(shown), len(counts), "classes, the most missed")
    if len(shown) < len(counts):  # so that each row still adds up to its class
        rest = counts.drop(columns=shown).sum(axis=1).rename("(other classes)")
        counts = pd.concat([counts[shown], rest], axis=1).loc[shown]
    shares, many = counts.div(counts.sum(axis=1), axis=0), len(shown) > FEW_CLASSES
    values = shares if as_shares else counts
    if many:  # hundreds of zeros would hide the mistakes
        values = values.where(values > 0.005)
        note += " Blank cells round to zero."
    write = ("{:.0%}" if many else "{:.1%}") if as_shares else "{:,.0f}"
    body = heat_map(values, shares**0.6, write.format, CORNER)
    return Panel(title, body, note, is_wide(values))


def _by_class(counts: pd.DataFrame, note: str) -> Panel:
    scores = class_scores(counts)
    if len(scores) > FEW_CLASSES:
        scores, note = scores.sort_values("F1").head(MOST_CLASSES), note + " Lowest F1 first."
    shares = scores.drop(columns="rows").map("{:.3f}".format, na_action="ignore")
    body = table(shares.assign(rows=scores["rows"]).reset_index(names="class"))
    return Panel(
        "Precision, recall and F1", body, note + shown_note(len(scores), len(counts), "classes")
    )


def residuals(view: Subject) -> Iterator[Panel]:
    """Plot a numeric target's predicted against its actual values, and the errors."""
    if view.target.classes:
        return
    whole = view.out_of_fold
    scored = view.sample_of(whole, MOST_DOTS)
    actual, predicted, note = scored.y, scored.predictions.values, whole.describe(MOST_DOTS)

    axes = new_axes(f"actual {view.target.name}", "predicted")
    axes.plot(actual, predicted, color=BLUE, **DOTS)  # type: ignore[arg-type]
    ends = actual.min(), actual.max()
    axes.plot(ends, ends, color=ORANGE, linewidth=1)
    yield Panel("Predicted against actual", svg(axes), f"{note} Perfect ones lie on the line.")

    axes = new_axes("predicted", "actual - predicted")
    axes.plot(predicted, actual - predicted, color=BLUE, **DOTS)  # type: ignore[arg-type]
    axes.axhline(0, color=ORANGE, linewidth=1)
    yield Panel("Residuals", svg(axes), f"{note} A bend or a funnel is a pattern left unlearnt.")

    errors = whole.y - whole.predictions.values
    counts, edges = np.histogram(errors.clip(*np.quantile(errors, [0.005, 0.995])), bins=40)
    axes = new_axes("actual - predicted", "rows")
    axes.stairs(counts, edges, fill=True, color=BLUE)
    half, most = map(cell, np.quantile(np.abs(errors), [0.5, 0.9]))
    note = (
        f"{whole.describe()} Half are within {half} of the truth, and nine in ten within {most}. "
        "The end bars include the outermost 1%."
    )
    yield Panel("Size of the residuals", svg(axes), note)


def worst_rows(view: Subject) -> Iterator[Panel]:
    """Tabulate the worst predictions: often wrong labels, or a sign of a missing feature."""
    problem, worst = view.problem, _worst_predictions(view)
    if worst.empty:
        return
    X = problem.X.iloc[worst.index]
    if X.shape[1] > MOST_COLUMNS:
        X = X[relevance(problem).index[:MOST_COLUMNS]]
    labels = pd.DataFrame({"row": X.index + 1}, X.index)
    if problem.row_labels is not None:
        labels = problem.row_labels.loc[X.index]
    worst = worst.set_axis(X.index).assign(actual=worst["actual"].map(exact).to_numpy())
    cells = pd.concat([labels.map(exact), worst, X.map(file_name).map(exact)], axis="columns")
    note = "Out of fold. Rows are counted from 1, without the header and any empty rows."
    if labels.columns[0] == "line":
        note = "Out of fold. Lines are numbered as a text editor or a spreadsheet shows them."
    note += shown_note(X.shape[1], problem.X.shape[1], "columns, those most related to the target")
    yield Panel("Worst-predicted rows", table(cells), note, wide=True)


def files(view: Subject) -> Iterator[Panel]:
    """Show the pictures and recordings that were predicted worst, then some of each class."""
    problem = view.problem
    for name in problem.schema.files:
        worst = _worst_predictions(view)
        cards = [
            (file, [f"is {cell(actual)}", f"predicted {cell(predicted)}"])
            for file, actual, predicted in zip(
                problem.X[name].iloc[worst.index], worst["actual"], worst["predicted"], strict=True
            )
            if pd.notna(file)
        ]
        if cards:
            body = gallery(problem.schema.kinds[name], [("", cards)])
            yield Panel(f"Worst mistakes on {name}", body, "Out of fold, worst first.", wide=True)
    yield from examples(problem)


def _worst_predictions(view: Subject) -> pd.DataFrame:
    """Tabulate the worst predictions, indexed by position in the problem."""
    scored, target = view.out_of_fold, view.target
    predictions, y, extra = scored.predictions, scored.y, {}
    if not target.classes:
        extra["actual - predicted"] = y - predictions.values
        badness = np.abs(predictions.values - y)
    elif predictions.probabilities is None and np.ndim(predictions.margins) == 1:  # type: ignore[arg-type]
        badness = np.abs(predictions.evidence)
    else:
        on_truth = opinion(predictions, target)[np.arange(len(y)), y]
        extra = {} if predictions.probabilities is None else {"p(actual)": on_truth}
        badness = 1 - on_truth
    wrong = np.flatnonzero(predictions.values != y)
    order = wrong[np.argsort(-badness[wrong], kind="stable")]
    order = order[~pd.Index(scored.rows[order]).duplicated()][:ROWS]  # repeated folds repeat rows
    labels = {
        "actual": target.decode(y[order]),
        "predicted": target.decode(predictions.values[order]),
    }
    return pd.DataFrame(labels | {name: v[order] for name, v in extra.items()}, scored.rows[order])
