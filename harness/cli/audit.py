"""Score a whole study by nested cross-validation.

python -m harness audit experiment=titanic_rf

Takes a study's keys. The search, ensemble and cutoff are redone inside each fold, so it costs about
one study a fold. The holdout is not consulted and no model is registered.
"""

from harness.cli.arguments import Arguments
from harness.executors.start import start_executor


def main(arguments: Arguments) -> None:
    """Run the command with these `arguments`."""
    for experiment in arguments.experiments():
        with start_executor(experiment) as executor:
            from harness.commands.audit import run_audit
            from harness.study.progress import Progress

            audit = run_audit(experiment, executor, Progress())
        arguments.show(audit, audit.as_text())
