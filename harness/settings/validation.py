"""The `cv.*` keys."""

from typing import Literal

from pydantic import Field

from harness.settings.base import Settings


class CVSettings(Settings):
    kind: Literal[
        "auto",
        "kfold",
        "stratified",
        "repeated",
        "shuffle",
        "stratified_shuffle",
        "loo",
        "group",
        "time",
    ] = "auto"
    folds: int = Field(5, ge=2, le=1000)
    shuffle: bool = True
    repeats: int = Field(3, ge=1, le=100)
    test_size: float = Field(0.2, gt=0, lt=1)
    train_size: float | None = Field(None, gt=0, lt=1)
    gap: int = Field(0, ge=0)
