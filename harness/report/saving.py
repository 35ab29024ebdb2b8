"""Where a page is written."""

import re
from pathlib import Path

from harness.errors import InputError
from harness.settings.location import Location
from harness.storage.files import write_atomically


def page_path(location: Location, name: str) -> Path:
    """Return where the store keeps the page called `name`."""
    return location.folder / "reports" / (re.sub(r"[^\w.-]+", "_", name) + ".html")


def save_page(html: str, path: Path) -> Path:
    """Write a page where the user asked, and return its full path."""
    path = path.expanduser().resolve()
    try:
        write_atomically(path, html.encode(errors="replace"))
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Set another output=.") from error
    return path
