"""The `recipe` key: a model that is fitted as it stands, in place of a search."""

from typing import Any

from pydantic import Field

from harness.settings.base import Settings


class Member(Settings):
    family: str
    model: dict[str, Any]
    features: dict[str, Any] = Field(default_factory=dict)
    resample: dict[str, Any] | None = None
    rows: float = Field(1.0, gt=0, le=1)  # the share of the training rows that it learns from
    params: dict[str, Any] = Field(default_factory=dict)  # that its search chose, for display


class VoteSettings(Settings):
    weights: tuple[float, ...]
    hard: bool = False
    sharpness: float = 1.0


class RecipeSettings(Settings):
    members: tuple[Member, ...] = Field(min_length=1)
    vote: VoteSettings | None = None  # a stack has none, as it is fitted again
    cutoff: float | None = None
    origin: str = ""  # the model that it was taken from
