"""Show the store's studies, model versions and aliases.

python -m harness list [NAME ...]
"""

from harness.cli.arguments import Arguments
from harness.collector import without_collecting
from harness.settings.location import Location, StoreSettings


def main(arguments: Arguments) -> None:
    """Run the command with these `arguments`."""
    with without_collecting():  # this command is nearly all imports
        location = Location.of(arguments.settings(StoreSettings))
        from harness.commands.list import list_store

        listing = list_store(location, arguments.names)
    arguments.show(listing, listing.as_text())
