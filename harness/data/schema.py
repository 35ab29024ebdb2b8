"""The column types learnt in training, and how new rows are brought to them."""

from dataclasses import dataclass
from typing import Literal

import pandas as pd

from harness.errors import DataError

Kind = Literal["numeric", "category", "text", "date", "ignored"]


@dataclass(frozen=True)
class Schema:
    kinds: dict[str, Kind]

    @property
    def features(self) -> list[str]:
        return [name for name, kind in self.kinds.items() if kind != "ignored"]

    def conform(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The feature columns of `frame`, with the types learnt in training."""
        if missing := [name for name in self.features if name not in frame]:
            raise DataError(f"The table lacks the column '{missing[0]}', which the model needs.")
        dtypes = {"numeric": "float64", "date": "datetime64[us]"}
        return frame[self.features].astype(
            {name: dtypes.get(self.kinds[name], "str") for name in self.features}
        )
