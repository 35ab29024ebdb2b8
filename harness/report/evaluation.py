"""An evaluation for a person: a few lines, and a page."""

from collections.abc import Sequence

import pandas as pd

from harness.errors import counted
from harness.report.blocks import Panel, bars, table
from harness.report.page import Headline, Page
from harness.report.text import shorten, shown_note
from harness.report.wording import aligned
from harness.settings.secrets import redact
from harness.stats.evaluation import Evaluation
from harness.stats.segments import Segment
from harness.stats.verdict import Interval, MetricDisplay

MOST_LINES, MOST_BARS = 12, 30
WORSE = "worse"
SEGMENTS_NOTE = (
    "A segment is marked if it is worse than the others of its column beyond chance, allowing for "
    "how many were looked at. A blank score is undefined there."
)
DRIFT_NOTE = (
    "Distance is the share of rows that would have to move to match training: 0 is the same, 1 is "
    "no overlap. Reliance is the column's share in what moves the predictions. Drifted columns "
    "are orange and come first, by the product of the two."
)


def finding(found: Evaluation) -> str:
    """Say in a sentence or two whether the promise holds, and what else is amiss."""
    sentences = {
        True: "The promise holds: the score is no worse than chance allows.",
        False: "The promise is broken: the score is clearly worse.",
        None: "These rows cannot tell whether the promise holds.",
    }
    drifted, worse = sum(d.drifted for d in found.drift), sum(s.worse for s in found.segments)
    said = [sentences[found.holds]]
    if worse:
        said.append(f"{counted(worse, 'segment')} {'is' if worse == 1 else 'are'} behind the rest.")
    moved = counted(drifted, "column") if drifted else "No column"
    return " ".join([*said, f"{moved} {'have' if drifted > 1 else 'has'} drifted."])


def evaluation_text(found: Evaluation) -> str:
    """Return what the terminal shows of an evaluation."""
    metric = MetricDisplay(found.metric)
    scores = [("Score", metric.text(found.score))] if found.score else []
    sections = [
        [f"{found.model} on {counted(found.rows, 'row')} of {found.input}, by {metric}"],
        aligned([*scores, ("Promised", metric.text(found.promised))]),
        [f"  {finding(found)}"],
    ]
    for column, segments in _by_column(found.segments).items():
        first = sorted(segments, key=lambda one: (not one.worse, -one.rows))[:MOST_LINES]
        shown = segment_table([one for one in segments if one in first], metric)
        rows = shown.drop(columns="column").rename(columns={"segment": column})
        more = shown_note(len(first), len(segments), "segments")
        sections.append(_lines(rows) + [f" {more}"] * bool(more))
    drifted = sum(one.drifted for one in found.drift)
    sections.append(_lines(_drift_table(found).head(min(max(drifted, 3), MOST_LINES))))
    sections.append([f"  - {note}" for note in found.notes])
    sections.append(aligned([("Report", found.report)] if found.report else []))
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def evaluation_page(found: Evaluation) -> Page:
    """Lay out the page of an evaluation."""
    metric = MetricDisplay(found.metric)
    scores = {"Score": found.score, "Promised": found.promised}
    page = Page(
        title=redact(f"{found.model} on {found.input}"),
        subtitle=f"{counted(found.rows, 'row')}. Scores are {metric}.",
        verdict=finding(found),
        headlines=[
            Headline(name, metric.text(score.score), _limits(score, metric))
            for name, score in scores.items()
            if score
        ],
        remarks=found.notes,
    )
    for column, segments in _by_column(found.segments).items():
        body = table(segment_table(segments, metric).drop(columns="column"))
        panel = Panel(f"By {shorten(column, 60)}", body, SEGMENTS_NOTE, wide=True)
        page.sections.setdefault("Segments", []).append(panel)
    first = found.drift[:MOST_BARS]
    more = shown_note(len(first), len(found.drift), "columns")
    distances = pd.Series({one.column: one.distance * (-1 if one.drifted else 1) for one in first})
    labels = [
        f"{'drifted: ' * d.drifted}{d.distance:.3f}, reliance {d.reliance:.0%}" for d in first
    ]
    panel = Panel("Distance from training", bars(distances, labels), DRIFT_NOTE + more, wide=True)
    page.sections["Drift"] = [panel]
    return page


def segment_table(segments: Sequence[Segment], metric: MetricDisplay) -> pd.DataFrame:
    """Tabulate `segments` as text, with their scores as `metric` writes them."""
    rows = [
        (
            one.column,
            shorten(one.value, 40),
            f"{one.rows:,}",
            metric.text(one.score),
            _limits(one.interval, metric).removeprefix("95%: "),
            WORSE * one.worse,
        )
        for one in segments
    ]
    return pd.DataFrame(rows, columns=["column", "segment", "rows", metric.name, "95%", ""])


def _drift_table(found: Evaluation) -> pd.DataFrame:
    rows = [
        (one.column, f"{one.distance:.3f}", f"{one.reliance:.0%}", "drifted" * one.drifted)
        for one in found.drift
    ]
    return pd.DataFrame(rows, columns=["column", "distance", "reliance", ""])


def _by_column(segments: Sequence[Segment]) -> dict[str, list[Segment]]:
    columns = dict.fromkeys(one.column for one in segments)
    return {column: [one for one in segments if one.column == column] for column in columns}


def _limits(score: Interval | None, metric: MetricDisplay) -> str:
    return metric.text(score).partition("(")[2].removesuffix(")")


def _lines(rows: pd.DataFrame) -> list[str]:
    return aligned([tuple(rows.columns), *rows.itertuples(index=False, name=None)])
