"""Race TPE against random and grid search.

  python -m harness duel experiment=searchers_svm
  python -m harness duel data.path=churn.csv data.target=Churn model=xgb search.trials=40 seeds=3

Takes a study's keys, and seeds= (5). Every searcher gets search.trials trials on the same folds,
once for each seed. Best-so-far bands and holdout scores go to a picture and to MLflow.
"""

from dataclasses import asdict

from pydantic import Field

from harness.cli.arguments import Arguments
from harness.config.compose import compose_experiment
from harness.config.validate import parse_settings
from harness.errors import ConfigError
from harness.executors.start import start_executor
from harness.settings.base import Settings


class DuelSettings(Settings):
    seeds: int = Field(5, ge=2, le=100)


def main(arguments: Arguments) -> int:
    if arguments.names:
        raise ConfigError("duel takes a study's keys, as in: duel experiment=searchers_svm")
    own = [word for word in arguments.words if word.startswith("seeds=")]
    seeds = parse_settings(DuelSettings, own).seeds
    experiment = compose_experiment([w for w in arguments.words if w not in own], arguments.folders)
    with start_executor(experiment) as executor:
        from harness.commands.duel import run_duel
        from harness.study.progress import Progress

        fought = run_duel(experiment, seeds, executor, Progress())
    arguments.show(asdict(fought) | {"remarks": fought.duel.remarks}, fought.as_text())
    return 0
