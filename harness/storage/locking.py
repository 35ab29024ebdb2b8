"""One command at a time holds a study, and any other is told which."""

import getpass
import json
import os
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from typing import Self

import psutil
from filelock import BaseFileLock, FileLock, Timeout

from harness.errors import StoreError
from harness.storage.faults import explained
from harness.storage.files import write_atomically

PATIENCE_SECONDS = 60


@dataclass(frozen=True)
class Holder:
    """The process that holds a study."""

    user: str
    host: str
    pid: int
    started: float  # tells the process from a later one with the same id
    store: str  # the ledger's id

    @classmethod
    def this_process(cls, store: str) -> Self:
        """Describe this process, working in the `store` with this id."""
        user = "someone"
        with suppress(KeyError, OSError):  # a container's user may have no name
            user = getpass.getuser()
        return cls(user, socket.gethostname(), os.getpid(), psutil.Process().create_time(), store)

    @classmethod
    def parse(cls, text: str) -> Self | None:
        """Read the `text` that `as_text` wrote; return None if it is anything else."""
        with suppress(ValueError, TypeError):
            return cls(**json.loads(text))
        return None

    def as_text(self) -> str:
        return json.dumps(asdict(self))

    def is_alive(self) -> bool | None:
        """Tell whether the process still runs; return None if it is out of our sight."""
        if self.host != socket.gethostname():
            return None
        try:
            process = psutil.Process(self.pid)
            same = abs(process.create_time() - self.started) < 2
            return same and process.status() != psutil.STATUS_ZOMBIE
        except psutil.AccessDenied:  # another user's, on Windows or macOS
            return None
        except psutil.NoSuchProcess:
            return False

    def __str__(self) -> str:
        since = datetime.fromtimestamp(self.started).isoformat(" ", "seconds")
        return f"process {self.pid} of {self.user} on {self.host}, started {since}"


def held_by(holder: Holder | None) -> StoreError:
    """Return the error for a study that `holder` is running."""
    return StoreError(
        f"This study is already running in {holder or 'another command'}. Let that finish or "
        "stop it, then repeat the command; or start a study of your own with name=."
    )


@contextmanager
def hold(
    folder: Path,
    study_id: str,
    holder: Holder,
    say: Callable[[str], None],
    patience: float = PATIENCE_SECONDS,
) -> Iterator[Path]:
    """Lock a study, and yield the file that names its holder.

    The system frees the lock of a killed command.

    Args:
        folder: The store's private folder.
        study_id: The study to lock.
        holder: This process.
        say: Tells the user that the command is waiting.
        patience: How many seconds to wait for another holder.
    """
    lock = _lock(folder, study_id)
    note = Path(lock.lock_file).with_suffix(".json")
    with explained(folder.parent):
        try:
            lock.acquire(timeout=0.3)
        except Timeout:
            other = _read(note) or "another command"
            say(f"This study is already running in {other}. Waiting up to {patience:g} s for it.")
            try:
                lock.acquire(timeout=patience)
            except Timeout:
                raise held_by(_read(note)) from None
    try:
        with explained(folder.parent):
            write_atomically(note, holder.as_text().encode(), durable=False)
        yield note
    finally:
        with suppress(OSError):
            note.unlink()
        lock.release()


@contextmanager
def hold_if_free(folder: Path, study_id: str) -> Iterator[bool]:
    """Lock the study `study_id` in `folder` without waiting, and yield whether that worked."""
    lock = _lock(folder, study_id)
    with suppress(Timeout):
        lock.acquire(blocking=False)
    try:
        yield lock.is_locked
    finally:
        lock.release()


def studies_running(folder: Path) -> int:
    """Count the studies that live processes hold in the store's private `folder`."""
    holders = filter(None, map(_read, (folder / "held").glob("*.json")))
    return sum(holder.is_alive() is not False for holder in holders)


def _lock(folder: Path, study_id: str) -> BaseFileLock:
    return FileLock(folder / "held" / f"{study_id}.lock")


def _read(note: Path) -> Holder | None:
    with suppress(OSError):
        return Holder.parse(note.read_text())
    return None
