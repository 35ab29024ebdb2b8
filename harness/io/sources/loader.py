"""A table that a function returns."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from harness.errors import ConfigError, DataError, HarnessError
from harness.io.request import check_shape
from harness.settings.importing import locate

TARGET = "target"


def load(path: str, options: dict[str, Any]) -> pd.DataFrame:
    """Call the function at import path `path` with `options`, and return its table."""
    function = locate(path, "data.loader")
    try:
        loaded = function(**options)
    except HarnessError:
        raise
    except Exception as error:
        raise ConfigError(
            f"data.loader: {path} failed with {type(error).__name__}: {error}. "
            "Its keyword arguments come from data.options."
        ) from error
    if isinstance(loaded, pd.DataFrame):
        return loaded
    if isinstance(loaded, Mapping) and {"data", "target"} <= loaded.keys():
        return _join(loaded["data"], loaded["target"], loaded.get("feature_names"))
    if isinstance(loaded, tuple | list) and len(loaded) == 2:
        return _join(loaded[0], loaded[1], None)
    raise DataError(
        f"data.loader: {path} returned {type(loaded).__name__}. "
        "It should return a DataFrame, an (X, y) pair or a scikit-learn Bunch."
    )


def _join(features: Any, labels: Any, names: Any) -> pd.DataFrame:
    if hasattr(features, "toarray"):
        check_shape(*features.shape)
        features = features.toarray()
    try:
        frame = pd.DataFrame(features)
        if not isinstance(features, pd.DataFrame):
            frame.columns = [f"x{i}" for i in range(frame.shape[1])] if names is None else names
        # By position: X and y need not share an index.
        frame.insert(frame.shape[1], TARGET, pd.Series(np.squeeze(labels)).array)
    except (ValueError, TypeError) as error:
        raise DataError(
            f"data.loader: X and y do not make a table ({error}). X needs rows and columns, none "
            f"of them called '{TARGET}', and y one value for each row."
        ) from error
    return frame
