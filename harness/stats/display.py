"""Scores as people say them: `RMSE 158`, where scikit-learn has -158 under a longer name.

Pages, plots and the terminal use this. JSON and MLflow keep scikit-learn's names and signs.
"""

import re
from typing import Any

from harness.stats.verdict import Interval, number

SHORT_NAMES = {
    "root_mean_squared_log_error": "RMSLE",
    "root_mean_squared_error": "RMSE",
    "mean_squared_log_error": "MSLE",
    "mean_squared_error": "MSE",
    "mean_absolute_percentage_error": "MAPE",
    "mean_absolute_error": "MAE",
    "brier_score": "Brier score",
    "roc_auc": "AUC",
    "f1": "F1",
    "r2": "R²",
}
ERRORS = re.compile(r"^neg_|_(loss|error|deviance)$|(^|_)(r?msl?e|mae|[sw]?mape)$|^brier")
AT_MOST_ONE = re.compile(
    "roc_auc|average_precision|(balanced_|top_k_)?accuracy|f1|precision|recall|jaccard"
    "|matthews|r2|d2_|explained_variance"
)


class MetricDisplay:
    """A metric's everyday name and sign. Every method takes scores in scikit-learn's sign.

    Gains need no turning round: a positive gain is an improvement under any metric.

    Args:
        metric: A scikit-learn scorer's name, or the import path of the user's own.
    """

    def __init__(self, metric: str) -> None:
        self._metric = metric
        name = metric.rpartition(".")[2]
        self.is_error = bool(ERRORS.search(name))
        name = name.removeprefix("neg_")
        for long, short in SHORT_NAMES.items():
            name = re.sub(f"^{long}(?=_|$)", short, name)
        self.name = name.replace("_", " ")
        self.better = "lower" if self.is_error else "higher"

    def __str__(self) -> str:
        return f"{self.name} ({self.better} is better)"

    def value(self, scores: Any) -> Any:
        """Turn `scores`, a number or an array, to the everyday sign: errors are positive."""
        return 0 - scores if self.is_error else scores  # unlike -x, this never gives -0.0

    def interval(self, interval: Interval) -> Interval:
        """Turn an `interval` to the everyday sign, with its lower limit first."""
        if not self.is_error:
            return interval
        if interval.low is None or interval.high is None:
            return Interval(0 - interval.score)
        return Interval(0 - interval.score, 0 - interval.high, 0 - interval.low)

    def text(self, score: float | Interval | None) -> str:
        """Write a `score`, with its limits if it has any. None gives an empty string."""
        if isinstance(score, Interval):
            return self.interval(score).describe()
        return "" if score is None else number(self.value(score))

    def is_perfect(self, score: float) -> bool:
        """Tell whether `score`, as it is written, is the best that the metric allows."""
        if self.is_error:  # other errors are in the target's units, where 1e-12 may be much
            return abs(score) < 1e-12 if re.search("log_loss|brier", self._metric) else score == 0
        return bool(AT_MOST_ONE.match(self._metric)) and number(score) == number(1)


def p_text(p: float, prefix: bool = False) -> str:
    """Write the p-value `p`, which is never zero; with `prefix`, as `p=0.030` or `p<0.001`."""
    if p < 0.001:
        return "p<0.001" if prefix else "<0.001"
    return f"p={p:.3f}" if prefix else f"{p:.3f}"
