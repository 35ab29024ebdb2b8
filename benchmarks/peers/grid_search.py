"""The grid of `pima_grid` with GridSearchCV on all cores, untracked."""

import json
import sys

import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GridSearchCV, train_test_split

table = pd.read_csv(sys.argv[1])
train, _ = train_test_split(table, test_size=0.3, random_state=2017)
grid = {
    "n_estimators": [100, 250, 500, 750, 1000],
    "criterion": ["gini", "entropy"],
    "max_features": [None, "sqrt", "log2"],
    "max_depth": [1, 3, 5, 7, 9],
}
search = GridSearchCV(RandomForestClassifier(random_state=2017), grid, scoring="roc_auc", n_jobs=-1)
search.fit(train.drop(columns="diabetes").to_numpy(), train["diabetes"].to_numpy())
results = search.cv_results_
print(json.dumps({"cells": list(zip(results["params"], results["mean_test_score"], strict=True))}))
