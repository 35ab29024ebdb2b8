"""Start the MLflow UI and the Optuna dashboard.

  python -m harness ui [NAME] [store=FOLDER] [tracking.uri=URL]

Both listen on 127.0.0.1, on free ports, until Ctrl-C. The links land on the runs of the study
NAME, or of the latest one. mlflow_port= and optuna_port= choose the ports.
"""

import sys
from contextlib import suppress

from harness.cli.arguments import Arguments
from harness.cli.main import INTERRUPTED
from harness.commands.ui import DashboardSettings, dashboards
from harness.errors import ConfigError


def main(arguments: Arguments) -> int:
    if len(arguments.names) > 1:
        raise ConfigError("ui takes at most one study's name. See --help.")
    with dashboards(arguments.settings(DashboardSettings), *arguments.names) as (links, wait):
        arguments.show(links, links.describe())
        sys.stdout.flush()
        with suppress(KeyboardInterrupt):  # how this command is meant to end
            wait()
    return INTERRUPTED
