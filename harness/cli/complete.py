"""Run a trial that a race stopped on all its folds, and log its model and curves.

python -m harness complete NAME trial=17 [workers=2]
"""

from harness.cli.arguments import Arguments
from harness.commands.complete import CompleteSettings, complete_trial


def main(arguments: Arguments) -> None:
    """Run the command with these `arguments`."""
    name = arguments.one_name("Name one study: python -m harness complete NAME trial=17")
    output = complete_trial(name, arguments.settings(CompleteSettings))
    arguments.show(output.to_dict(), repr(output))
