"""Short names for content, equal across processes and machines."""

import hashlib
import json
from typing import Any

import numpy as np
import pandas as pd


def fingerprint(*parts: Any) -> str:
    """Hash `parts`. The order of a mapping's keys counts, so sort them where it should not."""
    return hashlib.sha256(json.dumps(parts, default=_digest).encode()).hexdigest()[:16]


def row_hashes(frame: pd.DataFrame) -> np.ndarray:
    """Return one number a row, equal for rows of equal content."""
    return pd.util.hash_pandas_object(frame, index=False).to_numpy()


def label_hashes(column: pd.Series) -> np.ndarray:
    """Return one number a row, equal for one label however a file spells it: 7, 007 or 7.0."""
    codes, labels = pd.factorize(column, use_na_sentinel=False)
    text = pd.Series(labels).astype("str").fillna("").str.strip().str.casefold()
    text = text.str.replace(r"^0*(\d+)(\.0*)?$", r"\1", regex=True)
    return pd.util.hash_array(text.to_numpy(object), categorize=False)[codes]


def _digest(value: Any) -> str:
    if isinstance(value, np.ndarray) and value.dtype != object:
        return hashlib.sha256(np.ascontiguousarray(value).data).hexdigest()
    import joblib

    return str(joblib.hash(value))
