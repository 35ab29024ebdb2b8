"""How to build one model, with no range or choice left open."""

from dataclasses import dataclass, field
from typing import Any

from harness.settings.data import Task


@dataclass(frozen=True)
class Recipe:
    family: str  # the model's short name, such as "rf"
    model: dict[str, Any]  # its entry in conf/model: classifier, regressor, params, ...
    features: dict[str, Any] = field(default_factory=dict)  # named steps in order; None skips one
    resample: dict[str, Any] | None = None

    @property
    def params(self) -> dict[str, Any]:
        return self.model.get("params") or {}


@dataclass(frozen=True)
class Context:
    """What a recipe may know about the problem. Nothing here is learnt from a scored row."""

    task: Task
    classes: tuple[Any, ...]  # the user's labels; estimators see their positions, 0 to k - 1
    kinds: dict[str, str]  # of each feature column, such as numeric, category or text
    seed: int
    ordered: bool = False  # rows come in time order
    encoders: dict[str, Any] = field(default_factory=dict)  # as `Schema.encoders`
