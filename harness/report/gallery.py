"""Pictures and recordings on a page, which holds small copies of them."""

from base64 import b64encode
from collections.abc import Iterator
from io import BytesIO

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib import colormaps
from PIL import Image, ImageOps

from harness.evaluation.problem import Problem
from harness.features.media.encoder import Encoded, UnreadableError, decode, file_name
from harness.report.blocks import Panel, macro
from harness.report.text import cell, shown_note

Group = tuple[str, list[tuple[Encoded, list[str]]]]  # a title, and files with their captions

MOST_COLUMNS, MOST_CLASSES, RANGES = 3, 24, 5
PER_CLASS = {"image": 5, "audio": 2}
SIDE, SPECTROGRAM = 128, (200, 64)  # pixels
PLAYED_SECONDS = 5
NOTES = {"image": "", "audio": f" Log-mel spectrograms, and the first {PLAYED_SECONDS} s to play."}


def examples(problem: Problem) -> Iterator[Panel]:
    """Show some training files of each class, or of each range of a numeric target."""
    rows = np.random.default_rng(problem.seed).permutation(problem.train)
    for name in problem.schema.files[:MOST_COLUMNS]:
        kind, cells = problem.schema.kinds[name], problem.X[name].iloc[rows]
        filled = cells.notna().to_numpy()
        groups = _groups(problem, rows[filled])
        cells = cells[filled]
        galleries: list[Group] = [
            (title, [(file, []) for file in cells.iloc[places[: PER_CLASS[kind]]]])
            for title, places in groups[:MOST_CLASSES]
        ]
        note = "Training rows, drawn at random." + NOTES[kind]
        note += shown_note(len(galleries), len(groups), "classes, the commonest")
        yield Panel(f"Examples of {name}", gallery(kind, galleries), note, wide=True)


def gallery(kind: str, groups: list[Group]) -> Markup:
    """Render titled `groups` of files of one `kind`, each file with the lines of its caption."""
    cards = [
        (title, [(*_previews(file, kind), file_name(file), lines) for file, lines in files])
        for title, files in groups
    ]
    return macro("gallery", kind, cards)


def _groups(problem: Problem, rows: np.ndarray) -> list[tuple[str, np.ndarray]]:
    """Return each class or range of the target, with its positions among `rows`."""
    y = problem.y[rows]
    if problem.target.classes:
        labels = pd.Series(y).value_counts().sort_index().nlargest(len(y)).index
        return [(str(problem.target.classes[k]), np.flatnonzero(y == k)) for k in labels]
    ranges = np.ceil(pd.Series(y).rank(pct=True).to_numpy() * RANGES)
    parts = [np.flatnonzero(ranges == number) for number in np.unique(ranges)]
    return [(f"{cell(y[part].min())} to {cell(y[part].max())}", part) for part in parts]


def _previews(file: Encoded, kind: str) -> tuple[str, str]:
    """Return a picture and any sound as data addresses; neither if the file has gone."""
    try:
        content = decode(file, kind, SIDE)
    except UnreadableError:
        return "", ""
    picture, sound = BytesIO(), BytesIO()
    if kind == "image":
        ImageOps.contain(content, (SIDE, SIDE)).save(picture, "JPEG", quality=85)
        return _address("image/jpeg", picture), ""
    import soundfile

    from harness.features.media.sound import RANGE_DB, RATE, log_mel

    decibels = log_mel(content).T[::-1]
    colours = colormaps["magma"](1 + (decibels - decibels.max()) / RANGE_DB, bytes=True)
    Image.fromarray(colours[..., :3]).resize(SPECTROGRAM).save(picture, "JPEG", quality=85)
    soundfile.write(sound, content[: PLAYED_SECONDS * RATE].clip(-1, 1), RATE, format="MP3")
    return _address("image/jpeg", picture), _address("audio/mpeg", sound)


def _address(media_type: str, content: BytesIO) -> str:
    return f"data:{media_type};base64,{b64encode(content.getvalue()).decode()}"
