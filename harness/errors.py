"""Errors whose message is meant for the user, each with the command's exit status."""

from collections.abc import Iterable
from difflib import get_close_matches


class HarnessError(Exception):
    exit_status = 1


class InputError(HarnessError, ValueError):
    """Something the user gave is wrong; the message names the cause and the fix."""

    exit_status = 2


class ConfigError(InputError):
    """A key, value or combination of settings is wrong."""


class DataError(InputError):
    """A table cannot be read or used as it is."""


class StoreError(HarnessError):
    """The store or the tracking server cannot be used."""


class SearchError(HarnessError):
    """No trial finished."""


def suggest(name: object, known: Iterable[object]) -> str:
    """Return a sentence that points from a wrong `name` to the nearest `known` one."""
    by_folded = {str(option).casefold(): str(option) for option in known}
    if nearest := get_close_matches(str(name).casefold(), by_folded, n=1):
        return f"Did you mean '{by_folded[nearest[0]]}'?"
    options = list(by_folded.values())
    more = f" and {len(options) - 20} more" if len(options) > 20 else ""
    return f"Choose from: {', '.join(options[:20])}{more}." if options else "There are none."


def counted(count: int, noun: str) -> str:
    """Write a `count` with its `noun`, as in `1 trial`, `2 classes` or `1,200 rows`."""
    ending = "" if count == 1 else "es" if noun.endswith("s") else "s"
    return f"{count:,} {noun}{ending}"
