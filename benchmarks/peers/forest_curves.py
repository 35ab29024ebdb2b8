"""Thirty forest trials, each logged with its model and with scikit-learn's two curve displays."""

import sys

import matplotlib.pyplot as plt
import mlflow
import optuna
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import (
    LearningCurveDisplay,
    StratifiedKFold,
    ValidationCurveDisplay,
    cross_validate,
    train_test_split,
)

table = pd.read_csv(sys.argv[1])
train, _ = train_test_split(table, test_size=0.2, random_state=0, stratify=table["diabetes"])
X, y = train.drop(columns="diabetes").to_numpy(), train["diabetes"].to_numpy()
folds = {"cv": StratifiedKFold(5, shuffle=True, random_state=0), "scoring": "roc_auc", "n_jobs": -1}


def objective(trial):
    params = {
        "max_features": trial.suggest_float("max_features", 0.1, 1.0),
        "min_samples_leaf": trial.suggest_int("min_samples_leaf", 1, 20, log=True),
        "max_depth": trial.suggest_int("max_depth", 3, 12),
    }
    forest = RandomForestClassifier(**params, random_state=0)
    scores = cross_validate(forest, X, y, return_train_score=True, **folds)
    displays = {
        "learning_curve.png": LearningCurveDisplay.from_estimator(
            forest, X, y, train_sizes=[0.15, 0.3, 0.6, 1.0], **folds
        ),
        "validation_curve.png": ValidationCurveDisplay.from_estimator(
            forest, X, y, param_name="max_depth", param_range=[3, 6, 9, 12], **folds
        ),
    }
    with mlflow.start_run(nested=True):
        mlflow.log_params(params)
        mlflow.log_metrics({name: values.mean() for name, values in scores.items()})
        for name, display in displays.items():
            mlflow.log_figure(display.figure_, name)
        mlflow.sklearn.log_model(
            forest.fit(X, y),
            name="model",
            serialization_format="cloudpickle",
            pip_requirements=["scikit-learn"],
        )
    plt.close("all")
    return scores["test_score"].mean()


study = optuna.create_study(
    storage="sqlite:///optuna.db", direction="maximize", sampler=optuna.samplers.TPESampler(seed=0)
)
with mlflow.start_run():
    study.optimize(objective, n_trials=30)
