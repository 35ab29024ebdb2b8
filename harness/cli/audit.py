"""Score a whole study by nested cross-validation.

python -m harness audit experiment=titanic_rf

Takes a study's keys. The search, ensemble and cutoff are redone inside each fold, so it costs about
one study a fold. The holdout is not consulted and no model is registered.
"""

from dataclasses import asdict

from harness.cli.arguments import Arguments
from harness.config.compose import compose_experiment
from harness.errors import ConfigError
from harness.executors.start import start_executor


def main(arguments: Arguments) -> int:
    if arguments.names:
        raise ConfigError("audit takes a study's keys, as in: audit experiment=titanic_rf")
    experiment = compose_experiment(arguments.words, arguments.folders)
    with start_executor(experiment) as executor:
        from harness.commands.audit import run_audit
        from harness.study.progress import Progress

        audit = run_audit(experiment, executor, Progress())
    arguments.show(asdict(audit), audit.as_text())
    return 0
