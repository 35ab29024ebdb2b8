"""Keeping Python's garbage collector out of imports, which make many objects and little garbage."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """Pause the collector, and leave it as it was. This is safe in a user's process."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():  # this makes the new objects old, and so saves three scans
            gc.freeze()
            gc.unfreeze()
        if was_on:
            gc.enable()


@contextmanager
def without_collecting() -> Iterator[None]:
    """Pause the collector of our own process. What exists at the end is never scanned again."""
    with collector_paused():
        try:
            yield
        finally:
            gc.freeze()
