"""A hand-written benchmark: Optuna's TPE, `cross_validate` on all cores, a run a cell in MLflow.

python plan_script.py FOLDER_OF_TABLES TRIALS SEEDS
"""

import json
import sys
from itertools import product
from pathlib import Path

import mlflow
import optuna
import pandas as pd
from scipy.stats import friedmanchisquare
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import get_scorer
from sklearn.model_selection import KFold, StratifiedKFold, cross_validate, train_test_split
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor


def logistic(trial, classes, seed):
    C = trial.suggest_float("C", 1e-3, 1e3, log=True)
    model = LogisticRegression(C=C, max_iter=1000) if classes else Ridge(1 / C)
    return make_pipeline(StandardScaler(), model)


def knn(trial, classes, seed):
    model = (KNeighborsClassifier if classes else KNeighborsRegressor)(
        trial.suggest_int("n_neighbors", 1, 50, log=True),
        weights=trial.suggest_categorical("weights", ["uniform", "distance"]),
    )
    return make_pipeline(StandardScaler(), model)


def tree(trial, classes, seed):
    return (DecisionTreeClassifier if classes else DecisionTreeRegressor)(
        max_depth=trial.suggest_int("max_depth", 2, 20, log=True),
        min_samples_leaf=trial.suggest_int("min_samples_leaf", 1, 30, log=True),
        random_state=seed,
    )


def rf(trial, classes, seed):
    return (RandomForestClassifier if classes else RandomForestRegressor)(
        max_features=trial.suggest_float("max_features", 0.1, 1.0),
        min_samples_leaf=trial.suggest_int("min_samples_leaf", 1, 20, log=True),
        random_state=seed,
    )


def run_cell(X, y, method, seed):
    classes = y.nunique() <= 20
    metric = "roc_auc" if y.nunique() == 2 else "neg_log_loss"
    metric = metric if classes else "neg_root_mean_squared_error"
    X, X_test, y, y_test = train_test_split(
        X, y, test_size=0.2, random_state=seed, stratify=y if classes else None
    )
    folds = (StratifiedKFold if classes else KFold)(5, shuffle=True, random_state=seed)

    def objective(trial):
        model = method(trial, classes, seed)
        return cross_validate(model, X, y, cv=folds, scoring=metric, n_jobs=-1)["test_score"].mean()

    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=seed))
    study.optimize(objective, n_trials=int(sys.argv[2]))
    best = method(study.best_trial, classes, seed).fit(X, y)
    score = get_scorer(metric)(best, X_test, y_test)
    mlflow.log_params(study.best_params)
    mlflow.log_metrics({"cv": study.best_value, "score": score})
    return score


optuna.logging.set_verbosity(optuna.logging.ERROR)
cells = []
with mlflow.start_run():
    for file in sorted(Path(sys.argv[1]).glob("*.csv")):
        X = pd.read_csv(file)
        y = X.pop("y")
        for method, seed in product((logistic, knn, tree, rf), range(int(sys.argv[3]))):
            with mlflow.start_run(nested=True):
                cells.append((file.stem, method.__name__, run_cell(X.to_numpy(), y, method, seed)))
means = pd.DataFrame(cells).groupby([0, 1])[2].mean().unstack()
means.to_csv("means.csv")
ranks = means.rank(axis="columns", ascending=False).mean().to_dict()
print(json.dumps({"ranks": ranks, "p": friedmanchisquare(*means.to_numpy().T).pvalue}))
