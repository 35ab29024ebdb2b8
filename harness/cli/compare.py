"""Rank studies, versions or trials on the same rows.

  python -m harness compare titanic_rf titanic_xgb       the studies' winners
  python -m harness compare titanic_rf:3 titanic_rf:7    trials, by number
  python -m harness compare titanic_rf                   its five best trials, and its ensemble
  python -m harness compare churn@champion churn/3       registered versions

A name means its latest study; `list` shows the ids of earlier ones. Each pair gets a paired
difference, the corrected resampled t-test, and a verdict: better, worse, or cannot tell.
"""

from harness.cli.arguments import Arguments
from harness.commands.compare import compare, write_page
from harness.report.comparison import comparison_text
from harness.settings.location import Location
from harness.settings.store import StoreSettings


def main(arguments: Arguments) -> None:
    location = Location.of(arguments.settings(StoreSettings))
    comparison = compare(location, arguments.names)
    page = write_page(location, comparison)
    arguments.show(vars(comparison) | {"report": page}, comparison_text(comparison, page))
