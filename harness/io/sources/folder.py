"""A folder of pictures or recordings, as a table of each file's `path` and `label`."""

import os
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from harness.errors import DataError
from harness.features.columns.files import IMAGES, PATH, RECORDINGS
from harness.io.request import Request

LABEL = "label"
CLUTTER = ("thumbs.db", "desktop.ini", "__macosx", "@eadir")  # besides names that start with a dot
SPLITS = {"train", "training", "test", "testing", "val", "valid", "validation", "dev"}


def is_folder(path: str | None) -> bool:
    return bool(path) and Path(str(path)).expanduser().is_dir()


def file_folders(path: str | None) -> tuple[str, ...]:
    """Return where to look for the files that the table at `path` names: beside it, then here."""
    table = Path(path or ".").expanduser().absolute()
    if table.is_dir():
        return (str(table),)
    return (str(table.parent), ".") if table.is_file() else (".",)


def folder_batches(path: str, key: str, request: Request) -> Iterator[pd.DataFrame]:
    """Yield a row for each file below a folder, labelled by the subfolder that it is in.

    Args:
        path: The folder.
        key: The setting that gave the path, for error messages.
        request: Receives a note of the files that are left out.
    """
    root = Path(path).expanduser()
    files = sorted(file.relative_to(root) for file in _files_below(root, frozenset()))
    kinds = ([f for f in files if f.suffix.lower() in kind] for kind in (IMAGES, RECORDINGS))
    chosen = max(kinds, key=len)
    if not chosen:
        raise DataError(
            f"{key}: '{path}' is a folder without images or recordings. Name one file in it."
        )
    for file in sorted(set(files) - set(chosen)):
        request.notes.add("Left out as files of another kind", key, file.as_posix())
    labels = _labels([file.parts[:-1] for file in chosen], request)
    if request.target == LABEL and not request.streaming and len(set(labels) - {None}) < 2:
        raise DataError(
            f"{key}: '{path}' needs a subfolder for each class. Or give a table with a column "
            "of file paths, and name its data.target."
        )
    paths = pd.Series([file.as_posix() for file in chosen], dtype=object)  # it may not be UTF-8
    yield pd.DataFrame({PATH: paths, LABEL: pd.Series(labels, dtype=object)})


def _files_below(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
    """Walk a folder, following links unless they lead back to one of the folders `above`."""
    real = folder.resolve()
    if real in above:
        return
    for entry in list(os.scandir(folder)):
        if entry.name.startswith(".") or entry.name.lower() in CLUTTER:
            continue
        if entry.is_dir():
            yield from _files_below(Path(entry), above | {real})
        else:
            yield Path(entry)


def _labels(folders: list[tuple[str, ...]], request: Request) -> list[str | None]:
    """Label by the first level of folders that is no mere wrapper, nor `train` and `test`."""
    while any(len(parts) > 1 for parts in folders):
        names = {parts[0] for parts in folders if parts}
        if len(names) > 1:
            if not {name.lower() for name in names} <= SPLITS:
                break
            if not request.streaming:
                finding = f"The folders {', '.join(sorted(names))} are pooled and split anew"
                request.notes.add(finding, "data.path may name one of them")
        folders = [parts[1:] for parts in folders]
    return [parts[0] if parts else None for parts in folders]
