"""A search that stands in for GridSearchCV and RandomizedSearchCV."""

import warnings
from collections.abc import Collection, Mapping
from dataclasses import replace
from os import PathLike, fspath
from time import perf_counter
from typing import Any, ClassVar, Literal, Self

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import check_scoring
from sklearn.model_selection import GridSearchCV, ParameterGrid
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, check_random_state, get_tags, indexable

from harness.api.parameters import Parameters, cv_results
from harness.api.problem import DICT_PREFIX, EstimatorProblem, estimator_problem
from harness.api.scoring import by_label, is_multimetric
from harness.api.searching import log_best, search_trials
from harness.config.validate import validate
from harness.errors import ConfigError, SearchError, suggest
from harness.evaluation.evaluator import FoldEvaluator
from harness.evaluation.trial import FoldResult, Job, Trial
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
        pre_dispatch: int | str = "2*n_jobs",
        name: str | None = None,
        store: str | PathLike[str] | Literal[False] | None = None,
    ) -> None:
        self.estimator, self.param_grid = estimator, param_grid
        self.n_trials, self.search, self.race = n_trials, search, race
        self.scoring, self.cv, self.n_jobs, self.refit = scoring, cv, n_jobs, refit
        self.random_state, self.error_score = random_state, error_score
        self.return_train_score, self.verbose = return_train_score, verbose
        self.name, self.store = name, store
        self.pre_dispatch = pre_dispatch  # accepted for GridSearchCV's sake; it has no effect

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Search, and fit the best candidate on all rows if `refit` says so.

        Args:
            X: The features, in any form that the estimator takes.
            y: The target, or None.
            **params: `groups` for the splitter, and the estimator's fit parameters. Under
                metadata routing, each goes to whichever asked for it.
        """
        X, y = indexable(X, y)
        params = {n: v.tocsr() if sparse.issparse(v) else v for n, v in params.items()}
        if is_multimetric(self.scoring):
            self._check_refit(by_label(self.scoring))
        parameters, kind = Parameters(self._seed()), self._kind()
        families = parameters.families(self.param_grid, self.estimator)
        race = kind == "tpe" if self.race is None else self.race
        problem = estimator_problem(self, X, y, params, parameters, race)
        experiment = self._experiment(problem, families, kind)
        trials, links = search_trials(
            problem, experiment, self.store is not False, not self.verbose
        )
        trials, chosen = self._in_grid_order(self._with_every_fold(trials, problem), parameters)

        names = next(r.validation for trial in trials for r in trial.results if not r.error)
        from_dict = {n.removeprefix(DICT_PREFIX): n for n in names if n.startswith(DICT_PREFIX)}
        labels = from_dict or {one.label: one.name for one in problem.call.scorings}
        self.multimetric_ = bool(from_dict) or is_multimetric(self.scoring)
        if from_dict:
            self._check_refit(from_dict)
        self.n_splits_ = len(problem.folds)
        for_failed = np.nan if self.error_score == "raise" else self.error_score
        self.cv_results_ = cv_results(trials, chosen, labels, self.n_splits_, for_failed)
        scorers = {n: check_scoring(self.estimator, s) for n, s in by_label(self.scoring).items()}
        self.scorer_ = scorers if is_multimetric(self.scoring) else scorers["score"]
        if self.refit or not self.multimetric_:
            self._choose_best(self.refit if self.multimetric_ else "score")
        if self.refit:
            self._refit(X, y, problem.call.fit_params)
        if links:
            self.run_id_ = links.run_id
        if links and self.refit:
            best_run = links.trial_runs[trials[self.best_index_].number]
            self.model_uri_ = log_best(experiment, best_run, self.best_estimator_)
        return self

    def _check_refit(self, labels: Collection[str]) -> None:
        if self.refit and not callable(self.refit) and self.refit not in labels:
            raise ConfigError(f"With several scorers, refit names one. {suggest('', labels)}")

    def _kind(self) -> str:
        if self.search == "auto":
            return "grid" if self._is_plain_grid() else "tpe"
        if self.search not in SEARCHES:
            raise ConfigError(
                f"search: '{self.search}' is not an option. {suggest(self.search, SEARCHES)}"
            )
        return self.search

    def _experiment(
        self, problem: EstimatorProblem, families: dict[str, Any], kind: str
    ) -> Experiment:
        search = {"trials": self.n_trials, "race": problem.call.race}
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

    def _in_grid_order(
        self, trials: list[Trial], parameters: Parameters
    ) -> tuple[list[Trial], list[dict[str, Any]]]:
        """Return the trials and their parameters, in GridSearchCV's order, which decides ties."""
        chosen = [parameters.of(trial.candidate) for trial in trials]
        if not self._is_plain_grid():
            return trials, chosen
        by_key = dict(zip(map(parameters.key, chosen), trials, strict=True))
        cells = [cell for cell in ParameterGrid(self.param_grid) if parameters.key(cell) in by_key]
        return [by_key[parameters.key(cell)] for cell in cells], cells

    def _with_every_fold(self, trials: list[Trial], problem: EstimatorProblem) -> list[Trial]:
        """Fit the folds that failed trials did not reach, since GridSearchCV reports them all."""
        evaluator, errors = FoldEvaluator(problem), list[Exception]()

        def result_of(trial: Trial, fold: int) -> FoldResult:
            try:
                if not trial.reason.partition(":")[0].endswith(("Error", "Exception")):
                    raise SearchError(trial.reason)  # a crash or a timeout is not repeated here
                candidate = replace(trial.candidate, smaller=())
                return evaluator.fit_and_score(Job(candidate, fold))[0].result
            except Exception as error:
                if self.error_score == "raise":
                    raise
                errors.append(error)
                return FoldResult(error=trial.reason)

        completed = []
        for trial in trials:
            left = range(len(trial.results), len(problem.folds)) if trial.state == "failed" else ()
            more = tuple(result_of(trial, fold) for fold in left)
            completed.append(replace(trial, results=(*trial.results, *more)))
        if len(errors) == len(trials) * len(problem.folds):
            raise errors[0]
        failed = [trial for trial in trials if trial.state == "failed"]
        if failed:
            message = f"{len(failed)} of {len(trials)} trials failed, such as: {failed[0].reason}"
            warnings.warn(message, FitFailedWarning, stacklevel=3)
        return completed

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
        best.fit(X, *(() if y is None else (y,)), **fit_params)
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
