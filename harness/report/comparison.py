"""The page of a Comparison."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from harness.report.blocks import Panel, table
from harness.report.canvas import BLUE, GREY, ORANGE, legend, name_x, new_axes, svg
from harness.report.page import Headline, Page
from harness.report.text import shorten, shown_note
from harness.report.wording import aligned, shown
from harness.settings.secrets import redact
from harness.stats.ranking import Comparison
from harness.stats.verdict import Interval, MetricDisplay, p_text

MOST_DRAWN = 10
MOST_FOLDS = 50


def comparison_page(comparison: Comparison) -> str:
    """Render a `comparison` as a page."""
    verdict, *remarks = redact(comparison.remarks) or [""]
    metric, rows = MetricDisplay(comparison.metric), f"{comparison.rows:,} rows of the folds"
    if any(pair.holdout for pair in comparison.differences):
        rows += f" and {comparison.holdout_rows:,} holdout rows"
    subtitle = f"Scored on the same {rows}. Scores are {metric}."
    headlines = [
        Headline(shorten(entry.name, 40), metric.text(entry.score), "CV score")
        for entry in comparison.entries[:6]
    ]
    contents = {"Scores": (ranking, scores_by_fold, lead), "Differences": (pairs,)}
    page = Page("Comparison", subtitle, verdict, headlines, remarks)
    return page.draw(contents, comparison).html()


def ranking(comparison: Comparison) -> Iterator[Panel]:
    """Tabulate the entries, best first."""
    text = MetricDisplay(comparison.metric).text
    rows = [
        {
            "name": entry.name,
            "CV": text(entry.score),
            "corrected estimate": entry.estimate and text(entry.estimate),
            "holdout": entry.holdout and text(entry.holdout),
            "model": redact(entry.model),
        }
        for entry in comparison.entries
    ]
    yield Panel("Ranking", table(pd.DataFrame(rows).dropna(axis=1, how="all"), 0), wide=True)


def pairs(comparison: Comparison) -> Iterator[Panel]:
    """Tabulate the difference between every two entries."""
    rows = [
        {
            "pair": f"{pair.one} over {pair.other}",
            "verdict": pair.verdict,
            "CV": pair.cv.describe(signed=True),
            "p": p_text(pair.p_value),
            "holdout": pair.holdout and pair.holdout.describe(signed=True),
            "why": pair.reason,
        }
        for pair in comparison.differences
    ]
    note = (
        "A positive lead favours the first of a pair. p is from the corrected resampled t-test "
        "over the folds, adjusted for the number of pairs."
    )
    yield Panel("Every pair", table(pd.DataFrame(rows).dropna(axis=1, how="all")), note, wide=True)


def scores_by_fold(comparison: Comparison) -> Iterator[Panel]:
    """Plot each entry's score on each fold."""
    entries = comparison.entries[:MOST_DRAWN]
    metric = MetricDisplay(comparison.metric)
    scores = metric.value(np.array([entry.folds[:MOST_FOLDS] for entry in entries]))
    axes = new_axes("", metric.name)
    axes.plot(scores, "o-", color=GREY, linewidth=0.8, markersize=3)
    axes.plot([metric.value(entry.score) for entry in entries], "D", color=BLUE, markersize=7)
    name_x(axes, [entry.name for entry in entries])
    note = "A grey line is one fold; a diamond is the mean."
    note += shown_note(len(entries), len(comparison.entries), "models")
    yield Panel(
        "Score by fold", svg(axes), note + shown_note(MOST_FOLDS, len(entries[0].folds), "folds")
    )


def lead(comparison: Comparison) -> Iterator[Panel]:
    """Plot how far the first entry is ahead of each other one."""
    leader = comparison.entries[0].name
    behind = [pair for pair in comparison.differences if pair.one == leader][: MOST_DRAWN - 1]
    axes, handles = new_axes("", f"lead in {MetricDisplay(comparison.metric).name}"), {}
    axes.axhline(0, color=GREY)

    def draw(x: float, gap: Interval, colour: str) -> object:
        if gap.low is not None and gap.high is not None:
            axes.plot([x, x], [gap.low, gap.high], color=colour)
        return axes.plot(x, gap.score, "o", color=colour, markersize=6)[0]

    for place, pair in enumerate(behind):
        handles["CV"] = draw(place - 0.1, pair.cv, BLUE)
        if pair.holdout:
            handles["holdout"] = draw(place + 0.1, pair.holdout, ORANGE)
    name_x(axes, [pair.other for pair in behind])
    legend(axes, list(handles.values()), list(handles))
    note = "With 95% intervals. One that crosses zero leaves the order open."
    yield Panel(f"Lead of {leader}", svg(axes), note)


def comparison_text(comparison: Comparison, page: Path) -> str:
    """Lay a comparison out for the terminal, with the path of its `page`."""
    leader, *others = comparison.entries
    leads = comparison.differences[: len(others)]

    metric = MetricDisplay(comparison.metric)
    scores = [["", "CV", "corrected estimate", "holdout", "model"]]
    for entry in comparison.entries:
        texts = [
            metric.text(score) or "-" for score in (entry.score, entry.estimate, entry.holdout)
        ]
        scores.append([entry.name, *texts, entry.model])
    gaps = [(f"Behind {leader.name} by", "CV", "p", "holdout", "verdict")] + [
        (
            lead.other,
            shown(lead.cv, signed=True),
            p_text(lead.p_value),
            shown(lead.holdout, signed=True),
            "worse" if lead.verdict == "better" else lead.verdict,
        )
        for lead in leads
    ]
    heading = f"By {metric}, on the same {comparison.rows:,} rows and folds:"
    reasons = [f"  - {lead.other}: {lead.reason}" for lead in leads]
    tables = aligned(_without_blanks(scores)), aligned(_without_blanks(gaps))
    sections = [heading], *tables, [*comparison.remarks, *reasons]
    return "\n\n".join([*map("\n".join, sections), f"Report  {page}"])


def _without_blanks(rows: Sequence[Sequence[str]]) -> list[Sequence[str]]:
    columns = (column for column in zip(*rows, strict=True) if set(column[1:]) != {"-"})
    return list(zip(*columns, strict=True))
