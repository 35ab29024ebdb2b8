"""Each feature's distribution, some rows and the strongest associations, by skrub."""

from collections.abc import Iterator

from markupsafe import Markup
from skrub import TableReport

from harness.report.blocks import Panel
from harness.report.explore.view import View
from harness.report.text import cut

MOST_COLUMNS = 30
MOST_ROWS = 10_000
MOST_LETTERS = 300
# Left alone, its cards stand in one row, most of which is out of sight.
WRAPPED = ".column-summary-group { flex-wrap: wrap !important; width: auto !important; }"


def panels(view: View) -> Iterator[Panel]:
    problem, rows = view.problem, view.rows(MOST_ROWS)
    strongest = set(view.relevance.index[:MOST_COLUMNS])
    X = problem.X[[name for name in problem.X if name in strongest]].iloc[rows]
    for name in strongest.intersection(view.features("text")):
        X[name] = X[name].str.slice(stop=MOST_LETTERS)
    report = TableReport(
        X.sort_index(),
        verbose=0,
        plot_distributions=True,
        compute_associations=True,
        open_tab="distributions",
    )
    body = Markup(report.html_snippet().replace("</style>", WRAPPED + "</style>", 1))
    note = cut(X.shape[1], problem.X.shape[1], "features, those most related to the target")
    yield Panel("Each feature", body, note + view.sampled(rows), wide=True)
