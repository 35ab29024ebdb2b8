"""Reading a search's traces: what its learning curve and its winner's position suggest."""

import numpy as np

from harness.analysis.curves import Curve
from harness.analysis.verdict import number


def read_curve(curve: Curve) -> str:
    """One line on a learning curve: would more rows help, or another model?"""
    validation, train = np.array(curve.validation), np.array(curve.train)
    steps = validation[-1] - validation[-2]
    rise, gap = float(steps.mean()), float((train[-1] - validation[-1]).mean())
    noise = steps.std(ddof=1) / np.sqrt(len(steps)) if len(steps) > 1 else 0.0
    # A rise that is real but dwarfed by the differences between folds is not worth new rows.
    if rise > max(2 * noise, validation[-1].std() / 4):
        return (
            f"More rows should help: the score rose {number(rise)} from {curve.x[-2]:,} "
            f"to {curve.x[-1]:,} training rows."
        )
    if gap > 2 * validation[-1].std():
        return (
            f"The learning curve shows no clear rise, yet training rows score {number(gap)} "
            "higher: try a simpler model or better features before more rows."
        )
    return "The learning curve has levelled off: try another model or new features, not more rows."
