"""Frozen encoders, and the cells that carry their vectors from the reader to the folds."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from harness.errors import DataError, counted

MOST_NAMED = 5  # broken files
BATCHES = {"text": 32, "image": 8, "audio": 1}  # cells that a network takes at once
NETWORK_SIDE = 512  # pixels, enough for whatever size a network resizes to
LIBRARIES = {"text": (), "image": ("PIL",), "audio": ("soundfile",)}  # besides tqdm


class Encoded(str):
    """A text, or the digest of a file, together with its vectors.

    To pandas it is a string, so rows are hashed, compared, split and stored by their content,
    while whoever is handed the rows is handed their vectors too.
    """

    vectors: dict[str, np.ndarray]  # by the encoder's key
    source: Path | bytes | None  # a file's path or content

    def __new__(cls, value: str, source: Path | bytes | None = None) -> "Encoded":
        cell = super().__new__(cls, value)
        cell.vectors, cell.source = {}, source
        return cell


def carrying(cells: Iterable[Any]) -> Any:
    """Return an array of strings and blanks in which every string is `Encoded`."""
    made: dict[str, Encoded] = {}

    def wrapped(cell: Any) -> Encoded | None:
        if isinstance(cell, Encoded):
            return cell
        return made.setdefault(cell, Encoded(cell)) if isinstance(cell, str) else None

    # Arrow's strings would keep only the text.
    return pd.array([wrapped(cell) for cell in cells], pd.StringDtype("python", np.nan))


def file_name(cell: Any) -> Any:
    """Return the folder and name of a cell's file, or any other cell as it is."""
    source = cell.source if isinstance(cell, Encoded) else None
    if not isinstance(source, Path):
        return cell
    return "/".join(source.parts[-2:]).encode(errors="replace").decode()


class UnreadableError(DataError):
    """A file cannot be decoded."""

    def __init__(self, message: str, cell: Encoded | None = None) -> None:
        super().__init__(message)
        self.cell = cell


@dataclass(frozen=True)
class Encoder:
    """Gives each cell a vector: a pretrained model's embedding, or else classical features."""

    kind: Literal["text", "image", "audio"]
    model: str | None = None  # a name on the Hugging Face hub, or a folder's absolute path
    revision: str = ""  # the hub's commit, or the digest of the folder's files

    @property
    def key(self) -> str:
        return f"{self.kind} {self.model}@{self.revision}" if self.model else self.kind

    @property
    def libraries(self) -> tuple[str, ...]:
        """List the modules that encoding imports."""
        networks = ("torch", "transformers") if self.model else ()
        return "tqdm", *LIBRARIES[self.kind], *networks

    def encode(
        self, cells: Iterable[Encoded], keep: Callable[[list[Encoded]], None] | None = None
    ) -> None:
        """Give their vector to the cells that lack it, encoding each distinct one once.

        Args:
            cells: The cells, none of them blank.
            keep: Called with each batch as soon as it is encoded.
        """
        key = self.key
        copies: dict[Encoded, list[Encoded]] = {}
        for cell in cells:
            if key not in cell.vectors:
                copies.setdefault(cell, []).append(cell)
        if not copies:
            return
        from tqdm import tqdm

        waiting = sorted(copies, key=len, reverse=True)  # texts of one length need no padding
        size, broken = BATCHES[self.kind] if self.model else 1, []
        title = f"Encoding {self.kind}" + (f" with {self.model}" if self.model else "")
        with tqdm(desc=title, total=len(waiting), delay=1, leave=False, disable=None) as bar:
            for start in range(0, len(waiting), size):
                batch = waiting[start : start + size]
                try:
                    vectors = self._vectors(batch).astype(np.float32)
                except UnreadableError as error:
                    broken.append(error)
                    continue
                for first, vector in zip(batch, vectors, strict=True):
                    for cell in copies[first]:
                        cell.vectors[key] = vector
                if keep:
                    keep(batch)
                bar.update(len(batch))
        if broken:
            raise _all_of(broken)

    def _vectors(self, cells: Sequence[Encoded]) -> np.ndarray:
        if self.model:
            from harness.features.media.pretrained import embed

            inputs = [decode(cell, self.kind, NETWORK_SIDE) for cell in cells]
            return embed(self.kind, self.model, self.revision, inputs)
        if self.kind == "image":
            from harness.features.media.images import SIDE, describe_image

            return np.stack([describe_image(decode(cell, "image", 2 * SIDE)) for cell in cells])
        from harness.features.media.sound import describe_sound

        return np.stack([describe_sound(decode(cell, "audio")) for cell in cells])


def decode(cell: Encoded, kind: str, side: int = NETWORK_SIDE) -> Any:
    """Return the text, picture or samples that a cell stands for.

    Args:
        cell: The cell.
        kind: The kind of its column.
        side: The most pixels that a picture's short side needs.
    """
    if kind == "text":
        return str(cell)
    source = cell.source
    if source is None:
        raise UnreadableError("This store lacks the table's files. Give data.path.", cell)
    name = "The file" if isinstance(source, bytes) else f"'{source}'"
    try:
        with BytesIO(source) if isinstance(source, bytes) else source.open("rb") as file:
            if kind == "image":
                from harness.features.media.images import read_image

                return read_image(file, side)
            from harness.features.media.sound import read_sound

            return read_sound(file)
    except DataError as error:
        raise UnreadableError(f"{name} {error}.", cell) from error
    except OSError as error:
        raise UnreadableError(f"{name} cannot be opened ({error.strerror}).", cell) from error


def _all_of(broken: list[UnreadableError]) -> UnreadableError:
    """Name the files together, so that they can be mended in one go."""
    if len(broken) == 1:
        return broken[0]
    lines = list(dict.fromkeys(f"\n  {error}" for error in broken[:MOST_NAMED]))
    message = f"{counted(len(broken), 'file')} cannot be read, such as:{''.join(lines)}"
    return UnreadableError(message, broken[0].cell)
