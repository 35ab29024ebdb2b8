"""Show the store's studies, model versions and aliases.

python -m harness list [NAME ...]
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict

from harness.cli.arguments import Arguments
from harness.config.validate import parse_settings
from harness.settings.location import Location
from harness.settings.store import StoreSettings


def main(arguments: Arguments) -> int:
    with _without_collecting():
        location = Location.of(parse_settings(StoreSettings, arguments.words))
        from harness.runner.listing import list_store

        listing = list_store(location, arguments.names)
    arguments.show(asdict(listing), listing.as_text())
    return 0


@contextmanager
def _without_collecting() -> Iterator[None]:
    """This command is nearly all imports, and the collector would keep rescanning their objects."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
