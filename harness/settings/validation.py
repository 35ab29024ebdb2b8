"""The `cv.*` keys."""

from typing import Any, Literal

from pydantic import Field, model_validator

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
        "splitter",
    ] = "auto"
    folds: int = Field(5, ge=2, le=1000)
    shuffle: bool = True
    repeats: int = Field(3, ge=1, le=100)
    test_size: float = Field(0.2, gt=0, lt=1)
    train_size: float | None = Field(None, gt=0, lt=1)
    gap: int = Field(0, ge=0)
    splitter: str | None = None  # the import path of a scikit-learn splitter, or of a list of folds

    @model_validator(mode="before")
    @classmethod
    def _splitter_sets_kind(cls, value: Any) -> Any:
        given = isinstance(value, dict) and value.get("splitter")
        return value | {"kind": "splitter"} if given else value
