"""Look at a table before modelling: one page of summaries and plots.

  python -m harness explore data.path=churn.csv data.target=Churn
  python -m harness explore experiment=titanic_rf by=Sex k=3

It takes a study's keys, and leaves out the rows that the same study would hold out. Also:
  by=COLUMN      split each feature's relation to the target by this one (chosen if not given)
  k=NUMBER       of k-means clusters (the best of 2 to 8 by silhouette if not given)
  output=FILE    where the page goes (reports/NAME-explore.html in the store)
"""

from harness.cli.arguments import Arguments
from harness.commands.explore import ExploreSettings, explore


def main(arguments: Arguments) -> None:
    """Run the command with these `arguments`."""
    settings = arguments.take(ExploreSettings)
    for experiment in arguments.experiments():
        output = explore(experiment, settings)
        arguments.show(output.to_dict(), repr(output))
