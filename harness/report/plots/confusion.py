"""Which classes are taken for which, and each class's precision, recall and F1."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from harness.report.blocks import Panel, heat_map, is_wide, table
from harness.report.subject import Judged, Subject
from harness.report.text import cut

MOST_CLASSES = 30
FEW_CLASSES = 7
CORNER = "actual ↓ predicted →"


def panels(subject: Subject) -> Iterator[Panel]:
    if not (classes := subject.target.classes):
        return
    judged, cutoff = subject.out_of_fold, subject.model.cutoff
    at = "" if cutoff is None else f" At the cutoff {cutoff:.4g}."
    counts = confusion(judged, classes)
    yield _matrix("Confusion matrix: counts", counts, judged.describe() + at)
    yield _matrix("Confusion matrix: shares", counts, "Each row adds up to 100%.", as_shares=True)
    yield _by_class(counts, judged.describe() + at)
    if cutoff is not None:
        plain = replace(judged, predictions=subject.study.kept.out_of_fold(subject.study.winner))
        note = "The same rows, as the model would label them with no threshold set."
        yield _matrix("Confusion matrix: default cutoff", confusion(plain, classes), note)
    if subject.holdout and len(classes) <= FEW_CLASSES:
        held = confusion(subject.holdout, classes)
        yield _matrix("Confusion matrix: holdout", held, subject.holdout.describe() + at)


def confusion(judged: Judged, classes: Sequence[object]) -> pd.DataFrame:
    size, names = len(classes), list(map(str, classes))
    pairs = np.bincount(judged.y * size + judged.predictions.values, minlength=size**2)
    return pd.DataFrame(pairs.reshape(size, size), names, names)


def class_scores(counts: pd.DataFrame) -> pd.DataFrame:
    """Blank where a score is undefined, as precision is for a class that is never predicted."""
    right, actual, predicted = np.diag(counts), counts.sum(axis=1), counts.sum(axis=0)
    scores = {"precision": right / predicted, "recall": right / actual}
    return pd.DataFrame(scores | {"F1": 2 * right / (actual + predicted), "rows": actual})


def _matrix(title: str, counts: pd.DataFrame, note: str, as_shares: bool = False) -> Panel:
    shares = counts.div(counts.sum(axis=1), axis=0)
    mistakes = counts.sum(axis=1) - np.diag(counts)
    shown = counts.index[counts.index.isin(mistakes.nlargest(MOST_CLASSES).index)]
    many = len(shown) > FEW_CLASSES
    values = (shares if as_shares else counts).loc[shown, shown]
    if many:  # hundreds of zeros would hide the mistakes
        values = values.where(values > 0.005)
        note += " Blank cells round to zero."
    write = ("{:.0%}" if many else "{:.1%}") if as_shares else "{:,.0f}"
    body = heat_map(values, shares.loc[shown, shown] ** 0.6, write.format, CORNER)
    note += cut(len(shown), len(counts), "classes, the most missed")
    return Panel(title, body, note, is_wide(values))


def _by_class(counts: pd.DataFrame, note: str) -> Panel:
    scores = class_scores(counts)
    if len(scores) > FEW_CLASSES:
        scores, note = scores.sort_values("F1").head(MOST_CLASSES), note + " Lowest F1 first."
    shares = scores.drop(columns="rows").map("{:.3f}".format, na_action="ignore")
    body = table(shares.assign(rows=scores["rows"]).reset_index(names="class"))
    return Panel("Precision, recall and F1", body, note + cut(len(scores), len(counts), "classes"))
