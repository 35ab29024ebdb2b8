"""The parts of the table in which the winner does worst."""

from collections.abc import Iterator

import numpy as np

from harness.report.blocks import Panel, table
from harness.report.evaluation import SEGMENTS_NOTE, segment_table
from harness.report.subject import Subject
from harness.stats.segments import FEWEST_ROWS, score_segments, segment

MOST_COLUMNS, MOST_SEGMENTS, MOST_ROWS, MOST_SHOWN = 8, 6, 20_000, 8


def weakest_segments(view: Subject) -> Iterator[Panel]:
    """Show the lowest scores by label, period or quartile of the columns that matter most."""
    problem, profile = view.problem, view.model.profile
    kinds = problem.schema.kinds
    names = [name for name in problem.X if kinds[name] in ("numeric", "category", "date")]
    if profile:
        names.sort(key=lambda name: -profile.columns[name].reliance)
    scored = view.sample_of(view.out_of_fold, MOST_ROWS)
    rows, first = np.unique(scored.rows, return_index=True)  # repeated folds score a row again
    columns = {
        name: segment(problem.X[name].iloc[rows], MOST_SEGMENTS, MOST_SEGMENTS)
        for name in names[:MOST_COLUMNS]
    }
    found = score_segments(problem, rows, scored.predictions.take(first), columns)
    judged = [one for one in found if one.high is not None and FEWEST_ROWS <= one.rows < len(rows)]
    if judged:
        weakest = sorted(judged, key=lambda one: (not one.worse, one.score))[:MOST_SHOWN]
        note = f"Of {len(judged)} segments in {len(rows):,} out-of-fold rows. {SEGMENTS_NOTE}"
        yield Panel("Weakest segments", table(segment_table(weakest, view.metric)), note, wide=True)
