"""Rerun a past study from its logged config, and say what matches.

  python -m harness reproduce titanic_rf             its latest study
  python -m harness reproduce titanic_rf@champion    or NAME/version, a study id, a run id

Every fit is made again, in a temporary store; then data, library versions and scores are compared.
If the table has moved, or its address held a password, give data.path=. workers= limits the cores.
It exits with status 3 if the scores or the data differ.
"""

from harness.cli.arguments import Arguments
from harness.commands.reproduce import ReproduceSettings, reproduce

DIFFERENT = 3


def main(arguments: Arguments) -> int:
    """Run the command with these `arguments`, and return its exit status."""
    name = arguments.one_name("Name one study or run: python -m harness reproduce NAME")
    outcome = reproduce(name, arguments.settings(ReproduceSettings))
    arguments.show(outcome.as_data(), outcome.as_text())
    return DIFFERENT if outcome.differences["scores"] or outcome.differences["data"] else 0
