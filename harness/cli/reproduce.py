"""Rerun a past study from its logged config, and say what matches.

  python -m harness reproduce titanic_rf             its latest study
  python -m harness reproduce titanic_rf@champion    or NAME/version, a study id, a run id

Every fit is made again, in a temporary store; then data, library versions and scores are compared.
If the table has moved, or its address held a password, give data.path=.
"""

from harness.cli.arguments import Arguments
from harness.config.validate import parse_settings
from harness.errors import ConfigError
from harness.executors.start import start_executor
from harness.settings.data import DataSettings
from harness.settings.location import Location
from harness.settings.store import StoreSettings


class ReproduceSettings(StoreSettings):
    data: DataSettings = DataSettings()


def main(arguments: Arguments) -> int:
    if len(arguments.names) != 1:
        raise ConfigError("Name one study or run: python -m harness reproduce NAME")
    settings = parse_settings(ReproduceSettings, arguments.words)
    from harness.commands.reproduce import logged_experiment, reproduce
    from harness.tracking.past import recall

    past = recall(Location.of(settings), arguments.names[0])
    experiment = logged_experiment(past, settings.data)
    with start_executor(experiment) as executor:
        outcome = reproduce(past, experiment, executor)
    arguments.show(outcome.as_data(), outcome.as_text())
    return 0
