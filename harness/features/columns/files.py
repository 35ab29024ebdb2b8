"""Columns of pictures and recordings. A cell names a file, or holds one."""

import hashlib
from base64 import b64decode
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import pandas as pd

from harness.errors import DataError
from harness.features.columns.base import RETYPE, Column, Reading
from harness.features.columns.cells import sample
from harness.features.media.encoder import Encoded, Encoder, UnreadableError, carrying

IMAGES = (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff", ".gif", ".pgm", ".ppm")
RECORDINGS = (".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff")
PATH = "path"  # the column that a folder's files are listed in
MOST_BYTES = 500 * 2**20
TOO_LARGE = f"is larger than the limit of {MOST_BYTES // 2**20} MB"


@dataclass(frozen=True, kw_only=True)
class File(Column):
    """Files, each read as the digest of its content, so that its name says nothing to a model."""

    kind: Literal["image", "audio"]
    pretrained: Encoder | None = None
    suffixes: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def detect(cls, cells: pd.Series, reading: Reading) -> tuple[Self, Any] | None:
        column = cls()  # type: ignore[call-arg]
        if cells.name not in reading.forced:
            if cells.dtype.kind != "O":
                return None
            names = _names(sample(cells, 200), reading)
            if sum(name.lower().endswith(cls.suffixes) for name in names) <= len(names) / 2:
                return None
            if not _folder_with(_names(cells, reading), reading.folders):
                finding = f"No file that '{cells.name}' names is there, so it is read as text"
                reading.notes.add(finding, "paths are relative to the table's folder")
                return None
        reading.notes.add(f"Read as {column.kind} files", f"{RETYPE}=category", cells.name)
        return column, _digests(cells, reading)

    def parse(self, cells: pd.Series, reading: Reading) -> Any:
        values = _digests(cells, reading)
        try:
            Encoder(self.kind).encode(values.dropna())
        except UnreadableError as error:
            place = next(place for place, cell in enumerate(values) if cell is error.cell)
            raise DataError(f"{_where(cells, place)}: {error}") from error
        return values

    @property
    def encoders(self) -> tuple[Encoder, ...]:
        return Encoder(self.kind), *filter(None, [self.pretrained])


@dataclass(frozen=True, kw_only=True)
class Image(File):
    kind: Literal["image"] = "image"
    suffixes = IMAGES


@dataclass(frozen=True, kw_only=True)
class Audio(File):
    kind: Literal["audio"] = "audio"
    suffixes = RECORDINGS


def _names(cells: pd.Series, reading: Reading) -> list[str]:
    """List the cells that could be paths."""
    names = (str(cell).strip() for cell in cells.tolist() if isinstance(cell, str | Path))
    return [name for name in names if name not in reading.missing]


def _folder_with(names: list[str], folders: tuple[str, ...]) -> str | None:
    """Return the first folder that holds any of these files. A column never mixes folders."""
    some = names[:: max(1, len(names) // 200)]
    return next((folder for folder in folders if any(_find(n, folder) for n in some)), None)


def _find(name: str, folder: str) -> Path | None:
    for spelling in dict.fromkeys([name, name.strip(), name.strip().replace("\\", "/")]):
        with suppress(OSError, RuntimeError):  # it is too long for a path, or names no user's home
            path = Path(folder, Path(spelling).expanduser())
            if path.is_file():
                return path.absolute()
    return None


def _digests(cells: pd.Series, reading: Reading) -> Any:
    """Read each cell as its file's digest. Without `reading.folders`, no path is looked at."""
    folders = reading.folders
    folder = (_folder_with(_names(cells, reading), folders) or folders[0]) if folders else None
    read: dict[Any, Encoded] = {}
    values: list[Encoded | None] = []
    for place, cell in enumerate(cells.tolist()):
        if isinstance(cell, Encoded):
            values.append(cell)
        elif pd.isna(cell) is True or (isinstance(cell, str) and cell.strip() in reading.missing):
            values.append(None)
        else:
            given = bytes(cell) if isinstance(cell, bytes | bytearray) else str(cell)
            try:
                read[given] = read.get(given) or _digest(given, folder)
            except DataError as error:
                raise DataError(f"{_where(cells, place)}: {error}") from error
            values.append(read[given])
    return carrying(values)


def _digest(cell: str | bytes, folder: str | None) -> Encoded:
    path = _find(cell, folder) if isinstance(cell, str) and folder is not None else None
    if path:
        try:
            if path.stat().st_size > MOST_BYTES:
                raise DataError(f"'{path}' {TOO_LARGE}.")
            with path.open("rb") as file:
                return Encoded(hashlib.file_digest(file, "sha256").hexdigest()[:32], path)
        except OSError as error:
            raise DataError(f"'{path}' cannot be opened ({error.strerror}).") from error
    content = cell if isinstance(cell, bytes) else _from_base64(cell)
    if content is None and folder is None:
        raise DataError("a served model opens no path or address. Send the file's bytes in base64.")
    if content is None:
        looked = Path(str(folder)).resolve()
        raise DataError(f"there is no file {cell[:200]!r}. It was looked for in {looked}.")
    if len(content) > MOST_BYTES:
        raise DataError(f"the file {TOO_LARGE}.")
    return Encoded(hashlib.sha256(content).hexdigest()[:32], content)


def _from_base64(cell: str) -> bytes | None:
    text = cell.partition(";base64,")[2] if cell.startswith("data:") else cell
    try:
        content = b64decode("".join(text.split()), validate=True)
    except ValueError:
        return None
    return content if len(content) > 24 else None  # a short name can be base64 by chance


def _where(cells: pd.Series, place: int) -> str:
    row = cells.index[place] if isinstance(cells.index, pd.RangeIndex) else place
    return f"Column '{cells.name}', data row {row + 1}"
