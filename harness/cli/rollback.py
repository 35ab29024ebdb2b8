"""Give @champion back to the version that had it before.

python -m harness rollback titanic_rf

Each rollback undoes one more promotion.
"""

from harness.cli.arguments import Arguments
from harness.commands.rollback import rollback
from harness.settings.location import Location, StoreSettings


def main(arguments: Arguments) -> None:
    """Run the command with these `arguments`."""
    name = arguments.one_name("Name one model: python -m harness rollback NAME")
    output = rollback(Location.of(arguments.settings(StoreSettings)), name)
    arguments.show(output.to_dict(), repr(output))
