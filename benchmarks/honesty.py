"""Are the corrected estimate and the holdout score honest? Bias and coverage against the truth.

    python benchmarks/honesty.py [--seeds 40] [CASE ...]

Each table is drawn from a known process, so the truth is the final model's AUC on 4,000 more rows
of it. The splits, racing, ensembles and judging are the product's, and the samplers are Optuna's.
The usual learner is a kernel smoother written here, which makes 40,000 fits a case affordable.
"""

import argparse
import math
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np
import optuna
import pandas as pd
import xgboost
from scipy.spatial.distance import cdist
from scipy.special import expit, ndtri, softmax
from sklearn.tree import DecisionTreeClassifier

from harness.analysis.ensembles import build_ensemble, eligible
from harness.analysis.estimates import Selection
from harness.analysis.intervals import score_on
from harness.data.table import read_table
from harness.engine.racing import Race
from harness.evaluation.candidate import Candidate
from harness.evaluation.job import FoldResult
from harness.evaluation.problem import Problem
from harness.evaluation.trial import Trial, ranked
from harness.pipeline.predictions import Predictions
from harness.pipeline.recipe import Recipe
from harness.settings.experiment import Experiment

COLUMNS = [f"x{number}" for number in range(8)]
TRUTH_ROWS, GROUP_ROWS = 4000, 8
HOLDOUTS = (40, 20, 0.5), (40, 20, 0.75), (40, 20, 0.95), (200, 10, 0.5), (180, 70, 0.85)


@dataclass(frozen=True)
class Case:
    rows: int = 200
    trials: int = 200
    signal: float = 0.0  # the slope of the log odds along each of the first three columns
    tpe: bool = True
    race: bool = True
    greedy: bool = False
    role: str | None = None  # rows come in a "group", or drift with "time"
    learner: str = "smoother"


CASES = {
    "noise": Case(),
    "noise-random-unraced": Case(tpe=False, race=False),
    "noise-greedy": Case(trials=50, greedy=True),
    "noise-tree": Case(learner="tree"),
    "noise-coin": Case(learner="coin", tpe=False),
    "noise-xgboost": Case(learner="xgboost"),
    "noise-11-dimensions": Case(learner="weighted smoother"),
    "weak": Case(trials=50, signal=0.4),
    "weak-greedy": Case(trials=50, signal=0.4, greedy=True),
    "strong": Case(trials=50, signal=1.5),
    "weak-1000-rows": Case(rows=1000, trials=30, signal=0.4),
    "groups": Case(rows=600, trials=30, signal=0.6, role="group"),
    "time": Case(rows=600, trials=30, signal=0.6, role="time"),
}


def draw(case: Case, rows: int, random: np.random.Generator) -> pd.DataFrame:
    X, luck = random.normal(size=(rows, len(COLUMNS))), np.zeros(rows)
    roles = {"group": np.arange(rows) // GROUP_ROWS, "time": np.arange(rows)}
    if case.role:  # neighbours share much of their features and of their luck
        X = (X + random.normal(size=X.shape)[roles["group"]]) / math.sqrt(2)
        luck = 1.5 * random.normal(size=rows)[roles["group"]]
    y = random.random(rows) < expit(case.signal * X[:, :3].sum(axis=1) + luck)
    frame = pd.DataFrame(X, columns=COLUMNS).assign(y=y.astype(int))
    return frame.assign(**{case.role: roles[case.role]}) if case.role else frame


def suggest(learner: str, trial: optuna.Trial) -> None:
    if learner == "coin":
        trial.suggest_int("seed", 0, 10**9)
    elif learner == "tree":
        trial.suggest_int("max_depth", 1, 20)
        trial.suggest_int("min_samples_leaf", 1, 30, log=True)
        trial.suggest_float("max_features", 0.1, 1)
    elif learner == "xgboost":
        trial.suggest_float("learning_rate", 0.01, 0.5, log=True)
        trial.suggest_int("max_depth", 2, 8)
        trial.suggest_float("subsample", 0.5, 1)
        trial.suggest_float("colsample_bytree", 0.3, 1)
    else:
        trial.suggest_float("width", 0.01, 1, log=True)
        trial.suggest_int("columns", 1, len(COLUMNS))
        trial.suggest_categorical("distance", ["cityblock", "sqeuclidean", "chebyshev"])
        for name in COLUMNS * (learner == "weighted smoother"):  # each can fit more noise
            trial.suggest_float(name, 0.1, 1, log=True)


def learn(learner: str, params: dict, X: np.ndarray, y: np.ndarray, new: np.ndarray) -> Predictions:
    if learner == "coin":  # guesses that owe nothing to the training rows
        chance = np.random.default_rng(params["seed"]).random(len(new))
    elif learner == "tree":
        chance = DecisionTreeClassifier(random_state=0, **params).fit(X, y).predict_proba(new)[:, 1]
    elif learner == "xgboost":
        settings = params | {"objective": "binary:logistic", "nthread": 1, "max_bin": 32}
        chance = xgboost.train(settings, xgboost.DMatrix(X, y, nthread=1), 20).inplace_predict(new)
    else:
        scale = np.array([params.get(name, 1.0) for name in COLUMNS])
        scale[params["columns"] :] = 0
        distances = cdist(new * scale, X * scale, params["distance"])
        chance = softmax(-distances / (params["width"] * distances.mean()), axis=1) @ y
    return Predictions((chance > 0.5).astype(int), np.column_stack([1 - chance, chance]))


def auc(y: np.ndarray, predictions: Predictions) -> float:
    positive, negative = predictions.evidence[y == 1], predictions.evidence[y == 0]
    return float(np.sign(positive[:, None] - negative).mean() + 1) / 2


class Memory(dict):
    """Kept predictions, without a store."""

    def predictions(self, candidate: Candidate, fold: int) -> Predictions:
        return self[candidate.key, fold]

    def out_of_fold(self, trial: Trial) -> Predictions:
        return Predictions.join([self[trial.candidate.key, k] for k in range(len(trial.results))])


def search(case: Case, problem: Problem, kept: Memory) -> list[Trial]:
    sampler = optuna.samplers.TPESampler if case.tpe else optuna.samplers.RandomSampler
    study = optuna.create_study(direction="maximize", sampler=sampler(seed=problem.seed))
    race, X, y, trials = Race(problem, kept, z=1.0), problem.X[COLUMNS].to_numpy(), problem.y, []
    for number in range(case.trials):
        asked = study.ask()
        suggest(case.learner, asked)
        candidate = Candidate(Recipe(case.learner, {"params": asked.params}), asked.params)
        leaders, scores, loss = ranked(trials) * case.race, [], None
        for k, (train, scored) in enumerate(problem.folds):
            kept[candidate.key, k] = learn(
                case.learner, asked.params, X[train], y[train], X[scored]
            )
            scores.append(auc(y[scored], kept[candidate.key, k]))
            if leaders and (loss := race.loss(candidate, scores, leaders[0])):
                break
        results = tuple(FoldResult({"roc_auc": score}) for score in scores)
        trials.append(Trial(number, candidate, "stopped" if loss else "complete", results))
        study.tell(asked, loss.projected if loss else fmean(scores))
    return trials


def measure(case: Case, seed: int) -> dict[str, float]:
    random = np.random.default_rng(seed)
    data = {"target": "y"} | ({case.role: case.role} if case.role else {})
    experiment = Experiment(data=data, seed=seed, ensemble=["greedy"] * case.greedy)
    problem = Problem.of(read_table(experiment.data, draw(case, case.rows, random)), experiment)
    kept, X, y = Memory(), problem.X[COLUMNS].to_numpy(), problem.y
    trials, ensembles = search(case, problem, kept), []
    members, combiner = ranked(trials)[:1], None
    for settings in experiment.ensemble:
        offered = eligible(settings, trials)
        built = build_ensemble(settings, problem, offered, list(map(kept.out_of_fold, offered)))
        members, combiner = built.members, built.combiner
        numbers = [member.number for member in members]
        entry = {"method": "greedy", "members": numbers, "weights": combiner.weights}
        candidate, results = Candidate(Recipe("ensemble", entry)), []
        for k, (fold, predictions) in enumerate(zip(problem.folds, built.folds, strict=True)):
            kept[candidate.key, k] = predictions
            results.append(FoldResult({"roc_auc": auc(y[fold.validation], predictions)}))
        ensembles.append(replace(members[0], candidate=candidate, results=tuple(results)))

    def final(members: list[Trial], new: np.ndarray) -> Predictions:
        known = X[problem.train], y[problem.train]
        parts = [learn(case.learner, one.candidate.params, *known, new) for one in members]
        return combiner.combine(parts, problem.target) if len(parts) > 1 else parts[0]

    fresh, plain = draw(case, TRUTH_ROWS, random), trials[0]  # the first trial is untuned
    truth, plain_truth = (
        auc(fresh["y"].to_numpy(), final(model, fresh[COLUMNS].to_numpy())) if case.signal else 0.5
        for model in (members, [plain])
    )
    selection = Selection(problem, experiment, trials, ensembles, kept.out_of_fold)
    holdout = score_on(problem, problem.holdout, final(members, X[problem.holdout]))
    figures = {"truth": truth, "best CV bias": ranked(ensembles or trials)[0].score - truth}
    for name, interval, actual in (
        ("estimate", selection.estimate(), truth),
        ("holdout", holdout, truth),
        ("gain", selection.gain_over(plain), truth - plain_truth),
    ):
        figures[f"{name} bias"] = interval.score - actual
        figures[f"{name} covers"] = float(interval.low <= actual <= interval.high)
    return figures


def summarize(case: Case, seeds: int) -> pd.Series:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    return pd.DataFrame([measure(case, seed) for seed in range(seeds)]).mean()


def fixed_model_coverage(rows: int, positives: int, truth: float, draws: int = 1000) -> float:
    """A holdout interval needs no search, so it can be checked on many more draws."""
    y, random = (np.arange(rows) < positives).astype(int), np.random.default_rng(0)
    experiment, frame = Experiment(data={"target": "y"}), draw(Case(), rows, random).assign(y=y)
    problem = Problem.of(read_table(experiment.data, frame), experiment)
    margins = random.normal(math.sqrt(2) * ndtri(truth) * y, size=(draws, rows))
    found = (score_on(problem, np.arange(rows), Predictions(y, margins=m)) for m in margins)
    return fmean(interval.low <= truth <= interval.high for interval in found)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--seeds", type=int, default=40)
    arguments = parser.parse_args()
    for rows, positives, truth in HOLDOUTS:
        covers = fixed_model_coverage(rows, positives, truth)
        print(f"holdout of {rows} rows, {positives} positive, AUC {truth}: covers {covers:.3f}")
    for name in arguments.cases:
        means = summarize(CASES[name], arguments.seeds)
        print(f"{name}:", ", ".join(f"{key} {mean:.3f}" for key, mean in means.items()), flush=True)
