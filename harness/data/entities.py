"""Finding the columns that may name a recurring entity, such as a patient or a device.

A district repeats just as a patient does, and no statistic tells them apart. What differs is that
new rows bring new patients, and only the column's name and spelling can show that.
"""

import math
import re

import numpy as np
import pandas as pd

from harness.data.ordering import words_of

FEWEST_ENTITIES = 7  # for a holdout and five folds
FEWEST_UNNAMED = 20  # values of a column whose name does not say that it holds entities
MOST_CANDIDATES = 3

# Those who take part in a study: a model is for others than these.
SUBJECTS = (
    "subject|subj|patient|participant|person|individual|respondent|volunteer|proband|speaker|"
    "donor|child|infant|student|pupil|paciente|animal|specimen|rat|mouse|chick|cow|pig|dog|bird"
)
OTHERS = (
    "customer|cust|client|cliente|kunde|user|member|account|household|family|employee|driver|"
    "worker|player|athlete|author|writer|reviewer|seller|borrower|company|firm|session|device|"
    "sensor|machine|engine|unit|meter|vehicle|asset|serial"
)
ID = "id|uid|uuid|guid|no|nr|num|number|key|code|name|ref|hash"
BARE_ID = "[psu]?id|uuid|guid|nr|no"
CATEGORIES = re.compile(
    r"\b(type|kind|category|cat|class|group|segment|status|level|grade|tier|plan|model|brand|make|"
    r"channel|department|dept|diag\w*|district|region|country|county|state|province|city|town|area|"
    r"zone|ward|neighbou?rhood|borough|zip\w*|post\w*|location|store|shop|branch|site|station)\b"
)


def names_subjects(name: str) -> bool:
    """Tell whether a column is called after the subjects of a study, as `patient_id` is."""
    return _is_called(name, SUBJECTS)


def entity_candidates(frame: pd.DataFrame, moments: np.ndarray | None) -> list[str]:
    """Return the columns that may name an entity, those that say so by their name first.

    Args:
        frame: The table, without its target.
        moments: The rows' moments, if they have any.
    """
    named, unnamed = [], []
    for name, column in frame.items():
        words = words_of(str(name))
        if _is_called(str(name), f"{SUBJECTS}|{OTHERS}") or re.fullmatch(BARE_ID, "".join(words)):
            # A few words under a bare noun are kinds: a subject of History, a device of Tablet.
            fewest = FEWEST_UNNAMED if len(words) == 1 and _holds_words(column) else FEWEST_ENTITIES
            named += [name] if _recurs(column, fewest, 0.2) else []
        elif not CATEGORIES.search(" ".join(words)) and _may_be_entity(frame, name, moments):
            unnamed.append(name)
    return [*named, *unnamed][:MOST_CANDIDATES]


def _is_called(name: str, nouns: str) -> bool:
    words = words_of(name)
    alone = re.fullmatch(f"({ID})?({nouns})({ID})?", "".join(words))
    return bool(alone or re.search(rf"\b({nouns}) ({ID})$", " ".join(words)))


def _recurs(column: pd.Series, fewest: int, share: float) -> bool:
    """Tell whether a column has enough labels, and `share` of its rows in repeated ones."""
    is_whole = column.dtype.kind in "iuf" and (column.dropna() % 1 == 0).all()
    if not (is_whole or column.dtype == "str"):
        return False
    counts = column.value_counts(dropna=False)
    if len(counts) < fewest or counts.iloc[0] > 0.4 * len(column):
        return False
    return bool(counts[counts > 1].sum() >= share * len(column))


def _may_be_entity(frame: pd.DataFrame, name: str, moments: np.ndarray | None) -> bool:
    column, words = frame[name], words_of(name)
    is_called_id = words == ["name"] or bool(words and re.fullmatch("u?u?id|guid", words[-1]))
    if not (is_called_id or _holds_codes(column)) or not _recurs(column, FEWEST_UNNAMED, 0.5):
        return False
    codes = pd.factorize(column, use_na_sentinel=False)[0]
    count = codes.max() + 1
    if moments is not None:
        cells = len(pd.unique(moments * count + codes))
        if cells > 0.5 * count * (moments.max() + 1):  # a panel: the same ones at every moment
            return False
    has_many = count >= math.sqrt(len(codes)) / 2
    return (is_called_id and has_many) or _has_traits(frame, name, codes)


def _holds_words(column: pd.Series) -> bool:
    return column.dtype == "str" and column.iloc[:200].str.fullmatch(r"\D{3,}").mean() > 0.5


def _holds_codes(column: pd.Series) -> bool:
    """Tell whether labels are written like P0017."""
    if column.dtype != "str":
        return False
    return column.iloc[:200].str.fullmatch(r"\S*\d\S*").mean() > 0.9


def _has_traits(frame: pd.DataFrame, name: str, codes: np.ndarray) -> bool:
    """Tell whether some other column is nearly the same in all the rows of one label."""
    some = codes < 200
    numbers = frame[some].drop(columns=name).select_dtypes("number").iloc[:, :100].rank()
    within = numbers.groupby(codes[some]).var().mean()
    return bool((within < 0.2 * numbers.var()).any())
