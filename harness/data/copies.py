"""Finding rows that are copies of one another, so that no split separates them."""

import numpy as np
import pandas as pd

from harness.data.fingerprint import row_hashes

NEGLIGIBLE_SHARE = 0.01


def first_alike(values: np.ndarray) -> np.ndarray:
    """For each position, the first position with the same value."""
    _, first, inverse = np.unique(values, return_index=True, return_inverse=True)
    return first[inverse]


def originals(X: pd.DataFrame, y: np.ndarray, hashes: np.ndarray) -> np.ndarray | None:
    """For each row the position of its first copy, or None if copies cannot inflate a score.

    Equal rows are not always copies: a table of a few coarse columns has many by chance, and
    one pattern, such as all zeros, may be common in the world. New data has those too.
    """
    own = np.arange(len(hashes))
    first = first_alike(hashes)
    common = np.bincount(first)[first] > max(25, 0.005 * len(first))
    first = np.where(common, own, first)
    copies = int((first != own).sum())
    if copies <= NEGLIGIBLE_SHARE * len(first):
        return None
    distinct, by_chance = len(np.unique(hashes)), _distinct_by_chance(X, y)
    return first if len(first) - distinct > 2 * (len(first) - by_chance) else None


def labelled_hashes(X: pd.DataFrame, y: np.ndarray) -> np.ndarray:
    return row_hashes(X) * np.uint64(31) + pd.util.hash_array(y)


def _distinct_by_chance(X: pd.DataFrame, y: np.ndarray) -> int:
    """How many different rows there are once the columns are shuffled independently."""
    random = np.random.default_rng(0)
    shuffled = X.apply(lambda column: column.array.take(random.permutation(len(column))))
    return len(np.unique(labelled_hashes(shuffled, y)))
