"""A search that stands in for GridSearchCV and RandomizedSearchCV."""

import warnings
from collections.abc import Mapping
from os import PathLike, fspath
from time import perf_counter
from typing import Any, ClassVar, Literal, Self

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import check_scoring
from sklearn.model_selection import GridSearchCV, ParameterGrid
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, check_random_state, get_tags, indexable

from harness.api.cv_results import cv_results
from harness.api.parameters import Parameters
from harness.api.problem import EstimatorProblem, estimator_problem
from harness.api.scoring import is_multimetric, named_scorings
from harness.api.searching import log_best, search_trials
from harness.config.validate import validate
from harness.errors import ConfigError, SearchError, suggest
from harness.evaluation.evaluator import FoldEvaluator
from harness.evaluation.job import Job
from harness.evaluation.trial import Trial
from harness.executors.limits import usable_cores
from harness.model.adapters import adapt
from harness.settings.experiment import Experiment

SEARCHES: dict[str, dict[str, Any]] = {
    "tpe": {"sampler": {"_target_": "optuna.samplers.TPESampler"}},
    "random": {"sampler": {"_target_": "optuna.samplers.RandomSampler"}},
    "grid": {"method": "grid"},
}


class HarnessSearchCV(GridSearchCV):
    """Tune any estimator with shared fits, racing and tracking.

    `param_grid` maps names to lists, SciPy distributions or ranges such as "2..8". With only lists
    and no `n_trials`, the whole grid is run; otherwise TPE runs `n_trials`, raced. Trials go to
    MLflow and Optuna in the folder `store`, or nowhere if it is False. The other arguments and
    the fitted attributes are GridSearchCV's. docs/api.md has the details.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {}  # `fit` checks them, in its own words

    def __init__(
        self,
        estimator: Any,
        param_grid: Any,
        *,
        n_trials: int | None = None,
        search: Literal["auto", "tpe", "random", "grid"] = "auto",
        race: bool | None = None,
        scoring: Any = None,
        cv: Any = None,
        n_jobs: int | None = None,
        refit: Any = True,
        random_state: Any = 0,
        error_score: float | Literal["raise"] = np.nan,
        return_train_score: bool = False,
        verbose: int = 0,
        name: str | None = None,
        store: str | PathLike[str] | Literal[False] | None = None,
    ) -> None:
        self.estimator, self.param_grid = estimator, param_grid
        self.n_trials, self.search, self.race = n_trials, search, race
        self.scoring, self.cv, self.n_jobs, self.refit = scoring, cv, n_jobs, refit
        self.random_state, self.error_score = random_state, error_score
        self.return_train_score, self.verbose = return_train_score, verbose
        self.name, self.store = name, store

    def fit(self, X: Any, y: Any = None, *, groups: Any = None, **fit_params: Any) -> Self:
        X, y, groups = indexable(X, y, groups)
        scorings = named_scorings(self.scoring, self.refit)
        self.multimetric_ = is_multimetric(self.scoring)
        by_name = self.multimetric_ and self.refit and not callable(self.refit)
        if by_name and self.refit not in scorings:
            raise ConfigError(f"With several scorers, refit names one. {suggest('', scorings)}")
        parameters = Parameters(self._seed())
        families = parameters.families(self.param_grid, list(self.estimator.get_params()))
        problem = estimator_problem(
            self.estimator,
            X,
            y,
            groups,
            fit_params,
            cv=self.cv,
            scorings=scorings,
            parameters=parameters,
            score_train=self.return_train_score,
        )
        experiment = self._experiment(problem, families)
        trials, links = search_trials(
            problem, experiment, self.store is not False, not self.verbose
        )
        trials = self._in_grid_order(trials, parameters)
        self._report_failures(trials, problem)

        labels = dict(zip(scorings, (metric.name for metric in problem.metrics), strict=True))
        chosen = [parameters.of(trial.candidate) for trial in trials]
        self.n_splits_ = len(problem.folds)
        for_failed = np.nan if self.error_score == "raise" else self.error_score
        self.cv_results_ = cv_results(trials, chosen, labels, self.n_splits_, for_failed)
        scorers = {name: check_scoring(self.estimator, given) for name, given in scorings.items()}
        self.scorer_ = scorers if self.multimetric_ else scorers["score"]
        if self.refit or not self.multimetric_:
            self._choose_best(next(iter(scorings)))
        if self.refit:
            self._refit(X, y, fit_params)
        if links:
            self.run_id_ = links.run_id
        if links and self.refit:
            best_run = links.trial_runs[trials[self.best_index_].number]
            self.model_uri_ = log_best(experiment, best_run, self.best_estimator_)
        return self

    def _experiment(self, problem: EstimatorProblem, families: dict[str, Any]) -> Experiment:
        kind: str = self.search
        if kind == "auto":
            kind = "grid" if self._is_plain_grid() else "tpe"
        if kind not in SEARCHES:
            raise ConfigError(f"search: '{kind}' is not an option. {suggest(kind, SEARCHES)}")
        race = kind == "tpe" if self.race is None else self.race
        search = {"trials": self.n_trials, "race": race and not problem.call.live_scorers}
        final = self.estimator[-1] if type(self.estimator) is Pipeline else self.estimator
        step = "" if final is self.estimator else f"{self.estimator.steps[-1][0]}__"
        sharing = {
            "stages": f"{step}n_estimators" if adapt(final).has_exact_stages() else None,
            "boosted": adapt(final).is_boosted,
        }
        jobs = self.n_jobs or 1
        config = {
            "name": self.name or type(final).__name__,
            "seed": problem.seed,
            "model": {family: entry | sharing for family, entry in families.items()},
            "search": SEARCHES[kind] | search,
            "workers": jobs if jobs > 0 else max(1, usable_cores() + 1 + jobs),
            "store": fspath(self.store) if self.store else None,
        }
        return validate(Experiment, config)

    def _is_plain_grid(self) -> bool:
        grids = [self.param_grid] if isinstance(self.param_grid, Mapping) else self.param_grid
        values = (values for grid in grids for values in grid.values())
        return self.n_trials is None and not any(
            isinstance(v, str | Mapping) or hasattr(v, "rvs") for v in values
        )

    def _in_grid_order(self, trials: list[Trial], parameters: Parameters) -> list[Trial]:
        """Sort the trials as GridSearchCV lists its cells, which also decides ties."""
        if not self._is_plain_grid():
            return trials
        places = {
            parameters.key(cell): place for place, cell in enumerate(ParameterGrid(self.param_grid))
        }
        return sorted(
            trials, key=lambda trial: places[parameters.key(parameters.of(trial.candidate))]
        )

    def _report_failures(self, trials: list[Trial], problem: EstimatorProblem) -> None:
        failed = [trial for trial in trials if trial.state == "failed"]
        if not failed:
            return
        message = f"{len(failed)} of {len(trials)} trials failed, such as: {failed[0].reason}"
        if self.error_score != "raise" and len(failed) < len(trials):
            warnings.warn(message, FitFailedWarning, stacklevel=3)
            return
        # Fitting again raises the estimator's own error, unless it was a crash or a timeout.
        if failed[0].reason.partition(":")[0].endswith("Error"):
            FoldEvaluator(problem).fit_and_score(Job(failed[0].candidate, len(failed[0].results)))
        raise SearchError(message)

    def _choose_best(self, label: str) -> None:
        if callable(self.refit):
            self.best_index_ = self.refit(self.cv_results_)
        else:
            self.best_index_ = int(self.cv_results_[f"rank_test_{label}"].argmin())
            self.best_score_ = self.cv_results_[f"mean_test_{label}"][self.best_index_]
        self.best_params_ = self.cv_results_["params"][self.best_index_]

    def _refit(self, X: Any, y: Any, fit_params: dict[str, Any]) -> None:
        best = clone(self.estimator).set_params(**clone(self.best_params_, safe=False))
        started = perf_counter()
        best.fit(X, y, **fit_params)
        self.best_estimator_, self.refit_time_ = best, perf_counter() - started
        if hasattr(best, "feature_names_in_"):
            self.feature_names_in_ = best.feature_names_in_

    def _seed(self) -> int:
        if isinstance(self.random_state, int | np.integer):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.array_api_support = False
        tags.target_tags.multi_output = get_tags(self.estimator).target_tags.multi_output
        return tags
