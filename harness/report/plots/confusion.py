"""Which classes are taken for which, and each class's precision, recall and F1."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from harness.report.blocks import Panel, heat_map, is_wide, table
from harness.report.subject import ScoredRows, Subject
from harness.report.text import shown_note

MOST_CLASSES = 30
FEW_CLASSES = 7
CORNER = "actual ↓ predicted →"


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
        plain = replace(scored, predictions=view.study.kept.out_of_fold(view.study.winner))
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
