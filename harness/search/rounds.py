"""A booster's round count is picked from its mean curve over the folds, which one fit draws."""

from dataclasses import dataclass, replace

from harness.evaluation.trial import Candidate, sharing_fits
from harness.model.adapters import adapt
from harness.model.estimators import make_estimator
from harness.space.recipe import Context, Recipe
from harness.space.space import FAMILY, Space
from harness.space.tree import Range

STEP = 0.7  # from one round count to the next smaller
MOST_COUNTS = 7


@dataclass(frozen=True)
class Rounds:
    space: Space
    context: Context

    def variants(self, candidate: Candidate) -> list[Candidate]:
        """List the candidate, then itself at fewer rounds, as far down as the range goes."""
        key = f"{FAMILY}.{candidate.recipe.family}.params.{candidate.stages(self.context)}"
        picked = (self.space.dimensions[name] for name in candidate.picks)
        spans = {d.key: (d.name, d.domain) for d in picked if isinstance(d.domain, Range)}
        # Without a float among the picks, two trials could end on the same point.
        countable = all(span.integer for _, span in spans.values())
        if key not in spans or countable or not self._is_boosted(candidate.recipe):
            return [candidate]
        (name, span), most = spans[key], candidate.params[key]
        counts = {_within(span, most * STEP**steps) for steps in range(MOST_COUNTS)}
        points = (self.space.point(candidate.picks | {name: count}) for count in counts)
        shorter = (replace(Candidate.at(point), rows=candidate.rows) for point in points)
        (group,) = sharing_fits(shorter, self.context)
        return group

    def _is_boosted(self, recipe: Recipe) -> bool:
        """Tell boosters from forests, where more trees never hurt and a pick would be noise."""
        if "boosted" in recipe.model:
            return bool(recipe.model["boosted"])
        return adapt(make_estimator(recipe, self.context)).is_boosted


def _within(span: Range, count: float) -> int:
    return int(span.low + max(0, round((count - span.low) / span.step)) * span.step)
