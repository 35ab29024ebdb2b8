"""Rank studies, versions or trials on the same rows.

  python -m harness compare titanic_rf titanic_xgb       the studies' winners
  python -m harness compare titanic_rf:3 titanic_rf:7    trials, by number
  python -m harness compare titanic_rf                   its five best trials, and its ensemble
  python -m harness compare churn@champion churn/3       registered versions

A name means its latest study; `list` shows the ids of earlier ones. Each pair gets a paired
difference, the corrected resampled t-test, and a verdict: better, worse, or cannot tell.
"""

from harness.cli.arguments import Arguments
from harness.commands.compare import compare_with_page
from harness.settings.location import Location, StoreSettings


def main(arguments: Arguments) -> None:
    """Run the command with these `arguments`."""
    location = Location.of(arguments.settings(StoreSettings))
    output = compare_with_page(location, arguments.names)
    arguments.show(output.to_dict(), repr(output))
