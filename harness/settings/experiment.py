"""An Experiment: everything that one study needs to know."""

import re
from pathlib import PurePath
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from harness.settings.base import Names, Settings, as_list
from harness.settings.data import DataSettings
from harness.settings.encoder import EncoderSettings
from harness.settings.portfolio import StartingPoint
from harness.settings.recipe import RecipeSettings
from harness.settings.search import SearchSettings
from harness.settings.secrets import redact
from harness.settings.store import StoreSettings
from harness.settings.validation import CVSettings


class EnsembleSettings(Settings):
    method: Literal["greedy", "vote_hard", "vote_soft", "stack"]
    weights: dict[str, Annotated[float, Field(ge=0)]] = Field(default_factory=dict)  # by family

    @model_validator(mode="before")
    @classmethod
    def from_name(cls, value: Any) -> Any:
        return {"method": value} if isinstance(value, str) else value


class ErrorCosts(Settings):
    false_positive: float = Field(1, gt=0)
    false_negative: float = Field(1, gt=0)


class LogSettings(Settings):
    trials: Literal["all", "best"] = "all"
    models_mb: float = Field(500, ge=0)
    table: bool = False  # whether a copy of the features goes to MLflow
    curve: str | None = None
    curve_values: tuple[Any, ...] = ()


class ExecutorSettings(Settings):
    kind: Literal["local", "dask"] = "local"
    address: str | None = None
    memory_mb: float | None = Field(None, gt=0)  # for one worker; by default most of what is free


def _ensembles(value: Any) -> Any:
    return [item for item in as_list(value) if item != "none"]


class Experiment(StoreSettings):
    name: str | None = None
    seed: int = Field(0, ge=0, lt=2**32)

    data: DataSettings = DataSettings()
    metric: str | None = None
    metrics: Names = ()  # logged beside `metric`
    cv: CVSettings = CVSettings()

    encoder: EncoderSettings = EncoderSettings()
    features: dict[str, Any] = Field(default_factory=dict)
    resample: dict[str, Any] | None = None
    model: dict[str, dict[str, Any]] = Field(default_factory=dict)
    portfolio: tuple[StartingPoint, ...] = ()  # the first candidates of `model=auto`
    recipe: RecipeSettings | None = None  # what `retrain` fits, in place of a search

    search: SearchSettings = SearchSettings()
    threshold: float | str | ErrorCosts | None = None
    ensemble: Annotated[tuple[EnsembleSettings, ...], BeforeValidator(_ensembles)] = ()
    refit: Literal["train", "all", "folds"] = "all"

    log: LogSettings = LogSettings()
    workers: int | None = Field(None, ge=1)
    executor: ExecutorSettings = ExecutorSettings()

    @property
    def title(self) -> str:
        """Return the name of the MLflow experiment and of the registered model."""
        if self.name:
            return self.name
        if self.data.loader:
            return re.split(r"[.:]", self.data.loader)[-1].removeprefix("load_")
        file = PurePath(redact(self.data.path or "table").partition("?")[0]).name
        stem = re.sub(r"(\.[A-Za-z]\w{0,6})+$", "", file.removeprefix("harness:"))
        return re.sub(r"[^\w.-]+", "_", stem).strip("_") or "table"

    @property
    def models(self) -> str:
        """Name the families to search, as `model=` would."""
        return "auto" if self.portfolio else ",".join(self.model)

    @property
    def cutoff_rule(self) -> float | str | ErrorCosts | None:
        """Return `threshold`, or the cutoff that it gave when the recipe was found."""
        if self.recipe and self.recipe.cutoff is not None:
            return self.recipe.cutoff
        return self.threshold

    def public(self) -> dict[str, Any]:
        """Return the settings as plain data that is safe to print or log."""
        return redact(self.model_dump())
