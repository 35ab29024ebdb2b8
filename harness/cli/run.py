"""Tune, track and compare models on a table.

  python -m harness experiment=titanic_rf
  python -m harness data.path=churn.csv data.target=Churn
  python -m harness experiment=titanic_rf search=grid model.rf.params.max_depth=3..8
  python -m harness experiment=titanic_rf 'model=[rf,svm]' search.seconds=60

Common keys (--cfg shows them all):
  data.path, data.target   a table, and the column to predict
  data.id, data.drop, data.group, data.time   columns with a role
  data.holdout             the share set aside before any fit (0.2)
  metric                   a scikit-learn scorer, such as roc_auc or r2
  cv.folds                 5
  search.trials, search.seconds, search.race   the budget, and whether losers stop early
  threshold                equal, youden, a metric, or a number
  ensemble                 none, greedy, vote_hard, vote_soft, stack
  log.trials               which trials get a model and curves: all, best
  name, seed, workers, store, tracking.uri

Flags:
  --json            print the result as one JSON object
  --cfg             print the config, and run nothing
  -m                run each combination: -m experiment=titanic_rf seed=1,2,3
  --config-dir DIR  more config groups, besides ./conf and ./experiments
"""

import sys
from time import monotonic

from harness.cli.arguments import Arguments
from harness.executors.start import start_executor


def main(arguments: Arguments) -> None:
    """Run the command with these `arguments`."""
    sys.setswitchinterval(0.001)  # so that the recorder's thread never keeps a worker waiting
    for experiment in arguments.experiments():
        if "--cfg" in arguments.flags:
            arguments.show_config(experiment.public())
            continue
        with start_executor(experiment) as executor:  # first, so that workers import while we do
            from harness.report.summary import as_data, as_text
            from harness.study.progress import Progress
            from harness.study.run import run_study

            study = run_study(experiment, executor, Progress(started=arguments.started))
        arguments.show(as_data(study), as_text(study))
        arguments.started = monotonic()
