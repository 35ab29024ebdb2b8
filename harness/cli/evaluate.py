"""Score a model on new rows, beside what its study promised, and rank the columns that drifted.

python -m harness evaluate model=NAME@champion input=march.csv [by=region]

  model        NAME@alias, NAME/version, NAME for its champion, or an MLflow model URI
  input        any table that training reads; without labels, only drift is measured
  by           columns to score by segment: by label, by period of a date, or by quartile
  output       where to write the page; by default among the store's reports
  data.target  the labels' column, and data.weight the weights', if not named as in training
  data.*       how the input is written: sep, decimal, dayfirst, encoding, sheet, query, ...

Rows that the model learnt from are left out. If the score is clearly worse than promised, the
exit status is 4.
"""

from harness.cli.arguments import Arguments
from harness.collector import without_collecting
from harness.settings.location import Location
from harness.settings.prediction import EvaluateSettings
from harness.tracking.background import evaluation_logger

BROKEN = 4


def main(arguments: Arguments) -> int:
    """Run the command with these `arguments`, and return its exit status."""
    settings = arguments.settings(EvaluateSettings)
    with evaluation_logger(Location.of(settings)) as log:
        with without_collecting():
            from harness.commands.evaluate import evaluate
            from harness.report.evaluation import evaluation_text

        found = evaluate(settings, log=log)
    arguments.show(found, evaluation_text(found))
    return BROKEN if found.holds is False else 0
