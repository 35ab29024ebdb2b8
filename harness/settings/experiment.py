"""An Experiment: everything that one study needs to know."""

import math
import re
from pathlib import PurePath
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from harness.settings.base import Names, Settings, as_list
from harness.settings.data import DataSettings
from harness.settings.encoder import EncoderSettings
from harness.settings.location import StoreSettings
from harness.settings.recipe import RecipeSettings
from harness.settings.secrets import redact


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


class StartingPoint(Settings):
    model: str
    params: dict[str, Any] = Field(default_factory=dict)
    rows: tuple[float, float] = (0, math.inf)
    cells: tuple[float, float] = (0, math.inf)
    classes: tuple[float, float] = (0, math.inf)  # a number has none
    vectors: bool = False  # it is only for tables with images, sound or embeddings of text
    embedding: Literal["only", "without"] | None = None  # likewise, with a pretrained encoder
    sample: int | None = Field(None, ge=10)  # the most rows that it learns from
    sample_cells: float = Field(math.inf, gt=0)  # and the most cells
    cost: float = Field(1, gt=0)

    def suits(self, rows: int, cells: float, classes: int) -> bool:
        """Tell whether this entry is meant for a table of so many `rows`, `cells` and `classes`."""
        sizes = (rows, self.rows), (cells, self.cells), (classes, self.classes)
        return all(low <= size <= high for size, (low, high) in sizes)


class SearchSettings(Settings):
    method: Literal["sampler", "grid", "halving", "defaults"] = "sampler"
    sampler: dict[str, Any] = Field(default_factory=dict)  # `_target_` and its arguments

    trials: int | None = Field(None, ge=1)
    seconds: float | None = Field(None, gt=0)
    per_family: int | None = Field(None, ge=1)
    fit_seconds: float = Field(3600, gt=0)

    race: bool = False
    z: float = Field(0.5, ge=0)
    window: int = Field(4, ge=1)

    resolution: int = Field(3, ge=2)
    objective: Literal["fit_time", "predict_time"] | None = None  # minimised beside the score

    resource: Literal["rows", "trees"] = "rows"
    factor: int = Field(3, ge=2)
    candidates: Literal["random", "grid"] = "random"

    def identity(self) -> dict[str, Any]:
        """Return the settings that decide the sequence of trials; a budget only ends it."""
        decisive = self.model_dump(exclude={"trials", "seconds", "fit_seconds"})
        return decisive | {"first_rung": self.trials if self.method == "halving" else None}

    def ending_after(self, trials: int) -> "SearchSettings":
        """Return this search with a count of `trials` in place of its time budget."""
        first_rung = self.method == "halving"  # there, `trials` is not where the search ends
        count = self.trials if first_rung else trials
        return self.model_copy(update={"seconds": None, "trials": count})

    @property
    def label(self) -> str:
        """Return the short name of the sampler or method, such as `tpe` or `grid`."""
        sampler = str(self.sampler.get("_target_", "")).rpartition(".")[2]
        return sampler.removesuffix("Sampler").lower() if self.method == "sampler" else self.method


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
