"""Start the MLflow UI and the Optuna dashboard.

  python -m harness ui [NAME] [store=FOLDER] [tracking.uri=URL]

Both listen on 127.0.0.1, on free ports, until Ctrl-C. The links land on the runs of the study
NAME, or of the latest one. mlflow_port= and optuna_port= choose the ports.
"""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from harness.cli.arguments import Arguments
from harness.cli.main import INTERRUPTED
from harness.commands.ui import DashboardSettings, dashboards
from harness.errors import ConfigError

STOP_SIGNALS = [getattr(signal, n) for n in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, n)]


def main(arguments: Arguments) -> int:
    """Run the command with these `arguments`, and return its exit status."""
    if len(arguments.names) > 1:
        raise ConfigError("ui takes at most one study's name. See --help.")
    settings = arguments.settings(DashboardSettings)
    with _interruptible(), dashboards(settings, *arguments.names) as (links, wait):
        arguments.show(links, links.describe())
        sys.stdout.flush()
        with suppress(KeyboardInterrupt):  # how this command is meant to end
            wait()
    return INTERRUPTED


@contextmanager
def _interruptible() -> Iterator[None]:
    """Make `kill` and a closed terminal act as Ctrl-C does, so that no server is left behind."""

    def interrupt(*_: object) -> None:
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)  # a second one must not cut the stopping short
        raise KeyboardInterrupt

    before = {number: signal.signal(number, interrupt) for number in STOP_SIGNALS}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
