"""Column names: tidying them, and finding one however it was typed."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

from harness.data.entities import ID, OTHERS, SUBJECTS
from harness.data.ordering import words_of

_ENTITY = re.compile(
    rf"({SUBJECTS}|{OTHERS}|order|invoice|ticket|batch|lot) ?({ID})?"
    r"|id .*|(.* )?([ug]?u?id)|.* (no|nr|number|key)"
)


def tidy(text: object) -> str:
    """Return `text` without padding, doubled spaces or invisible characters."""
    visible = str(text).replace("\ufeff", "").replace("\u200b", "").replace("\0", "")
    return " ".join(unicodedata.normalize("NFC", visible).split())


def clean_names(names: Iterable[object]) -> list[str]:
    """Make names tidy and distinct. Blanks and repeats get the names that pandas gives them."""
    tidied = [
        tidy(" ".join(map(str, name)) if isinstance(name, tuple) else name) or f"Unnamed: {place}"
        for place, name in enumerate(names)
    ]
    taken = set(tidied)
    repeats: dict[str, int] = {}
    for place, name in enumerate(tidied):
        if name not in repeats:
            repeats[name] = 0
            continue
        while tidied[place] in taken:
            repeats[name] += 1
            tidied[place] = f"{name}.{repeats[name]}"
        taken.add(tidied[place])
    return tidied


def as_written(written: Iterable[object], clean: Iterable[str]) -> dict[str, str]:
    """Map each clean name to the name that pandas would give the column, where the two differ."""
    found, seen = {}, Counter[str]()
    for name, cell in zip(clean, written, strict=True):
        if isinstance(cell, str) and cell:
            found[name] = f"{cell}.{seen[cell]}" if seen[cell] else cell
            seen[cell] += 1
    return {name: cell for name, cell in found.items() if cell != name}


def is_unnamed(name: str) -> bool:
    """Tell whether `name` is the one that pandas gives a column without a header."""
    return re.fullmatch(r"Unnamed: \d+(\.\d+)?", name) is not None


def names_entities(name: object) -> bool:
    """Tell whether a name is one for ids, of which new rows are expected to bring new ones."""
    return bool(_ENTITY.fullmatch(" ".join(words_of(str(name)))))


def name_key(name: object) -> str:
    """Return what the spellings of a column's `name` share, whatever their case and spaces."""
    return re.sub(r"[ _]", "", tidy(name).casefold())


def find_names(wanted: Iterable[str], columns: Iterable[str]) -> dict[str, str]:
    """Find the column that each wanted name means. Case and spaces count only to tell two apart.

    Args:
        wanted: Names as a user or a model spells them. One with no column is left out.
        columns: The table's names.
    """
    wanted, columns = list(wanted), set(columns)
    found = {name: tidy(name) for name in wanted if name in columns or tidy(name) in columns}
    if len(found) == len(wanted):
        return found
    by_key: dict[str, list[str]] = {}
    for column in columns.difference(found.values()):
        by_key.setdefault(name_key(column), []).append(column)
    for name in wanted:
        matches = by_key.get(name_key(name), [])
        if name not in found and len(matches) == 1:
            found[name] = matches.pop()
    return found
