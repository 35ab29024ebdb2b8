"""Give @champion back to the version that had it before.

python -m harness rollback titanic_rf

Each rollback undoes one more promotion.
"""

from harness.cli.arguments import Arguments
from harness.config.validate import parse_settings
from harness.errors import ConfigError
from harness.settings.location import Location
from harness.settings.store import StoreSettings


def main(arguments: Arguments) -> int:
    if len(arguments.names) != 1:
        raise ConfigError("Name one model: python -m harness rollback NAME")
    (name,), location = arguments.names, Location.of(parse_settings(StoreSettings, arguments.words))
    from harness.tracking.champions import roll_back

    replaced, restored = roll_back(location, name)
    arguments.show(
        {"champion": f"{name}/{restored}", "replaced": f"{name}/{replaced}"},
        f"{name}@champion is version {restored} again, in place of version {replaced}.",
    )
    return 0
