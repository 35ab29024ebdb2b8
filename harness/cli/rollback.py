"""Give @champion back to the version that had it before.

python -m harness rollback titanic_rf

Each rollback undoes one more promotion.
"""

from harness.cli.arguments import Arguments
from harness.settings.location import Location
from harness.settings.store import StoreSettings
from harness.tracking.champions import roll_back


def main(arguments: Arguments) -> None:
    name = arguments.one_name("Name one model: python -m harness rollback NAME")
    replaced, restored = roll_back(Location.of(arguments.settings(StoreSettings)), name)
    arguments.show(
        {"champion": f"{name}/{restored}", "replaced": f"{name}/{replaced}"},
        f"{name}@champion is version {restored} again, in place of version {replaced}.",
    )
