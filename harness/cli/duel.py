"""Race TPE against random and grid search.

  python -m harness duel experiment=searchers_svm
  python -m harness duel data.path=churn.csv data.target=Churn model=xgb search.trials=40 seeds=3

Takes a study's keys, and seeds= (5). Every searcher gets search.trials trials on the same folds,
once for each seed. Best-so-far bands and holdout scores go to a picture and to MLflow.
"""

from harness.cli.arguments import Arguments
from harness.executors.start import start_executor
from harness.settings.benchmark import DuelSettings


def main(arguments: Arguments) -> None:
    """Run the command with these `arguments`."""
    seeds = arguments.take(DuelSettings).seeds
    for experiment in arguments.experiments():
        with start_executor(experiment) as executor:
            from harness.commands.duel import run_duel
            from harness.study.progress import Progress

            outcome = run_duel(experiment, seeds, executor, Progress())
        arguments.show(outcome.as_data(), outcome.as_text())
