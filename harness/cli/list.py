"""Show the store's studies, model versions and aliases.

python -m harness list [NAME ...]
"""

from dataclasses import asdict

from harness.cli.arguments import Arguments
from harness.collector import without_collecting
from harness.config.validate import parse_settings
from harness.settings.location import Location
from harness.settings.store import StoreSettings


def main(arguments: Arguments) -> int:
    with without_collecting():  # this command is nearly all imports
        location = Location.of(parse_settings(StoreSettings, arguments.words))
        from harness.commands.list import list_store

        listing = list_store(location, arguments.names)
    arguments.show(asdict(listing), listing.as_text())
    return 0
