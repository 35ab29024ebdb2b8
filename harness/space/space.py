"""A Space: every way to build a model that an experiment allows."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from harness.settings.experiment import Experiment
from harness.space.tree import Choice, Dimension, Option, Range, parse

FAMILY = "model"  # the dimension that chooses among model families
UNSET: Any = object()  # picked to leave a parameter at the estimator's own default

Pick = Callable[[Dimension], Any]  # gives a number for a Range, a label for a Choice


@dataclass
class Point:
    picks: dict[str, Any] = field(default_factory=dict)  # by dimension name, as samplers see it
    params: dict[str, Any] = field(default_factory=dict)  # by full key, as users see it
    settings: dict[str, Any] = field(default_factory=dict)  # the tree with nothing left open
    dimensions: list[Dimension] = field(default_factory=list)  # the active ones, set or not


class Space:
    def __init__(self, experiment: Experiment) -> None:
        self._experiment = experiment
        self.families = list(experiment.model)
        options = {
            family: Option(parse(entry, (FAMILY, family)), family, {"family": family})
            for family, entry in experiment.model.items()
        }
        self._tree = {
            "model": Dimension(FAMILY, FAMILY, Choice(options)),
            "features": parse(experiment.features, ("features",)),
            "resample": parse(experiment.resample, ("resample",)),
        }
        self.dimensions = {dimension.name: dimension for dimension in _dimensions(self._tree)}

    def only(self, family: str) -> "Space":
        """Return the part of the space that belongs to one model `family`."""
        model = {family: self._experiment.model[family]}
        return Space(self._experiment.model_copy(update={"model": model}))

    def resolve(self, pick: Pick) -> Point:
        """Walk the tree, asking `pick` about each dimension that earlier picks make active."""
        point = Point()
        point.settings = _resolve(self._tree, pick, point)
        return point

    def point(self, picks: dict[str, Any]) -> Point:
        """Return the point with these `picks` and nothing else tuned."""
        return self.resolve(lambda dimension: picks.get(dimension.name, _untuned(dimension)))

    def count(self, resolution: int | None = None) -> float:
        """Count the grid's points at this `resolution` or, without one, the whole space's."""
        return _count(self._tree, resolution)

    def grid(self, resolution: int | None = None) -> Iterator[Point]:
        """Yield each point of the grid at this `resolution`. A choice's branches add up."""
        pending: list[dict[str, Any]] = [{}]
        while pending:
            chosen = pending.pop()

            def first_value(dimension: Dimension, chosen: dict[str, Any] = chosen) -> Any:
                if dimension.name not in chosen:
                    first, *others = values(dimension, resolution)
                    pending.extend(chosen | {dimension.name: other} for other in others[::-1])
                    chosen[dimension.name] = first
                return chosen[dimension.name]

            yield self.resolve(first_value)

    def corners(self) -> Iterator[Point]:
        """Yield a few points that between them use every option and both ends of every range."""
        unused = {name: values(dimension, 2) for name, dimension in self.dimensions.items()}

        def least_used(dimension: Dimension) -> Any:
            if unused[dimension.name]:
                return unused[dimension.name].pop(0)
            if isinstance(dimension.domain, Choice):
                for label, option in dimension.domain.options.items():
                    inside = _dimensions([option.value, option.brings])
                    if any(unused[inner.name] for inner in inside):
                        return label
            return values(dimension, 2)[0]

        while True:
            before = sum(map(len, unused.values()))
            yield self.resolve(least_used)
            if sum(map(len, unused.values())) in (0, before):
                return


def values(dimension: Dimension, resolution: int | None) -> list[Any]:
    """List a `dimension`'s labels, or its numbers at this `resolution`."""
    domain = dimension.domain
    return domain.points(resolution) if isinstance(domain, Range) else list(domain.options)


def _untuned(dimension: Dimension) -> Any:
    path = dimension.key.split(".")
    if path[0] == FAMILY and len(path) == 4 and path[2] == "params":
        return UNSET
    domain = dimension.domain
    return domain.at(0.5) if isinstance(domain, Range) else next(iter(domain.options))


def _resolve(node: Any, pick: Pick, point: Point) -> Any:
    if isinstance(node, list):
        return [_resolve(item, pick, point) for item in node]
    if isinstance(node, Dimension):
        return _decide(node, pick, point)[0]
    if not isinstance(node, dict):
        return node
    resolved = {}
    for name, item in node.items():
        if not isinstance(item, Dimension):
            resolved[name] = _resolve(item, pick, point)
            continue
        value, brings = _decide(item, pick, point)
        if value is not UNSET:
            resolved[name] = value
        resolved |= _resolve(_not_set_beside(brings, node), pick, point)
    return resolved


def _decide(dimension: Dimension, pick: Pick, point: Point) -> tuple[Any, dict[str, Any]]:
    domain = dimension.domain
    if isinstance(domain, Choice) and len(domain.options) == 1:
        (option,) = domain.options.values()
        return _resolve(option.value, pick, point), option.brings
    point.dimensions.append(dimension)
    picked = pick(dimension)
    if picked is UNSET:
        return UNSET, {}
    point.picks[dimension.name] = picked
    option = domain.options[picked] if isinstance(domain, Choice) else Option(picked, picked)
    point.params[dimension.key] = option.shown
    return _resolve(option.value, pick, point), option.brings


def _not_set_beside(brings: dict[str, Any], node: dict[str, Any]) -> dict[str, Any]:
    """Drop what a branch brings if it is also set beside the choice, where it wins."""
    return {name: item for name, item in brings.items() if name not in node}


def _count(node: Any, resolution: int | None, beside: dict[str, Any] | None = None) -> float:
    if isinstance(node, dict):
        return math.prod(_count(item, resolution, node) for item in node.values())
    if isinstance(node, list):
        return math.prod(_count(item, resolution) for item in node)
    if not isinstance(node, Dimension):
        return 1
    if isinstance(node.domain, Range):
        return node.domain.count(resolution)
    return sum(
        _count([option.value, _not_set_beside(option.brings, beside or {})], resolution)
        for option in node.domain.options.values()
    )


def _dimensions(node: Any) -> Iterator[Dimension]:
    if isinstance(node, dict | list):
        for item in node.values() if isinstance(node, dict) else node:
            yield from _dimensions(item)
    elif isinstance(node, Dimension):
        options = list(node.domain.options.values()) if isinstance(node.domain, Choice) else []
        if len(options) != 1:
            yield node
        yield from _dimensions([[option.value, option.brings] for option in options])
