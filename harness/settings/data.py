"""The `data.*` keys."""

from typing import Any, Literal

from pydantic import Field

from harness.settings.base import Names, Settings

Task = Literal["binary", "multiclass", "regression"]


class DataSettings(Settings):
    path: str | None = None
    loader: str | None = None
    options: dict[str, Any] = Field(default_factory=dict)  # the loader's keyword arguments

    target: str | None = None  # a column, or an expression such as `num > 0`
    task: Task | Literal["classification"] | None = None
    positive: str | bool | None = None
    transform: Literal["log", "log1p"] | None = None

    id: str | None = None
    drop: Names = ()
    group: str | None = None
    time: str | None = None

    holdout: float = Field(0.2, ge=0, lt=1)
    stratify: bool = True
    copies: Literal["together", "ignore"] = "together"
