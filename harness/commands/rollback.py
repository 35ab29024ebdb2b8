"""Undoing a promotion. Unlike promoting, this loads no model and no library for fitting."""

from harness.commands.output import Output
from harness.settings.location import Location
from harness.tracking.champions import roll_back


def rollback(location: Location, name: str) -> Output:
    """Give the champion of the model `name` at `location` back to the version that had it."""
    replaced, restored = roll_back(location, name)
    return Output(
        {"champion": f"{name}/{restored}", "replaced": f"{name}/{replaced}"},
        f"{name}@champion is version {restored} again, in place of version {replaced}.",
    )
