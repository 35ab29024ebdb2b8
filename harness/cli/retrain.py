"""Fit a model's own recipe on a new table, with no search, and register it as the challenger.

python -m harness retrain NAME data.path=all.csv

NAME stands for its champion; NAME@alias and NAME/version work too. The parameters, feature steps,
ensemble and cutoff stay as they are, and the result is scored as any study is. `promote NAME` can
then judge it.

  data.*, cv.*, metric, seed, refit, name, workers   as in a study; by default the model's own
  threshold                                          chooses the cutoff again, by this rule
"""

from harness.cli.arguments import Arguments
from harness.executors.start import start_executor
from harness.settings.retraining import RetrainSettings


def main(arguments: Arguments) -> None:
    """Run the command with these `arguments`."""
    name = arguments.one_name("Name one model: python -m harness retrain NAME data.path=FILE")
    settings = arguments.settings(RetrainSettings)
    from harness.commands.retrain import retraining
    from harness.report.summary import as_data, as_text
    from harness.study.progress import Progress
    from harness.study.run import run_study

    experiment = retraining(name, settings)
    if "--cfg" in arguments.flags:
        arguments.show_config(experiment.public())
        return
    with start_executor(experiment) as executor:
        study = run_study(experiment, executor, Progress(started=arguments.started))
    arguments.show(as_data(study), as_text(study))
