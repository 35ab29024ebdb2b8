"""A Candidate: one point of the space, ready to be fitted."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from harness.data.fingerprint import fingerprint
from harness.model.build import stage_parameter
from harness.space.recipe import Context, Recipe
from harness.space.space import Point


@dataclass(frozen=True)
class Candidate:
    recipe: Recipe
    params: dict[str, Any] = field(default_factory=dict)  # by full key, as users see them
    picks: dict[str, Any] = field(default_factory=dict)  # by dimension, as samplers see them
    rows: float = 1.0  # the share of a fold's training rows that it learns from
    smaller: tuple[int, ...] = ()  # tree counts that are scored from the same fit
    provisional: bool = False  # on a low rung of halving, so it cannot win

    @classmethod
    def at(cls, point: Point) -> "Candidate":
        return cls(Recipe(**point.settings), point.params, point.picks)

    @cached_property
    def key(self) -> str:
        """Return a name that is equal for candidates that are fitted alike, in any study."""
        recipe = self.recipe
        model = {name: value for name, value in recipe.model.items() if name != "curve"}
        model["params"] = sorted(recipe.params.items())
        return fingerprint(sorted(model.items()), recipe.features, recipe.resample, self.rows)

    def stages(self, context: Context) -> str | None:
        """Return the parameter whose smaller values one fit can answer for, if there is one."""
        model = self.recipe.model
        return model["stages"] if "stages" in model else stage_parameter(self.recipe, context)

    def with_parameter(self, name: str, value: Any) -> "Candidate":
        model = self.recipe.model | {"params": self.recipe.params | {name: value}}
        return replace(self, recipe=replace(self.recipe, model=model), smaller=())

    def describe(self) -> str:
        shown = {short_key(key): value for key, value in self.params.items() if key != "model"}
        return " ".join(
            f"{key}={_rounded(value)}" if isinstance(value, float) else f"{key}={value}"
            for key, value in shown.items()
        )


def _rounded(value: float) -> str:
    """Write three digits, but a number such as a year in full."""
    return f"{value:.0f}" if 100 <= abs(value) < 1e6 else f"{value:.3g}"


def short_key(key: str) -> str:
    """Shorten model.rf.params.max_depth to `max_depth`, and features.select.k to `select.k`."""
    return key.partition(".params.")[2] or key.removeprefix("features.")


def sharing_fits(candidates: Iterable[Candidate], context: Context) -> list[list[Candidate]]:
    """Group candidates that differ only in tree count, largest first; one fit serves a group."""
    groups: dict[str, dict[int, Candidate]] = defaultdict(dict)
    for candidate in candidates:
        name = candidate.stages(context)
        size = candidate.recipe.params.get(name) if name else None
        if name and isinstance(size, int):
            groups[candidate.with_parameter(name, "any").key].setdefault(size, candidate)
        else:
            groups[candidate.key].setdefault(0, candidate)
    return [
        [
            replace(group[size], smaller=tuple(other for other in sorted(group) if other < size))
            for size in sorted(group, reverse=True)
        ]
        for group in groups.values()
    ]
