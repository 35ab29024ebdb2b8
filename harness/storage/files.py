"""Writing a file so that a crash leaves the old one or the new one, never half."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from time import time
from uuid import uuid4

ABANDONED_SECONDS = 3600


def write_atomically(path: Path, content: bytes, durable: bool = True) -> None:
    """Write a file whole or not at all.

    Args:
        path: The file. Its folder is made if need be.
        content: What it is to hold.
        durable: Whether to wait for the disk. If not, a power cut may leave the file empty.
    """
    with drafting(path) as draft, draft.open("wb") as file:
        file.write(content)
        if durable:
            file.flush()
            os.fsync(file.fileno())


@contextmanager
def drafting(path: Path) -> Iterator[Path]:
    """Yield a place to write a file, which becomes `path` if the block ends without an error."""
    draft = path.with_name(f".{path.name}.{uuid4().hex[:8]}.draft")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        yield draft
        draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()


def remove_drafts(folder: Path) -> None:
    """Delete the drafts that killed commands left in the folders below `folder`."""
    for draft in folder.glob("*/.*.draft"):
        with suppress(OSError):
            if time() - draft.stat().st_mtime > ABANDONED_SECONDS:
                draft.unlink()
