"""The entries of `portfolio`, which conf/model/auto.yaml explains."""

import math
from typing import Any, Literal

from pydantic import Field

from harness.settings.base import Settings


class StartingPoint(Settings):
    model: str
    params: dict[str, Any] = Field(default_factory=dict)
    rows: tuple[float, float] = (0, math.inf)
    cells: tuple[float, float] = (0, math.inf)
    vectors: bool = False  # it is only for tables with images, sound or embeddings of text
    embedding: Literal["only", "without"] | None = None  # likewise, with a pretrained encoder
    sample: int | None = Field(None, ge=10)
    cost: float = Field(1, gt=0)

    def suits(self, rows: int, cells: int) -> bool:
        """Tell whether this entry is meant for a table of so many `rows` and `cells`."""
        return self.rows[0] <= rows <= self.rows[1] and self.cells[0] <= cells <= self.cells[1]
