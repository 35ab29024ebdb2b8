"""The `search.*` keys."""

from typing import Any, Literal

from pydantic import Field

from harness.settings.base import Settings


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
