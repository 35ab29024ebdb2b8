"""Reading a search's traces: what its learning curve and its winner's position suggest."""

import numpy as np

from harness.evaluation.trial import Candidate, short_key
from harness.space.space import Space
from harness.space.tree import Choice, Range
from harness.stats.curves import Curve
from harness.stats.verdict import MetricDisplay, number

EDGE = 0.03  # the share of a range, at each end, that counts as its edge


def read_curve(curve: Curve, metric: str, fold_spread: float = 0.0) -> str:
    """Say in one line whether a learning curve asks for more rows.

    Args:
        curve: The learning curve.
        metric: The name of its metric.
        fold_spread: The spread of its trial's scores, over more folds than the curve may have.
    """
    display, validation = MetricDisplay(metric), np.array(curve.validation)
    means, spread = validation.mean(axis=1), fold_spread or validation[-1].std()

    def change_since(point: int) -> str:
        return (
            f"{display.name} goes from {display.text(means[point])} at {curve.x[point]:,} "
            f"training rows to {display.text(means[-1])} at {curve.x[-1]:,}"
        )

    if display.is_perfect(means[-1]):
        return f"{change_since(0)}, which cannot be bettered."
    halfway = int(np.abs(np.array(curve.x[:-1]) - curve.x[-1] / 2).argmin())
    for point in (len(means) - 2, halfway):
        steps = validation[-1] - validation[point]
        noise = steps.std(ddof=1) / np.sqrt(len(steps)) if len(steps) > 1 else spread / 4
        # A rise that is real but dwarfed by the differences between folds is not worth new rows.
        if steps.mean() > max(2 * noise, spread / 4):
            return f"More rows should help: {change_since(point)}."
    course = f"{change_since(0)}, with no clear gain after {curve.x[halfway]:,}"
    gap = np.mean(curve.train[-1]) - means[-1]
    if gap > 2 * spread:
        return (
            f"{course}. Training rows score {number(gap)} better: try a simpler model or better "
            "features before more rows."
        )
    return f"{course}: try another model or new features before more rows."


def read_edges(candidate: Candidate, space: Space) -> str | None:
    """Name, in one line, the candidate's parameters that lie at an end of their range."""
    found = []
    for name in candidate.picks:
        dimension = space.dimensions[name]
        domain, value = dimension.domain, candidate.params[dimension.key]
        end = _end_of(domain, value)
        if end:
            found.append(f"{short_key(dimension.key)}={value:.4g} ({end} end)")
    if not found:
        return None
    return f"The best trial is at the edge of its range in {', '.join(found)}: try a wider one."


def _end_of_range(span: Range, value: float) -> str | None:
    """Return "low" or "high" for a value at an end that could be moved, unlike a share's 1."""
    if span.low == span.high:
        return None
    if value <= span.at(EDGE) and span.low not in (0, 1 if span.integer else 0):
        return "low"
    is_share = span.high == 1 and not span.log
    return "high" if value >= span.at(1 - EDGE) and not is_share else None


def _end_of(domain: Range | Choice, value: float) -> str | None:
    if isinstance(domain, Range):
        return _end_of_range(domain, value)
    values = [option.shown for option in domain.options.values()]
    if len(values) < 3 or any(type(item) not in (int, float) for item in values):
        return None
    span = Range(min(values), max(values), all(isinstance(item, int) for item in values))
    return _end_of_range(span, value) if value in (span.low, span.high) else None
