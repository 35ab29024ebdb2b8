"""Run a trial that a race stopped on all its folds, and log its model and curves.

python -m harness complete NAME trial=17
"""

from harness.cli.arguments import Arguments
from harness.commands.complete import CompleteSettings, complete_trial
from harness.config.validate import parse_settings
from harness.errors import ConfigError


def main(arguments: Arguments) -> int:
    if len(arguments.names) != 1:
        raise ConfigError("Name one study: python -m harness complete NAME trial=17")
    settings = parse_settings(CompleteSettings, arguments.words)
    study, trial, model_uri = complete_trial(arguments.names[0], settings)
    arguments.show(
        {
            "number": trial.number,
            "folds": trial.folds,
            "score": trial.score,
            "model_uri": model_uri,
        },
        f"Trial {trial.number} scores {trial.score:.5g} on all folds, against the winner's "
        f"{study.winner.score:.5g}. Its model is {model_uri}.",
    )
    return 0
