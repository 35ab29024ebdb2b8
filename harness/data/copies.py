"""Finding rows that are copies of one another, so that no split separates them."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from harness.data.fingerprint import row_hashes

NEGLIGIBLE_SHARE = 0.01


def first_alike(values: np.ndarray) -> np.ndarray:
    """Return, for each position, the first position with the same value."""
    _, first, inverse = np.unique(values, return_index=True, return_inverse=True)
    return first[inverse]


@dataclass(frozen=True)
class Copies:
    first: np.ndarray  # each row's first copy; a common row is its own
    common: np.ndarray  # whether each row is of a pattern that is common in the world
    harmless: Literal["few", "chance"] | None  # why the other copies cannot inflate a score


def find_copies(
    X: pd.DataFrame, y: np.ndarray, hashes: np.ndarray, texts: Collection[str] = ()
) -> Copies:
    """Find the copies among rows with these `hashes`; `texts` are the columns of free text.

    Equal rows are not always copies: a table of a few coarse columns has many by chance, and
    one pattern, such as all zeros, may be common in the world. New data has those too.
    """
    own = np.arange(len(hashes))
    first = first_alike(hashes)
    common = np.bincount(first)[first] > max(25, 0.005 * len(first))
    first = np.where(common, own, first)
    if (first != own).sum() <= NEGLIGIBLE_SHARE * len(first):
        return Copies(first, common, "few")
    distinct, by_chance = len(np.unique(hashes)), _distinct_by_chance(X, y, texts)
    beyond_chance = len(first) - distinct > 2 * (len(first) - by_chance)
    return Copies(first, common, None if beyond_chance else "chance")


def originals(
    X: pd.DataFrame, y: np.ndarray, hashes: np.ndarray, texts: Collection[str] = ()
) -> np.ndarray | None:
    """Return the position of each row's first copy, or None if copies cannot inflate a score."""
    copies = find_copies(X, y, hashes, texts)
    return None if copies.harmless else copies.first


def labelled_hashes(X: pd.DataFrame, y: np.ndarray) -> np.ndarray:
    return row_hashes(X) * np.uint64(31) + pd.util.hash_array(y)


def _distinct_by_chance(X: pd.DataFrame, y: np.ndarray, texts: Collection[str]) -> int:
    """Count the different rows once the columns are shuffled independently."""
    random = np.random.default_rng(0)
    shuffled = X.apply(lambda column: column.array.take(random.permutation(len(column))))
    # Chance does not write a sentence twice, but shuffling a lone text column keeps its repeats.
    for name in texts:
        shuffled[name] = np.where(shuffled[name].isna(), -1, np.arange(len(X)))
    return len(np.unique(labelled_hashes(shuffled, y)))
