"""Are the corrected estimate and the holdout score honest? Bias and coverage against the truth.

    python benchmarks/honesty.py [--seeds 80] [--first 3000] [--trials N] [CASE ...]

Each table is drawn from a known process, so the truth is the final model's AUC on 4,000 more rows
of it. The splits, racing, ensembles and judging are the product's, and the samplers are Optuna's.
The usual learner is a kernel smoother written here, which makes 40,000 fits a case affordable.

The cases independent, drift, seasons and entities run whole studies under five metrics; see
next_rows.py. Each of their seeds is five studies.
"""

import argparse
import math
from dataclasses import dataclass, replace
from statistics import fmean
from typing import NamedTuple, cast

import numpy as np
import optuna
import pandas as pd
import xgboost
from scipy.spatial.distance import cdist
from scipy.special import expit, ndtri, softmax
from sklearn.tree import DecisionTreeClassifier

from harness.evaluation.problem import Problem
from harness.evaluation.trial import Candidate, FoldResult, Trial, ranked
from harness.io.table import read_table
from harness.model.predictions import Predictions, Vote
from harness.search.racing import Race
from harness.settings.experiment import Experiment
from harness.space.recipe import Recipe
from harness.stats.ensembles import build_ensemble, eligible
from harness.stats.estimates import Selection
from harness.stats.intervals import score_on
from harness.stats.verdict import Interval
from harness.storage.fits import FitStore

TRUTH_ROWS, GROUP_ROWS = 4000, 8
RACE_Z = Experiment().search.z
DISTANCES = "cityblock", "sqeuclidean", "chebyshev"
PENALTIES = "alpha", "lambda", "gamma", "min_child_weight", "max_delta_step"
FAMILIES = "smoother", "switches", "weighted smoother"
GRID = {"width": [0.01, 0.1, 1], "columns": range(1, 9), "distance": DISTANCES}
HOLDOUTS = (40, 20, 0.5), (40, 20, 0.75), (40, 20, 0.95), (200, 10, 0.5), (180, 70, 0.85)


@dataclass(frozen=True)
class Case:
    rows: int = 200
    trials: int = 200
    signal: float = 0.0  # the slope of the log odds along each of the first three columns
    sampler: str = "TPE"  # or "Random", or "Grid"
    race: bool = True
    greedy: bool = False
    role: str | None = None  # rows come in a "group", or drift with "time"
    learner: str = "smoother"
    columns: int = 8

    @property
    def names(self) -> list[str]:
        return [f"x{number}" for number in range(self.columns)]


CASES = {
    "noise": Case(),
    "noise-random-unraced": Case(sampler="Random", race=False),
    "noise-greedy": Case(trials=50, greedy=True),
    "noise-tree": Case(learner="tree"),
    "noise-coin": Case(learner="coin", sampler="Random"),
    "noise-xgboost": Case(learner="xgboost"),
    "noise-11-dimensions": Case(learner="weighted smoother"),
    "weak": Case(trials=50, signal=0.4),
    "weak-greedy": Case(trials=50, signal=0.4, greedy=True),
    "strong": Case(trials=50, signal=1.5),
    "weak-1000-rows": Case(rows=1000, trials=30, signal=0.4),
    "groups": Case(rows=600, trials=30, signal=0.6, role="group"),
    "time": Case(rows=600, trials=30, signal=0.6, role="time"),
    "weak-11-dimensions": Case(signal=0.4, learner="weighted smoother"),
    "strong-11-dimensions": Case(signal=1.0, learner="weighted smoother"),
    "noise-slopes": Case(trials=100, learner="slopes"),
    "strong-slopes": Case(trials=100, signal=1.0, learner="slopes"),
    # No choice of method rests on these.
    "noise-switches": Case(trials=100, learner="switches", columns=20),
    "strong-switches": Case(trials=100, signal=1.0, learner="switches", columns=20),
    "noise-families": Case(trials=60, learner="families", greedy=True),
    "weak-families": Case(trials=60, signal=0.6, learner="families", greedy=True),
    "strong-xgboost-9": Case(trials=60, signal=1.0, learner="xgboost 9"),
    "weak-grid": Case(trials=70, signal=0.6, sampler="Grid", race=False),
}


def draw(case: Case, rows: int, random: np.random.Generator) -> pd.DataFrame:
    X, group_effect = random.normal(size=(rows, case.columns)), np.zeros(rows)
    roles = {"group": np.arange(rows) // GROUP_ROWS, "time": np.arange(rows)}
    if case.role:  # neighbours share much of their features and of their noise
        X = (X + random.normal(size=X.shape)[roles["group"]]) / math.sqrt(2)
        group_effect = 1.5 * random.normal(size=rows)[roles["group"]]
    y = random.random(rows) < expit(case.signal * X[:, :3].sum(axis=1) + group_effect)
    frame = pd.DataFrame(X, columns=case.names).assign(y=y.astype(int))
    return frame.assign(**{case.role: roles[case.role]}) if case.role else frame


def suggest(learner: str, names: list[str], trial: optuna.Trial) -> None:
    if learner == "coin":
        trial.suggest_int("seed", 0, 10**9)
    elif learner == "tree":
        trial.suggest_int("max_depth", 1, 20)
        trial.suggest_int("min_samples_leaf", 1, 30, log=True)
        trial.suggest_float("max_features", 0.1, 1)
    elif learner.startswith("xgboost"):
        trial.suggest_float("learning_rate", 0.01, 0.5, log=True)
        trial.suggest_int("max_depth", 2, 8)
        trial.suggest_float("subsample", 0.5, 1)
        trial.suggest_float("colsample_bytree", 0.3, 1)
        for name in PENALTIES * (learner == "xgboost 9"):
            trial.suggest_float(name, 0.01, 5, log=True)
    elif learner == "slopes":
        for name in names:
            trial.suggest_float(f"slope {name}", -1, 1)
    elif learner == "switches":
        for name in names:
            trial.suggest_categorical(f"use {name}", [0, 1])
    else:
        trial.suggest_float("width", 0.01, 1, log=True)
        trial.suggest_int("columns", 1, len(names))
        trial.suggest_categorical("distance", DISTANCES)
        for name in names * (learner == "weighted smoother"):  # each can fit more noise
            trial.suggest_float(name, 0.1, 1, log=True)


def learn(candidate: Candidate, X: np.ndarray, y: np.ndarray, new: np.ndarray) -> Predictions:
    learner, params = candidate.recipe.family, candidate.params
    if learner == "coin":  # guesses that owe nothing to the training rows
        chance = np.random.default_rng(params["seed"]).random(len(new))
    elif learner == "tree":
        chance = DecisionTreeClassifier(random_state=0, **params).fit(X, y).predict_proba(new)[:, 1]
    elif learner.startswith("xgboost"):
        settings = params | {"objective": "binary:logistic", "nthread": 1, "max_bin": 32}
        chance = xgboost.train(settings, xgboost.DMatrix(X, y, nthread=1), 20).inplace_predict(new)
    elif learner == "slopes":  # the search does all the learning
        chance = expit(new @ list(params.values()))
    elif learner == "switches":  # the nearer class mean, on the columns that are switched on
        slopes = (X[y == 1].mean(axis=0) - X[y == 0].mean(axis=0)) * list(params.values())
        chance = expit(new @ slopes)
    else:
        scale = np.array([params.get(f"x{number}", 1.0) for number in range(X.shape[1])])
        scale[params["columns"] :] = 0
        distances = cdist(new * scale, X * scale, params["distance"])
        chance = softmax(-distances / (params["width"] * distances.mean()), axis=1) @ y
    return Predictions((chance > 0.5).astype(int), np.column_stack([1 - chance, chance]))


def auc(y: np.ndarray, predictions: Predictions) -> float:
    positive, negative = predictions.evidence[y == 1], predictions.evidence[y == 0]
    return float(np.sign(positive[:, None] - negative).mean() + 1) / 2


class Memory(dict):
    """Out-of-fold predictions, without a store."""

    def predictions(self, candidate: Candidate, fold: int) -> Predictions:
        return self[candidate.key, fold]

    def out_of_fold(self, trial: Trial) -> Predictions:
        return Predictions.join([self[trial.candidate.key, k] for k in range(len(trial.results))])


def search(case: Case, problem: Problem, store: Memory) -> list[Trial]:
    options = {"search_space": GRID} if case.sampler == "Grid" else {}
    sampler = getattr(optuna.samplers, f"{case.sampler}Sampler")(seed=problem.seed, **options)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    race, X, y = (
        Race(problem, cast(FitStore, store), RACE_Z),
        problem.X[case.names].to_numpy(),
        problem.y,
    )
    trials: list[Trial] = []
    for number in range(case.trials):
        asked, learner = study.ask(), case.learner
        if learner == "families":
            learner = asked.suggest_categorical("family", FAMILIES)
        suggest(learner, case.names, asked)
        params = {name: value for name, value in asked.params.items() if name != "family"}
        candidate = Candidate(Recipe(learner, {"params": params}), params, asked.params)
        leaders, scores, loss = ranked(trials) * case.race, [], None
        for k, (train, scored) in enumerate(problem.folds):
            store[candidate.key, k] = learn(candidate, X[train], y[train], X[scored])
            scores.append(auc(y[scored], store[candidate.key, k]))
            if leaders and (loss := race.judge(candidate, scores, leaders[0])):
                break
        results = tuple(FoldResult({"roc_auc": score}) for score in scores)
        trials.append(Trial(number, candidate, "stopped" if loss else "complete", results))
        study.tell(asked, loss.projected if loss else fmean(scores))
    return trials


class Outcome(NamedTuple):
    selection: Selection
    holdout: Interval
    truth: float
    plain_truth: float  # of the first trial, which stands for the untuned model


def run(case: Case, seed: int) -> Outcome:
    random = np.random.default_rng(seed)
    data = {"target": "y"} | ({case.role: case.role} if case.role else {})
    sampler = {"_target_": f"optuna.samplers.{case.sampler}Sampler"}
    how = {"method": "grid"} if case.sampler == "Grid" else {"sampler": sampler}
    experiment = Experiment(data=data, seed=seed, search=how, ensemble=["greedy"] * case.greedy)
    problem = Problem.of(read_table(experiment.data, draw(case, case.rows, random)), experiment)
    store, X, y = Memory(), problem.X[case.names].to_numpy(), problem.y
    trials, ensembles = search(case, problem, store), []
    members, combiner = ranked(trials)[:1], Vote((1.0,))
    for settings in experiment.ensemble:
        offered = eligible(settings, trials)
        built = build_ensemble(settings, problem, offered, list(map(store.out_of_fold, offered)))
        members, combiner = built.members, cast(Vote, built.combiner)
        numbers = [member.number for member in members]
        entry = {"method": "greedy", "members": numbers, "weights": combiner.weights}
        candidate, results = Candidate(Recipe("ensemble", entry)), []
        for k, (fold, predictions) in enumerate(zip(problem.folds, built.folds, strict=True)):
            store[candidate.key, k] = predictions
            results.append(FoldResult({"roc_auc": auc(y[fold.validation], predictions)}))
        ensembles.append(replace(members[0], candidate=candidate, results=tuple(results)))

    def final(members: list[Trial], new: np.ndarray) -> Predictions:
        known = X[problem.train], y[problem.train]
        parts = [learn(one.candidate, *known, new) for one in members]
        return combiner.combine(parts, problem.target) if len(parts) > 1 else parts[0]

    fresh = draw(case, TRUTH_ROWS, random)
    new, answers = fresh[case.names].to_numpy(), fresh["y"].to_numpy()
    truths = (auc(answers, final(m, new)) if case.signal else 0.5 for m in (members, trials[:1]))
    holdout = score_on(problem, problem.holdout, final(members, X[problem.holdout]))
    selection = Selection(problem, experiment, trials, ensembles, store.out_of_fold)
    return Outcome(selection, holdout, *truths)


def covers(interval: Interval, truth: float) -> bool:
    assert interval.low is not None and interval.high is not None
    return interval.low <= truth <= interval.high


def measure(outcome: Outcome) -> dict[str, float]:
    selection, holdout, truth, plain_truth = outcome
    plain, best = selection.trials[0], ranked(selection.ensembles or selection.trials)[0]
    figures = {"truth": truth, "true gain": truth - plain_truth, "best CV bias": best.score - truth}
    for name, interval, actual in (
        ("estimate", selection.estimate(), truth),
        ("holdout", holdout, truth),
        ("gain", selection.gain_over(plain), truth - plain_truth),
    ):
        figures[f"{name} bias"] = interval.score - actual
        figures[f"{name} covers"] = float(covers(interval, actual))
    return figures | {"untuned bias": plain.score - plain_truth}


def measured(case: Case, seeds: range) -> pd.DataFrame:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    return pd.DataFrame([measure(run(case, seed)) for seed in seeds])


def described(figures: pd.DataFrame) -> str:
    """Means over the seeds, with their standard errors."""
    return ", ".join(f"{key} {of.mean():.3f} ({of.sem():.3f})" for key, of in figures.items())


def fixed_model_coverage(rows: int, positives: int, truth: float, draws: int = 1000) -> float:
    """A holdout interval needs no search, so it can be checked on many more draws."""
    y, random = (np.arange(rows) < positives).astype(int), np.random.default_rng(0)
    experiment, frame = Experiment(data={"target": "y"}), draw(Case(), rows, random).assign(y=y)
    problem = Problem.of(read_table(experiment.data, frame), experiment)
    margins = random.normal(math.sqrt(2) * ndtri(truth) * y, size=(draws, rows))
    found = (score_on(problem, np.arange(rows), Predictions(y, margins=m)) for m in margins)
    return fmean(covers(interval, truth) for interval in found)


def main() -> None:
    import next_rows

    names = [*CASES, *next_rows.KINDS]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", default=names, help=", ".join(names))
    parser.add_argument("--seeds", type=int, default=80)
    parser.add_argument("--first", type=int, default=3000, help="lower seeds settled the method")
    parser.add_argument("--trials", type=int, help="in place of each case's own count")
    arguments = parser.parse_args()
    seeds, tables = range(arguments.first, arguments.first + arguments.seeds), []
    for name in arguments.cases:
        if name in CASES:
            case = replace(CASES[name], trials=arguments.trials or CASES[name].trials)
            tables.append(measured(case, seeds))
            print(f"{name}: {described(tables[-1])}", flush=True)
        else:
            figures = next_rows.measured(name, seeds)
            by_metric = figures.groupby(level=0).mean().round(3).to_string()
            print(f"{name}: {described(figures)}\n{by_metric}", flush=True)
    if tables:
        # Cases share a seed's table, so only whole seeds are independent.
        print(f"pooled: {described(sum(tables) / len(tables))}")
        for rows, positives, truth in HOLDOUTS:
            share = fixed_model_coverage(rows, positives, truth)
            print(f"holdout of {rows} rows, {positives} positive, AUC {truth}: covers {share:.3f}")


if __name__ == "__main__":
    main()
