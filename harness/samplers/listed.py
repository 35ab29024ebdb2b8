"""Searches whose candidates are known beforehand: a grid, or each family at its defaults."""

import random
from collections import Counter
from collections.abc import Sequence

from harness.errors import ConfigError
from harness.evaluation.candidate import Candidate, sharing_fits
from harness.evaluation.trial import Trial
from harness.settings.search import SearchSettings
from harness.space.recipe import Context
from harness.space.space import FAMILY, Space

MOST_CELLS = 100_000
UNRACED_WINDOW = 32  # without a race the window changes no result, so it is wide


class Listed:
    def __init__(self, candidates: list[Candidate], search: SearchSettings) -> None:
        self._candidates = candidates
        self.size: int | None = len(candidates)
        per_fit = max(1 + len(candidate.smaller) for candidate in candidates)
        self._window = per_fit * (search.window if search.race else UNRACED_WINDOW)

    def horizon(self, number: int) -> int:
        return max(0, number - self._window + 1)

    def propose(self, number: int, trials: Sequence[Trial]) -> Candidate | None:
        return self._candidates[number] if number < len(self._candidates) else None

    def rivals(self, candidate: Candidate) -> Sequence[str]:
        return ["all"]


def grid_cells(
    space: Space, search: SearchSettings, context: Context, seed: int
) -> list[Candidate]:
    """List the grid's cells in a seeded random order, so that a part still spans the space."""
    count = space.count(search.resolution)
    if count > MOST_CELLS:
        raise ConfigError(
            f"The grid has {count:,} cells, and the limit is {MOST_CELLS:,}. "
            "Lower search.resolution, fix some parameters, or use search=tpe."
        )
    groups = sharing_fits(map(Candidate.at, space.grid(search.resolution)), context)
    random.Random(seed).shuffle(groups)
    taken: Counter[str] = Counter()
    cells = []
    for cell in (cell for group in groups for cell in group):
        taken[cell.recipe.family] += 1
        if taken[cell.recipe.family] <= (search.per_family or MOST_CELLS):
            cells.append(cell)
    return cells


def untuned(space: Space, family: str) -> Candidate:
    """Return the family's candidate with every parameter at its default."""
    return Candidate.at(space.point({FAMILY: family}))
