"""From scikit-learn's ways of writing a parameter space to ours, and back to `cv_results_`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.base import clone

from harness.errors import ConfigError, suggest
from harness.evaluation.trial import Candidate, Trial

DRAWS = 100  # stand for a distribution that is no plain range
Grid = Mapping[str, Any]


@dataclass
class Parameters:
    """A space holds only plain values, so each object goes through the search under a label."""

    seed: int
    objects: dict[str, Any] = field(default_factory=dict)

    def families(self, grids: Grid | Sequence[Grid], estimator: Any) -> dict[str, Any]:
        """Write each grid as the entry of one model family."""
        listed = [grids] if isinstance(grids, Mapping) else list(grids)
        known = list(estimator.get_params())
        for name in (name for grid in listed for name in grid):
            # A step that is itself searched may have other parameters than the one in place.
            in_searched_step = any(name.startswith(f"{other}__") for g in listed for other in g)
            try:
                if name not in known and not in_searched_step:
                    clone(estimator).set_params(**{name: None})  # some take more than they list
            except ValueError as error:
                raise ConfigError(f"Invalid parameter '{name}'. {suggest(name, known)}") from error
        return {
            f"grid{index}" if len(listed) > 1 else "estimator": {
                "params": {name: self._dimension(name, values) for name, values in grid.items()}
            }
            for index, grid in enumerate(listed)
        }

    def of(self, candidate: Candidate) -> dict[str, Any]:
        return {
            name: self.objects.get(value, value) if isinstance(value, str) else value
            for name, value in sorted(candidate.recipe.params.items())
        }

    def key(self, params: Grid) -> str:
        """Return a key that is equal for equal choices; objects are told apart by identity."""
        labels = {id(value): label for label, value in self.objects.items()}
        plain = {name: labels.get(id(value)) or _native(value) for name, value in params.items()}
        return repr(sorted(plain.items()))

    def _dimension(self, name: str, values: Any) -> Any:
        if isinstance(values, str | Mapping):
            return values  # our own notation
        if hasattr(values, "rvs"):
            text = as_range(values)
            if text:
                return text
            values = some_draws(values, self.seed)
        if not isinstance(values, Sequence | np.ndarray) or not len(values):
            raise ConfigError(
                f"The values of '{name}' must be a non-empty list, a SciPy distribution or a "
                f"range such as '2..8', but they are {values!r}."
            )
        return {"one_of": [self._plain(value) for value in values]}

    def _plain(self, value: Any) -> Any:
        value = _native(value)
        if isinstance(value, int | float | None) or (isinstance(value, str) and ".." not in value):
            return value
        label = f"<{len(self.objects)}> {value!r:.200}"
        self.objects[label] = value
        return label


def _native(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def as_range(distribution: Any) -> str | None:
    """Write a SciPy `distribution` as a range, if it is a plain one."""
    kind = getattr(getattr(distribution, "dist", None), "name", None)
    if kind not in ("randint", "uniform", "loguniform", "reciprocal"):
        return None
    low, high = map(int if kind == "randint" else float, distribution.support())
    return f"{low}..{high}" + ("" if kind in ("randint", "uniform") else "@log")


def some_draws(distribution: Any, seed: int) -> list[Any]:
    """List the values that stand for a `distribution`, drawn with this `seed`."""
    return sorted({distribution.rvs(random_state=seed + draw) for draw in range(DRAWS)})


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
        for side, part in (("test", "validation"), ("train", "train"))[: 1 + has_train]:
            scores = by_fold(lambda r, f=part, n=name: getattr(r, f)[n], error_score)
            results |= {f"split{fold}_{side}_{label}": scores[:, fold] for fold in range(folds)}
            results[f"mean_{side}_{label}"] = means = scores.mean(axis=1)
            results[f"std_{side}_{label}"] = scores.std(axis=1)
            if side == "test":
                ranks = rankdata(-np.nan_to_num(means, nan=-np.inf), method="min")
                results[f"rank_test_{label}"] = ranks.astype(np.int32)
    return results | {"state": np.array([trial.state for trial in trials])}
