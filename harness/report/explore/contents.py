"""What is on the page, in order."""

from collections import Counter

from matplotlib import pyplot
from threadpoolctl import threadpool_limits

from harness.errors import counted
from harness.report.explore.overview import (
    column_summaries,
    distributions,
    file_examples,
    target_distribution,
)
from harness.report.explore.relations import correlations, pair_plot, relations
from harness.report.explore.structure import clusters, profiles, projections
from harness.report.explore.view import View
from harness.report.page import Headline, Page
from harness.settings.secrets import redact

CONTENTS = {
    "Overview": (target_distribution, column_summaries),
    "Examples": (file_examples,),
    "Distributions": (distributions,),
    "Relation to the target": (relations,),
    "Between features": (correlations, pair_plot),
    "Structure": (projections, clusters, profiles),
}


def explore_page(name: str, view: View) -> Page:
    """Draw the page about the table in `view`, under the title `name`."""
    # skrub draws with pyplot, under settings that it then resets. A notebook's backend that first
    # started there would lose its own, and the user's later plots would not show.
    pyplot.close(pyplot.figure())
    problem = view.problem
    kinds = Counter(problem.context.kinds.values())
    held = f"without {counted(len(problem.holdout), 'holdout row')}"
    by_kind = ", ".join(f"{count:,} {kind}" for kind, count in kinds.items())
    with_blanks = f"in {counted((view.blanks > 0).sum(), 'column')}"
    headlines = [
        Headline("Rows", f"{len(problem.train):,}", held),
        Headline("Features", f"{kinds.total():,}", by_kind),
        Headline("Missing cells", f"{view.blanks.mean():.1%}", with_blanks),
    ]
    subtitle = f"A look at the table before predicting {problem.target.name}."
    page = Page(name, subtitle, headlines=headlines, remarks=redact(problem.notes))
    with threadpool_limits(1):  # on samples this small, threads only wait for each other
        return page.draw(CONTENTS, view)
