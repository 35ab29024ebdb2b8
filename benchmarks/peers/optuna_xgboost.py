"""A hand-written search: Optuna's TPE, scikit-learn's folds, and a run a trial in MLflow.

Each core takes a trial and runs its folds in turn, so MedianPruner can end it.
"""

import json

import mlflow
import numpy as np
import optuna
from answers import X, X_test, arguments, task, write, y
from sklearn.base import clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.metrics import get_scorer
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder
from xgboost import XGBClassifier, XGBRegressor

trials, seed = map(int, arguments)
classes = task != "regression"
labels, y = np.unique(y, return_inverse=True) if classes else (None, y.to_numpy())
metric = {"binary": "roc_auc", "multiclass": "neg_log_loss"}.get(
    task, "neg_root_mean_squared_error"
)
splitter = (StratifiedKFold if classes else KFold)(5, shuffle=True, random_state=seed)
folds = list(splitter.split(X, y))


def pipeline(params):
    encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan)
    words = (encoder, make_column_selector(dtype_exclude="number"))
    booster = (XGBClassifier if classes else XGBRegressor)(**params, random_state=seed, n_jobs=1)
    return make_pipeline(make_column_transformer(words, remainder="passthrough"), booster)


def fold_by_fold(trial, model):
    scores = []
    for step, (fit_on, score_on) in enumerate(folds):
        fitted = clone(model).fit(X.iloc[fit_on], y[fit_on])
        scores.append(get_scorer(metric)(fitted, X.iloc[score_on], y[score_on]))
        trial.report(np.mean(scores), step)
        if trial.should_prune():
            raise optuna.TrialPruned
    return scores


def objective(trial):
    params = {
        "n_estimators": trial.suggest_int("n_estimators", 50, 500),
        "learning_rate": trial.suggest_float("learning_rate", 0.02, 0.3, log=True),
        "max_depth": trial.suggest_int("max_depth", 2, 10),
        "subsample": trial.suggest_float("subsample", 0.6, 1.0),
        "colsample_bytree": trial.suggest_float("colsample_bytree", 0.5, 1.0),
    }
    with mlflow.start_run(nested=True, parent_run_id=parent.info.run_id):
        mlflow.log_params(params)
        scores = fold_by_fold(trial, pipeline(params))
        mlflow.log_metrics({"score": np.mean(scores), "spread": np.std(scores)})
    return np.mean(scores)


study = optuna.create_study(
    storage="sqlite:///optuna.db",
    direction="maximize",
    sampler=optuna.samplers.TPESampler(seed=seed),
    pruner=optuna.pruners.MedianPruner(),
)
with mlflow.start_run() as parent:
    study.optimize(objective, n_trials=trials, n_jobs=-1)
best = pipeline(study.best_params)
best[-1].set_params(n_jobs=None)
best.fit(X, y)
write(best.predict_proba(X_test) if classes else best.predict(X_test), labels)
print(json.dumps({"score": study.best_value}))
