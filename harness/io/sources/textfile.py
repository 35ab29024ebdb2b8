"""A text file, compressed or not."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from harness.errors import DataError
from harness.features.columns.notes import abridged
from harness.io.request import LONGEST_LINE

_NOT_DECODED = re.compile("[\udc80-\udcff]")
_CONTROL = re.compile("[\0-\x08\x0e-\x19]")
_PROBE = 16 * 2**20


def _only_member(archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    members = [
        member
        for member in archive.infolist()
        if not member.is_dir() and not Path(member.filename).name.startswith(".")
    ]
    if len(members) != 1:
        names = abridged([member.filename for member in members])
        raise DataError(f"The archive holds {len(members)} files ({names}). Unpack the table.")
    if members[0].flag_bits & 1:
        raise DataError("The archive needs a password. Unpack the table.")
    return members[0]


def _open_zip(raw: IO[bytes]) -> IO[bytes]:
    archive = zipfile.ZipFile(raw)
    return archive.open(_only_member(archive))


DECOMPRESSORS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _open_zip,
    ".zst": lambda raw: pa.CompressedInputStream(raw, "zstd"),
}


@dataclass(frozen=True)
class TextFile:
    path: Path
    encoding: str | None = None

    @property
    def compressed(self) -> bool:
        return self.path.suffix.lower() in DECOMPRESSORS

    @property
    def suffix(self) -> str:
        """Return the extension of what is inside: .csv for sales.csv.gz."""
        if self.path.suffix.lower() == ".zip":
            with zipfile.ZipFile(self.path) as archive:
                return Path(_only_member(archive).filename).suffix.lower()
        return (Path(self.path.stem) if self.compressed else self.path).suffix.lower()

    @contextmanager
    def _open(self, errors: str) -> Iterator[IO[str]]:
        encoding = "utf-8-sig" if self.encoding in (None, "utf-8") else self.encoding
        with self.path.open("rb") as raw:
            stream = DECOMPRESSORS[self.path.suffix.lower()](raw) if self.compressed else raw
            with io.TextIOWrapper(stream, encoding, errors, newline="") as text:
                yield text

    def expanded_size(self) -> float:
        """Return the size in bytes, estimated for a compressed file from how its start expands."""
        size = self.path.stat().st_size
        if not self.compressed:
            return size
        with self.path.open("rb", buffering=0) as raw:
            stream = DECOMPRESSORS[self.path.suffix.lower()](raw)
            expanded = len(stream.read(_PROBE))
            return expanded if expanded < _PROBE else size * expanded / raw.tell()

    def is_plain(self) -> bool:
        """Tell whether it is uncompressed UTF-8 whose last line is not cut off inside quotes."""
        if self.compressed or self.encoding not in (None, "utf-8"):
            return False
        with self.path.open("rb") as raw:
            raw.seek(max(self.path.stat().st_size - 2**18, 0))
            return raw.read().splitlines()[-1].count(b'"') % 2 == 0

    def blocks(self, size: int, skip: int) -> Iterator[str]:
        """Yield whole lines, about `size` characters at a time, after the first `skip`."""
        with self._open("strict") as text:
            for _ in range(skip):
                text.readline()
            while block := text.read(size):
                rest = text.readline(LONGEST_LINE)
                if len(rest) == LONGEST_LINE:
                    raise self._too_long("A line")
                yield f"{block}{rest}\n"

    def lines(self) -> Generator[str, None, None]:
        """Yield each line with its own line end."""
        with self._open("surrogateescape") as text:
            for number, line in enumerate(iter(lambda: text.readline(LONGEST_LINE), ""), 1):
                if number <= 5 and _CONTROL.search(line.replace("\0", "", 1)):
                    raise DataError(
                        f"{self.path.name} is binary, not a table in text. Give CSV, Excel, "
                        "Parquet or JSON Lines with its usual extension; for a spreadsheet's "
                        '"Unicode text", set data.encoding=utf-16.'
                    )
                if not line.isascii() and _NOT_DECODED.search(line):
                    raise DataError(
                        f"Line {number} of {self.path.name} is not {self.encoding or 'UTF-8'} "
                        "text. Name its encoding, such as data.encoding=cp1252 for a file from "
                        "Western Windows, or utf-16. A binary file needs its usual extension."
                    )
                if len(line) == LONGEST_LINE:
                    raise self._too_long(f"Line {number}")
                yield line

    def _too_long(self, line: str) -> DataError:
        return DataError(
            f"{line} of {self.path.name} is longer than the limit of {LONGEST_LINE // 2**20} MB. "
            "Check that the file is a table."
        )
