"""A benchmark's results, as text, as a page, as a LaTeX table and as figures."""

import io
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.backends.backend_pdf import FigureCanvasPdf
from matplotlib.figure import Figure
from scikit_posthocs import critical_difference_diagram

from harness.errors import counted
from harness.report.blocks import Panel, table
from harness.report.canvas import COLOURS_AND_GREY, log_x, round_ticks, style, svg
from harness.report.latex import for_latex
from harness.report.page import Headline, Page
from harness.report.text import shorten
from harness.report.wording import aligned
from harness.search.cell import CellTable
from harness.settings.secrets import redact
from harness.stats.benchmark import Ranking
from harness.stats.verdict import MetricDisplay, p_text

MOST_PANELS, MOST_FAILURES = 24, 10
MARKERS = "osD^vPX"


@dataclass(frozen=True)
class BenchmarkReport:
    name: str
    cells: CellTable
    ranking: Ranking

    def remarks(self) -> list[str]:
        """Say what the tests found, then what the reader should know about them."""
        ranking, cells = self.ranking, self.cells
        lines = [self._verdict()]
        if ranking.friedman.p is not None:
            friedman = f"chi-square {ranking.friedman.statistic:.2f}"
            lines.append(f"Friedman's test: {friedman}, {p_text(ranking.friedman.p, True)}.")
        metrics = set(filter(None, cells.metrics.values()))
        has_units = any(re.search("error|deviance", metric) for metric in metrics)
        if ranking.pairs and ranking.tables > 1 and (len(metrics) > 1 or has_units):
            lines.append(
                "The tables' scores differ in scale. Ranks ignore that; Wilcoxon's test gives more "
                "weight to the tables with larger differences."
            )
        if cells.failures:
            lines.append(
                f"{counted(len(cells.failures), 'cell')} failed. A method ranks last on a table "
                "where any of its seeds failed."
            )
        for cell in cells.failures[:MOST_FAILURES]:
            reason = shorten(cell.reason, 300)
            lines.append(f"Failed: {cell.table}, {cell.method}, seed {cell.seed}: {reason}")
        if cells.frame["failed_trials"].any():
            lines.append(
                f"{counted(int(cells.frame['failed_trials'].sum()), 'trial')} failed in cells that "
                "still had a winner; the CSV counts them for each cell."
            )
        return redact(lines)

    def rows(self) -> list[list[str]]:
        """Lay out the results table: a header, a row for each table, and three rows of totals."""
        cells, ranking = self.cells, self.ranking
        rows = [["table", "metric", *cells.methods]]
        for name, metric in cells.metrics.items():
            display = MetricDisplay(metric)
            rows.append([name, _label(display), *self._scores(name, display)])
        totals = (
            ("mean rank", ranking.ranks, ".2f"),
            ("win rate", ranking.win_rates, ".0%"),
            ("seconds a cell", cells.seconds.mean(), ".2f"),
        )
        for label, values, form in totals:
            numbers = (values[method] for method in cells.methods)
            rows.append([label, "", *("-" if math.isnan(n) else format(n, form) for n in numbers)])
        return rows

    def caption(self) -> str:
        """Say what the table's numbers are."""
        seeds = self.cells.seeds
        over = f"mean ± standard deviation over {seeds} seeds" if seeds > 1 else "from one seed"
        return f"Scores on held-out rows, {over}."

    def pair_rows(self) -> list[list[str]]:
        """Lay out every pair's record and test, under a header."""
        rows = [["method", "against", "won", "lost", "Wilcoxon's p", "with Holm", "differ"]]
        for pair in self.ranking.pairs:
            test = p_text(pair.p), p_text(pair.p_holm), "yes" if pair.differ else "cannot tell"
            rows.append([pair.a, pair.b, str(pair.wins), str(pair.losses), *test])
        return rows

    def text(self) -> str:
        """Write the results for the terminal."""
        sections = [[f"{self.name}: {self.caption()}"], aligned(self.rows())]
        if self.ranking.pairs:
            sections.append(aligned(self.pair_rows()))
        sections.append([f"  - {remark}" for remark in self.remarks()])
        return "\n" + "\n\n".join(map("\n".join, sections))

    def html(self) -> str:
        """Render the results as a page."""
        cells, (verdict, *remarks) = self.cells, self.remarks()
        sizes = (len(cells.tables), "table"), (len(cells.methods), "method"), (cells.seeds, "seed")
        headlines = [
            Headline(shorten(method, 40), f"{rank:.2f}", "mean rank")
            for method, rank in list(self.ranking.ranks.items())[:6]
        ]
        subtitle = ", ".join(counted(*size) for size in sizes) + "."
        page = Page(self.name, subtitle, verdict, headlines, remarks)
        return page.draw({"Scores": [results, times], "Differences": [differences]}, self).html()

    def latex(self) -> str:
        """Write the results table for LaTeX with booktabs, with each table's best in bold."""
        header, *rows = [list(map(for_latex, row)) for row in self.rows()]
        means = self.cells.means
        for row, column in np.argwhere(means.eq(means.max(axis="columns"), axis="index")):
            rows[row][2 + column] = f"\\textbf{{{rows[row][2 + column]}}}"
        lines = [f"% Needs \\usepackage{{booktabs}}. {self.caption().replace('±', '+-')}"]
        lines.append(f"\\begin{{tabular}}{{ll{'r' * means.shape[1]}}}")
        for rule, part in (
            ("top", [header]),
            ("mid", rows[: len(means)]),
            ("mid", rows[len(means) :]),
        ):
            lines += [f"\\{rule}rule", *(" & ".join(row) + r" \\" for row in part)]
        return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])

    def figures(self) -> dict[str, bytes]:
        """Draw the figures as PDF, by file name."""
        files = {}
        with style(), matplotlib.rc_context({"pdf.fonttype": 42}):  # publishers refuse Type 3
            for draw in (critical_difference, score_against_time):
                file = io.BytesIO()
                FigureCanvasPdf(draw(self)).print_pdf(file, metadata={"CreationDate": None})
                files[f"{draw.__name__}.pdf"] = file.getvalue()
        return files

    def _verdict(self) -> str:
        ranking = self.ranking
        if not ranking.pairs:
            return "There is one method, so nothing is compared."
        best = min(ranking.ranks.values())
        leaders = [method for method, rank in ranking.ranks.items() if rank == best]
        lead = (
            f"{' and '.join(leaders)} {'has' if len(leaders) == 1 else 'share'} the best mean rank"
        )
        if ranking.tables < ranking.tables_needed:
            return (
                f"{lead}, but there are too few tables to tell: {len(ranking.ranks)} methods need "
                f"at least {ranking.tables_needed} to show a difference, and there "
                f"{'is' if ranking.tables == 1 else 'are'} {ranking.tables}."
            )
        differing = [pair for pair in ranking.pairs if pair.differ]
        beaten = [p.b for p in differing if p.a == leaders[0] and p.wins > p.losses]
        if beaten and len(leaders) == 1:
            return f"{lead}, and is better than {'; '.join(beaten)} at the 5% level."
        pairs = counted(len(ranking.pairs), "pair")
        return f"{lead}. At the 5% level, {len(differing)} of {pairs} can be told apart."

    def _scores(self, name: str, display: MetricDisplay) -> Iterator[str]:
        cells = self.cells
        means, spreads = display.value(cells.means.loc[name]), cells.spreads.loc[name]
        typical = means.abs().median()
        decimals = max(0, 3 - math.floor(math.log10(typical))) if typical > 0 else 3
        form = f",.{decimals}f" if decimals < 8 and not typical > 1e9 else ".3e"
        for method, failed in cells.failed_seeds.loc[name].items():
            if failed:
                yield f"failed ({failed} of {cells.seeds})" if cells.seeds > 1 else "failed"
            else:
                spread = f" ± {spreads[method]:{form}}" if cells.seeds > 1 else ""
                yield f"{means[method]:{form}}{spread}"


def results(report: BenchmarkReport) -> Iterator[Panel]:
    """Tabulate each method's score on each table."""
    header, *rows = report.rows()
    note = (
        f"{report.caption()} The arrow points to better. Rank 1 is best. The win rate is against "
        "the other methods, table by table."
    )
    yield Panel("Results", table(pd.DataFrame(rows, columns=header)), note, wide=True)


def times(report: BenchmarkReport) -> Iterator[Panel]:
    """Plot score against time on each table."""
    note = "A mark is one seed. Seconds are those of every fit and prediction, on one core."
    if len(report.cells.tables) > MOST_PANELS:
        note += f" The first {MOST_PANELS} tables are shown."
    yield Panel("Score against time", svg(score_against_time(report)), note, wide=True)


def differences(report: BenchmarkReport) -> Iterator[Panel]:
    """Show the mean ranks, and the test of every pair."""
    if report.ranking.pairs:
        note = (
            "The dots on a black bar are methods that the tests cannot tell apart at the 5% level."
        )
        yield Panel("Critical difference", svg(critical_difference(report)), note, wide=True)
        header, *rows = report.pair_rows()
        note = "The table is the unit: seeds are averaged first."
        yield Panel("Every pair", table(pd.DataFrame(rows, columns=header)), note, wide=True)


def critical_difference(report: BenchmarkReport) -> Figure:
    """Draw the methods on a line of mean ranks, joining those that cannot be told apart."""
    methods, count = report.cells.methods, len(report.cells.methods)
    # The diagram joins pairs by their p-values; ours also depend on Friedman's test.
    p_values = np.ones((count, count))
    for pair in report.ranking.pairs:
        a, b = methods.index(pair.a), methods.index(pair.b)
        p_values[a, b] = p_values[b, a] = not pair.differ
    height = 1.1 + 0.17 * count
    figure = Figure((9, height))
    axes = figure.add_axes((0.3, 0.1 / height, 0.4, 1 - 0.6 / height))
    ranks = pd.Series([report.ranking.ranks[method] for method in methods])
    drawn = critical_difference_diagram(
        ranks,
        pd.DataFrame(p_values),
        ax=axes,
        label_fmt_left="{label}",
        label_fmt_right="{label}",
        color_palette=dict(zip(range(count), cycle(COLOURS_AND_GREY))),
        crossbar_props={"marker": "o", "linewidth": 1.5},  # a bar may pass a method that it omits
        text_h_margin=0.05 * count,
    )
    for label in drawn["labels"]:
        place = int(label.get_text())
        label.set_text(f"\xa0{shorten(methods[place], 28)} ({ranks[place]:.2f})\xa0")
    axes.set_xticks(range(1, count + 1, 1 + count // 12))
    axes.set_xlim(1 - 0.05 * count, 1.05 * count)
    axes.grid(False)
    axes.spines["top"].set_visible(True)
    axes.tick_params(length=3)
    figure.text(0.5, 1 - 0.2 / height, "mean rank", ha="center")
    return figure


def score_against_time(report: BenchmarkReport) -> Figure:
    """Draw each cell's holdout score against its seconds, with a panel for each table."""
    cells, tables = report.cells, report.cells.tables[:MOST_PANELS]
    columns, rows = 3, math.ceil(len(tables) / 3)
    above = 0.35 + 0.19 * math.ceil(len(cells.methods) / 4)  # inches, for the legend
    figure = Figure((10, above + 2.4 * rows))
    height = figure.get_figheight()
    figure.subplots_adjust(0.075, 0.5 / height, 0.985, 1 - above / height, 0.33, 0.5)
    for place, name in enumerate(tables, 1):
        axes = figure.add_subplot(rows, columns, place)
        _scatter(axes, cells, name)
    labels = [shorten(method, 30) for method in cells.methods]
    figure.legend(axes.get_lines(), labels, loc="upper center", ncols=4)
    return figure


def _scatter(axes: Axes, cells: CellTable, name: str) -> None:
    own, display = cells.frame[cells.frame["table"] == name], MetricDisplay(cells.metrics[name])
    seconds = own["seconds"].clip(lower=1e-3)
    for method, colour, marker in zip(cells.methods, cycle(COLOURS_AND_GREY), cycle(MARKERS)):
        chosen = own["method"] == method
        axes.plot(seconds[chosen], display.value(own["score"][chosen]), marker, color=colour)
    round_ticks(axes, 4)
    if seconds.max() > 10 * seconds.min():
        log_x(axes, seconds.min(), seconds.max())
    axes.set(title=shorten(name, 30), xlabel="seconds", ylabel=shorten(_label(display), 28))


def _label(display: MetricDisplay) -> str:
    """Name a metric, with an arrow that points to better."""
    return display.name and f"{display.name} {'↓' if display.is_error else '↑'}"
