"""Learning the labels of a column that holds neither numbers nor dates."""

import re
from collections import Counter
from collections.abc import Collection

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from harness.features.columns.cells import LOST_IN_CSV, sample
from harness.features.columns.levels import Levels, label
from harness.io.request import Notes

_BOOLEANS = {"true": "True", "false": "False"}
FEW_BLANKS = 0.05  # of a label's rows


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


def blank_label(name: str, column: pd.Series, lost: Collection[str], notes: Notes) -> str | None:
    """The label that a blank must mean for every reader to agree. pandas blanks those in `lost`."""
    if not lost:
        return None
    first, *others = sorted(lost)
    blanks = int(column.isna().sum())
    if others or blanks >= FEW_BLANKS * (column == first).sum():
        labels = " or ".join(f"'{label}'" for label in (first, *others))
        finding = f"Post JSON to a server, as in CSV it cannot tell {labels} from a blank in"
        notes.add(finding, "data.missing merges them", name)
        return None
    why = f"the label '{first}', which pandas and MLflow turn into a blank, in"
    if blanks:
        notes.add(f"A few blanks are read as {why}", "data.missing", f"{name} ({blanks:,})")
    else:
        notes.add(f"Blanks in new rows will be read as {why}", "data.missing", name)
    return first


def lost_in_csv(distinct: pa.Array, levels: Levels) -> set[str]:
    """The labels that pandas reads as missing, in any of the spellings that the column has."""
    words = LOST_IN_CSV.intersection(pc.utf8_trim_whitespace(distinct).to_pylist())
    return {found for word in words if (found := levels.find(word))}


def _are_short_codes(labels: set[str]) -> bool:
    """Among labels such as EU, AS and APAC, NA is one more code."""
    are_capitals = all(re.fullmatch("[A-Z]{2,5}", text) for text in labels)
    return are_capitals and (any(len(text) == 2 for text in labels - {"NO"}) or "EMEA" in labels)
