"""Learning the labels of a column that holds neither numbers nor dates."""

import re
from collections import Counter
from collections.abc import Collection

import pandas as pd
import pyarrow as pa

from harness.data.columns.cells import sample
from harness.data.columns.levels import label
from harness.data.reading.request import Notes

_BOOLEANS = {"true": "True", "false": "False"}


def is_prose(text: pd.Series) -> bool:
    """Whether these are names or sentences, which repeat too seldom to be categories."""
    some = sample(text).dropna()
    distinct = some.drop_duplicates()
    if len(distinct) < 10:
        return False
    words, share = distinct.str.count(r"\S+").mean(), len(distinct) / len(some)
    is_long = words >= 5 and len(distinct) > 100
    return bool(is_long or (words >= 3 and share > 0.5) or (words >= 1.8 and share > 0.9))


def learn_levels(
    name: str,
    tally: pa.StructArray,
    missing: Collection[str],
    given: Collection[str],
    exact: bool,
    notes: Notes,
) -> tuple[str, ...]:
    """The distinct labels, each in its most common spelling. `given` is data.missing."""
    counts: Counter[str] = Counter()
    for cell, count in zip(*(part.to_pylist() for part in tally.flatten()), strict=True):
        counts[label(cell or "")] += count

    blanks = {word for word in counts if word in missing}
    if "NA" in blanks and "NA" not in given and _are_short_codes(counts.keys() - blanks):
        blanks.remove("NA")
        notes.add("'NA' is kept as a label in", "data.missing=NA", name)
    for word in sorted(blanks - {""}):
        notes.add(f"'{word}' is read as missing in", "data.keep", name)

    levels: dict[str, str] = {}
    for cell, _ in counts.most_common():
        key = cell if exact else cell.casefold()
        if cell not in blanks and levels.setdefault(key, cell) != cell:
            notes.add("Labels that differ only in case are merged in", "data.exact", name)
    if levels.keys() <= _BOOLEANS.keys():
        return tuple(sorted(_BOOLEANS[level] for level in levels))
    return tuple(sorted(levels.values()))


def _are_short_codes(labels: set[str]) -> bool:
    """Among labels such as EU, AS and APAC, NA is one more code."""
    are_capitals = all(re.fullmatch("[A-Z]{2,5}", text) for text in labels)
    return are_capitals and (any(len(text) == 2 for text in labels - {"NO"}) or "EMEA" in labels)
