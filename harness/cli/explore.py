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
from harness.config.compose import compose_experiment
from harness.config.validate import parse_settings
from harness.errors import ConfigError
from harness.settings.secrets import redact


def main(arguments: Arguments) -> int:
    if arguments.names:
        raise ConfigError("Give the table as data.path=FILE data.target=COLUMN. See --help.")
    own = [w for w in arguments.words if w.partition("=")[0] in ExploreSettings.model_fields]
    experiment = compose_experiment([w for w in arguments.words if w not in own], arguments.folders)
    path, problem = explore(experiment, parse_settings(ExploreSettings, own))
    rows, held = len(problem.train), len(problem.holdout)
    notes = list(redact(problem.notes))
    facts = {"rows": rows, "holdout_rows": held, "columns": problem.schema.kinds, "notes": notes}
    wrote = f"Wrote {path}\nIt shows {rows:,} rows; {held:,} holdout rows are left out."
    arguments.show({"report": str(path)} | facts, "\n".join([*notes, "", wrote]))
    return 0
