"""Finding rows that are copies of one another, so that no split separates them."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from harness.data.fingerprint import row_hashes

NEGLIGIBLE_SHARE = 0.01
PLACEHOLDER_SHARE = 0.05  # a file in more rows than this is one like "no picture yet"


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

    Args:
        X: The features.
        y: The coded target.
        hashes: Each row's hash.
        texts: The columns of free text.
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
    X: pd.DataFrame,
    y: np.ndarray,
    hashes: np.ndarray,
    texts: Collection[str] = (),
    files: Collection[str] = (),
) -> np.ndarray | None:
    """Return the position of each row's first copy, or None if copies cannot inflate a score.

    Rows that share a file in one of the columns `files` are copies, however few they are and
    whatever else they hold.

    Args:
        X: The features.
        y: The coded target.
        hashes: Each row's hash.
        texts: The columns of free text.
        files: The columns of images or sounds.
    """
    copies = find_copies(X, y, hashes, [*texts, *files])
    first = None if copies.harmless else copies.first
    if not files:
        return first
    own = np.arange(len(X))
    links = [own if first is None else first]
    for name in files:
        alike = first_alike(pd.factorize(X[name])[0])
        is_placeholder = np.bincount(alike)[alike] > max(25, PLACEHOLDER_SHARE * len(X))
        links.append(np.where(is_placeholder | X[name].isna(), own, alike))
    ends = np.tile(own, len(links)), np.concatenate(links)
    graph = coo_array((np.ones(len(ends[0])), ends), shape=(len(X), len(X)))
    count, parts = connected_components(graph, directed=False)
    return first_alike(parts) if count < len(X) else None


def labelled_hashes(X: pd.DataFrame, y: np.ndarray) -> np.ndarray:
    """Return one number a row, equal for rows with the same features `X` and target `y`."""
    return row_hashes(X) * np.uint64(31) + pd.util.hash_array(y)


def _distinct_by_chance(X: pd.DataFrame, y: np.ndarray, texts: Collection[str]) -> int:
    """Count the different rows once the columns are shuffled independently."""
    random = np.random.default_rng(0)
    shuffled = X.apply(lambda column: column.array.take(random.permutation(len(column))))
    # Chance does not write a sentence twice, but shuffling a lone text column keeps its repeats.
    for name in texts:
        shuffled[name] = np.where(shuffled[name].isna(), -1, np.arange(len(X)))
    return len(np.unique(labelled_hashes(shuffled, y)))
