"""Trials laid out as scikit-learn's `cv_results_`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.stats import rankdata

from harness.evaluation.trial import Trial


def cv_results(
    trials: Sequence[Trial],
    params: list[dict[str, Any]],
    metric_by_label: dict[str, str],
    folds: int,
    error_score: float,
) -> dict[str, Any]:
    """Lay out the trials. A stopped one has NaN for skipped folds and its mean, and ranks last."""

    def by_fold(read: Any, for_failed: float = np.nan) -> np.ndarray:
        table = np.full((len(trials), folds), np.nan)
        for row, trial in zip(table, trials, strict=True):
            row[: len(trial.results)] = [for_failed if r.error else read(r) for r in trial.results]
        return table

    results: dict[str, Any] = {}
    for label, name in (("fit_time", "fit_time"), ("score_time", "predict_time")):
        times = np.ma.masked_invalid(by_fold(lambda result, name=name: getattr(result, name)))
        results[f"mean_{label}"] = times.mean(axis=1).filled(0)
        results[f"std_{label}"] = times.std(axis=1).filled(0)
    for name in dict.fromkeys(name for chosen in params for name in chosen):
        values = [chosen[name] for chosen in params if name in chosen]
        is_numeric = all(isinstance(value, int | float | np.number | np.bool_) for value in values)
        dtype = np.array(values).dtype if is_numeric else object
        column = results[f"param_{name}"] = np.ma.masked_all(len(params), dtype=dtype)
        for index, chosen in enumerate(params):
            if name in chosen:
                column[index] = chosen[name]
    results["params"] = params
    has_train = any(result.train for trial in trials for result in trial.results)
    for label, name in metric_by_label.items():
        for side, field in (("test", "validation"), ("train", "train"))[: 1 + has_train]:
            scores = by_fold(lambda r, f=field, n=name: getattr(r, f)[n], error_score)
            results |= {f"split{fold}_{side}_{label}": scores[:, fold] for fold in range(folds)}
            results[f"mean_{side}_{label}"] = means = scores.mean(axis=1)
            results[f"std_{side}_{label}"] = scores.std(axis=1)
            if side == "test":
                ranks = rankdata(-np.nan_to_num(means, nan=-np.inf), method="min")
                results[f"rank_test_{label}"] = ranks.astype(np.int32)
    return results | {"state": np.array([trial.state for trial in trials])}
