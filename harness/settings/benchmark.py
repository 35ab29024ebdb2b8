"""A benchmark's plan, and the command's own keys."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, field_validator

from harness.settings.base import Names, Settings, as_list

Seeds = Annotated[
    tuple[Annotated[int, Field(ge=0, lt=2**32)], ...], BeforeValidator(as_list), Field(min_length=1)
]


class Plan(Settings):
    """Every method runs on every table with every seed. Each entry is command-line words."""

    name: str = "benchmark"
    tables: dict[str, Names] = Field(min_length=1)
    methods: dict[str, Names] = Field(min_length=1)
    seeds: Seeds = (0,)
    common: Names = ()

    @field_validator("seeds")
    @classmethod
    def _each_once(cls, seeds: Any) -> Any:
        if len(set(seeds)) < len(seeds):
            raise ValueError("give each seed once")
        return seeds


class BenchmarkSettings(Settings):
    output: str | None = None  # the folder for the page, tables and figures
    record: bool = False  # also give each cell its curves, report and registered model


class DuelSettings(Settings):
    seeds: int = Field(5, ge=2, le=100)
