"""Turning a failure of the disk, a database or a server into its cause and its fix."""

import re
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from harness.errors import HarnessError, StoreError
from harness.settings.location import sqlite_file
from harness.settings.secrets import redact, without_password_of

NEARLY_FULL_BYTES = 2**20
FULL = "The disk is full: free some space."
DAMAGE = "malformed|not a database"
# Matched against the text, since MLflow and Optuna wrap the errors below them in their own.
FIXES = {
    "no space left|disk is full|quota exceeded|file too large": FULL,
    "read-?only|errno 13|not permitted|unable to open database": (
        "It is read-only: make it writable, or choose another folder with store=."
    ),
    "not a directory|file exists": "A file is in the way: store= takes a folder.",
    DAMAGE: "The file is damaged.",
    "disk i/o error": "The disk may be full, over its quota or failing: free some space.",
    "database is locked": "Another program has locked it: close that program.",
    "authentica|no password|unauthorized|forbidden|code 40[13]": (
        "Check the user and password: in the URL, in MLFLOW_TRACKING_USERNAME and "
        "MLFLOW_TRACKING_PASSWORD, or for PostgreSQL in PGPASSWORD."
    ),
    "no module named .psycopg": "Install the driver: pip install psycopg2-binary.",
    "'active' state": "It was deleted in MLflow: restore it there, or choose another name=.",
    "refused|timed? ?out|connection|translate host|not known|name resolution|too many 5": (
        "The server does not answer: start it, or correct the address."
    ),
}
SAFE = "Finished trials are safe: the same command goes on, and fills in what is missing."

# What to do about a damaged database, and what that loses, by a word in its name.
IF_DAMAGED = {
    "ledger": (
        "Restore your own backup, or move it away. That loses the kept fits, which are made again, "
        "and this folder's count of holdout uses. Studies, versions and promotions stay in MLflow."
    ),
    "optuna": (
        "Move it away. That loses only what Optuna's dashboard shows, and each study's command "
        "puts its trials back."
    ),
    "": (
        "Move it away, and the next command restores it from .harness/backups. If that folder has "
        "no copy, restore your own: a new file loses every run, version and promotion, and the "
        "next study to run becomes champion."
    ),
}


@contextmanager
def explained(
    place: Path | str, kinds: tuple[type[Exception], ...] = (OSError, sqlite3.Error)
) -> Iterator[None]:
    """Raise a failure inside the block as a StoreError with its cause and its fix.

    Args:
        place: The folder, file or URL in use.
        kinds: The errors to explain.
    """
    try:
        yield
    except HarnessError:
        raise
    except kinds as error:
        raise store_error(place, error)  # noqa: B904 (it chooses the cause)


def store_error(place: Path | str, error: BaseException) -> StoreError:
    """Explain an `error` that came from using `place`, which is a folder, a file or a URL."""
    # Deepest first. Later lines hold SQL and advice, which would match anything.
    texts = [str(link).strip().partition("\n")[0] or repr(link) for link in _chain(error)][::-1]
    known = ((t, fix) for sign, fix in FIXES.items() for t in texts if re.search(sign, t, re.I))
    cause, fix = next(known, (texts[0], ""))
    lines = [
        f"Cannot use {place}: {without_password_of(str(place), cause)[:500]}",
        FULL if _is_full(str(place)) else fix,
        _if_damaged(str(place)) if fix == FIXES[DAMAGE] else SAFE,
    ]
    explanation = StoreError(redact("\n".join(filter(None, lines))))
    # A notebook prints the causes too, and they may quote a password.
    explanation.__cause__ = error if redact(str(place)) == str(place) else None
    return explanation


def _if_damaged(place: str) -> str:
    return next(advice for word, advice in IF_DAMAGED.items() if word in Path(place).name)


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)


def _is_full(place: str) -> bool:
    """Tell whether the disk is full, which SQLite may call an I/O error."""
    path = sqlite_file(place) or Path(place)
    if path.is_absolute():
        for folder in (path, *path.parents):
            with suppress(OSError):
                return shutil.disk_usage(folder).free < NEARLY_FULL_BYTES
    return False
